//! The commands, counters and parameters that DBAs know from Replication Server are all here.

use crate::support::published::{DELAY, assert_each_is_answered};
use crate::support::{Site, assert_mentions, code};

/// Module, display name, id (`?` where none is published) and type.
const COUNTERS: &str = include_str!("published_counters.txt");
const PARAMETERS: &str = include_str!("published_parameters.txt");
const TAKE_ANY_TEXT: [&str; 2] = ["disk_affinity", "dsi_cmd_separator"];

#[test]
fn the_published_commands_are_answered_in_an_empty_home() {
    let site = Site::serving();

    assert_each_is_answered(|command| site.run(command));

    let answer = site.run_failing(DELAY, code::UNKNOWN_OBJECT);
    assert_mentions(&answer, &["SECOND_DS.pubs2"]);
}

#[test]
fn each_published_counter_has_its_id_and_type() {
    let site = Site::serving();
    for line in COUNTERS.lines() {
        let [module, name, id, kind] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let listed = site.table(&format!("rs_helpcounter {module}, type"));
        assert_eq!(
            listed.cell("Display Name", name, "Counter Type"),
            kind,
            "{line}"
        );

        let stored = site.table(&format!(
            "select counter_id from rs_statcounters
             where module_name = '{module}' and display_name = '{name}'"
        ));
        assert!(
            id == "?" || stored.column("counter_id") == [id],
            "{line}: {stored:?}"
        );
    }
}

#[test]
fn each_published_parameter_is_accepted_and_checked() {
    let site = Site::serving();
    for name in PARAMETERS.lines() {
        let config = site.table(&format!("admin config, '{name}'"));
        let default = config.cell("Configuration", name, "Default Value");
        let set = |value: &str| format!("configure replication server set {name} to '{value}'");

        let answer = site.run(&set(default));

        let row = config.rows.iter().find(|row| row[0] == name);
        let is_inert = format!("{row:?}").to_lowercase().contains("no effect");
        assert_eq!(
            answer.to_lowercase().contains("no effect"),
            is_inert,
            "{name}"
        );
        if !TAKE_ANY_TEXT.contains(&name) {
            site.run_failing(&set("-7"), code::BAD_VALUE);
        }
    }
}
