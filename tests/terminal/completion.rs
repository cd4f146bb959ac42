//! Tab, from the key to the screen. The unit tests of `shell::terminal` hold the many single cases.

use std::fs;

use rustix::process::Signal;

use crate::console::{COLUMNS, CTRL_C, CTRL_U, Console};
use crate::support::{ITEMS, Site, replicating};

#[test]
fn a_whole_command_is_typed_with_tab_on_an_attached_shell() {
    let (site, _, _) = replicating(ITEMS);
    let console = Console::open(&site);

    console.enter("che\tsub\t\t\tdat\tr\t\t\t");
    console.assert_shows(
        "1> check subscription PDS_to_RDS for database replication definition all_of_PDS",
    );
    console.enter("\t\t\t\t\t\t\t\t;");
    console.assert_shows("2> with primary at PDS.shop with replicate at RDS.shop;");
    console.assert_shows("VALID");

    console.enter("admin who, dsi, R\t;");
    console.assert_shows("1> admin who, dsi, RDS, shop;");
    console.assert_hides("Msg");
}

#[test]
fn a_new_name_is_offered_at_once_by_a_shell_that_runs_its_own_engine() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("create connection to 'my ds'.copy set url to \tcopy.db';");

    console.enter("susp\tconn\t\tm\t;");
    console.assert_shows("1> suspend connection to \"my ds\".copy ;");
    assert_eq!(site.table("admin who_is_down").rows.len(), 2);
}

#[test]
fn counters_are_listed_with_descriptions_that_fit_the_window() {
    let site = Site::new();
    let console = Console::open(&site);

    console.press("admin statistics, sqm, b\t");
    console.await_text("BlocksWritten     Blocks written to the queue.");
    console.await_text("BlocksFullWrite   Blocks written because they were full.");
    console.await_line("1> admin statistics, sqm, b");
    let screen = console.screen();
    let cut = screen.lines().find(|row| row.starts_with("BytesWritten"));
    assert!(cut.is_some_and(|row| row.ends_with("...") && row.len() < COLUMNS.into()));

    console.press(&format!("{CTRL_U}rs_helpcounter segs\t"));
    console.await_text("SegsAllocated    SQM: Segment files created.");
}

#[test]
fn a_parameter_and_its_value_are_completed_after_another_command() {
    let site = Site::new();
    let console = Console::open(&site);

    console.enter("admin health");
    console.enter("conf\trep\t\t");
    console.press("\trepl\t\t\t");
    console.await_text("'on'  default");
    console.enter("f\t;");
    console.assert_shows("3> set replicate_minimal_columns to 'off';");
    console.assert_shows("Config parameter 'replicate_minimal_columns' is modified.");
}

#[test]
fn the_shells_words_and_their_arguments_are_completed() {
    let site = Site::new();
    fs::write(site.path("greeting.rcl"), "admin echo, 'from a file';\n").unwrap();
    let console = Console::open(&site);

    console.enter("\\f\tj\t");
    console.enter(":r gre\t");
    console.assert_shows(r#"{"Echo":"from a file"}"#);
}

#[test]
fn plain_sql_offers_only_the_way_out() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("connect to rs\t;");

    console.enter("adm\t");
    console.assert_shows("1> adm\n2>");
    console.press_for_prompt(CTRL_C);
    console.enter("d\t;");
    console.assert_shows("Gateway connection to 'rssd' is dropped.");
}

#[test]
fn a_name_with_control_characters_never_reaches_the_terminal() {
    let site = Site::serving();
    for (server, file) in [("A\x1b]0;owned\x07", "a"), ("Able", "b"), ("Ace", "c")] {
        site.run(&format!(
            "create connection to \"{server}\".db set url to 'sqlite:{file}.db'"
        ));
    }
    let console = Console::open(&site);

    console.press("drop connection to A\t");
    console.await_text("Able.db  Ace.db");
    assert!(!console.raw_output().contains("\x1b]"));
}

#[test]
fn the_prompt_does_not_start_an_engine_in_place_of_one_that_stopped() {
    let mut site = Site::serving();
    site.add_replicate("RDS");
    let console = Console::open(&site);
    site.stop();

    console.press_for_prompt(CTRL_C);
    console.press("drop connection to \t");
    console.await_line("1> drop connection to RDS.shop");
    assert!(site.try_run("admin health").stdout.contains("not running"));
}

#[test]
fn the_prompt_does_not_wait_for_an_engine_that_is_frozen() {
    let site = Site::serving();
    let pid = site.table("admin pid").rows[0][0].parse().unwrap();
    let engine = rustix::process::Pid::from_raw(pid).unwrap();
    let console = Console::open(&site);

    rustix::process::kill_process(engine, Signal::STOP).unwrap();
    console.press_for_prompt(CTRL_C);
    rustix::process::kill_process(engine, Signal::CONT).unwrap();

    console.enter("admin health;");
    console.assert_shows("HEALTHY");
}
