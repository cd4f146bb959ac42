//! The home and its one engine: starting, attaching, stopping, and what a stopped engine says.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{
    Database, ITEMS, Outcome, Process, Site, assert_mentions, assert_same_tables, code,
    replicating, wait_until,
};

const HEALTH_CHECKS: [&str; 4] = [
    "admin health",
    "admin who",
    "admin who_is_up",
    "admin who_is_down",
];

#[track_caller]
fn assert_not_running(outcome: &Outcome) {
    assert!(!outcome.succeeded(), "{outcome}");
    assert_mentions(&outcome.to_string(), &["not running"]);
}

/// A shell that has run a command and is waiting for more.
fn open_shell(site: &Site) -> Process {
    let mut shell = site.spawn(&[]);
    shell.send("admin echo, 'opened'\ngo\n");
    shell.await_output("opened");
    shell
}

#[test]
fn a_home_is_created_on_first_use_announced_and_private() {
    let site = Site::new();

    let first = site.try_run("admin version");
    let second = site.try_run("admin version");

    first.assert_success();
    assert_mentions(&first.stderr, &[site.home().to_str().unwrap()]);
    assert_eq!(second.stderr, "");
    assert_eq!(first.stdout, second.stdout);
    let mode = fs::metadata(site.home()).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
fn a_health_check_never_starts_the_engine() {
    let (mut site, primary, replicate) = replicating(ITEMS);
    site.kill();
    primary.execute("delete from items");
    let log = site.log();

    for check in HEALTH_CHECKS {
        assert_not_running(&site.try_run(check));
    }

    assert_eq!(site.log(), log);
    assert_eq!(replicate.count("items"), 3);
}

#[test]
fn a_health_check_creates_no_home() {
    let site = Site::new();

    assert_not_running(&site.try_run("admin health"));

    assert!(!site.home().exists());
}

#[test]
fn a_health_check_sees_the_engine_that_an_earlier_command_started() {
    let output = Site::new().run("admin version admin health");

    assert_mentions(&output, &["HEALTHY"]);
}

#[test]
fn a_shell_that_ran_its_own_engine_says_that_replication_stops() {
    let (mut site, primary, replicate) = replicating(ITEMS);
    assert_eq!(
        site.try_catch_up().stderr,
        "",
        "an attached shell stops nothing"
    );
    site.stop();
    primary.execute("delete from items where id = 1");

    let outcome = site.try_catch_up();

    outcome.assert_success();
    assert_mentions(&outcome.stderr, &["stops", "repsh serve"]);
    assert_same_tables(&primary, &replicate);
}

#[test]
fn many_shells_attach_at_once() {
    let site = Site::serving();
    let mut shells: Vec<Process> = (0..12).map(|_| open_shell(&site)).collect();
    let threads = site.table("admin who");
    let users = threads
        .column("Name")
        .into_iter()
        .filter(|name| *name == "USER");
    assert_eq!(users.count(), shells.len() + 1);

    for shell in &mut shells {
        shell.send("create connection to RDS.shop set url to 'sqlite:copy.db'\ngo\n");
    }

    let outcomes: Vec<Outcome> = shells.into_iter().map(Process::finish).collect();
    let errors: Vec<u32> = outcomes.iter().flat_map(Outcome::error_numbers).collect();
    assert_eq!(errors, [code::ALREADY_EXISTS; 11]);
}

#[test]
fn a_shell_attaches_to_the_engine_of_another_shell() {
    let site = Site::new();
    let owner = open_shell(&site);

    assert_mentions(&site.run("admin health"), &["HEALTHY"]);

    owner.finish().assert_success();
    assert_not_running(&site.try_run("admin health"));
}

#[test]
fn shells_that_start_together_in_a_new_home_all_succeed() {
    let site = Site::new();
    let create =
        |number| format!("create connection to R{number}.db set url to 'sqlite:{number}.db'");

    let shells: Vec<Process> = (0..8)
        .map(|number| site.spawn(&["-C", &create(number)]))
        .collect();

    for shell in shells {
        shell.finish().assert_success();
    }
    for number in 0..8 {
        site.run_failing(&create(number), code::ALREADY_EXISTS);
    }
}

#[test]
fn of_engines_that_start_together_only_one_runs() {
    let site = Site::new();

    let mut engines: Vec<Process> = (0..6).map(|_| site.spawn_engine()).collect();

    wait_until("each engine is ready or has given up", || {
        engines
            .iter_mut()
            .all(|engine| engine.has_printed("ready") || engine.has_exited())
    });
    let (running, refused): (Vec<_>, Vec<_>) = engines
        .into_iter()
        .partition(|engine| engine.has_printed("ready"));
    assert_eq!(running.len(), 1);
    for engine in refused {
        let outcome = engine.finish();
        assert!(!outcome.succeeded(), "{outcome}");
        assert_mentions(&outcome.stderr, &["already"]);
    }
    assert_mentions(&site.run("admin health"), &["HEALTHY"]);
}

#[test]
fn sigterm_stops_the_engine_cleanly_while_a_shell_is_attached() {
    let mut site = Site::serving();
    let mut shell = open_shell(&site);

    site.stop();

    shell.send("admin health\ngo\n");
    let outcome = shell.finish();
    assert!(!outcome.succeeded(), "{outcome}");
    assert_not_running(&site.try_run("admin health"));
}

#[test]
fn shutdown_stops_the_engine_cleanly() {
    let (mut site, primary, replicate) = replicating(ITEMS);

    site.run("shutdown");

    site.take_engine().finish().assert_success();
    assert_not_running(&site.try_run("admin health"));
    primary.execute("update items set stock = 0");
    site.start();
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_shell_carries_on_after_a_failed_command_unless_told_to_stop() {
    let site = Site::serving();
    let script = "resume connection to NO.such\ngo\nadmin echo, 'carried on'\ngo\n";

    for (flags, exit_code) in [(&[][..], 1), (&["--retserverror"], 2)] {
        let mut shell = site.spawn(flags);
        shell.send(script);
        let outcome = shell.finish();

        assert_eq!(outcome.exit_code, Some(exit_code), "{outcome}");
        assert_eq!(
            outcome.stdout.contains("carried on"),
            flags.is_empty(),
            "{outcome}"
        );
    }
}

#[test]
fn a_home_that_cannot_be_made_exits_255() {
    let site = Site::new();
    fs::write(site.home(), "a file in the way").unwrap();

    let outcome = site.try_run("admin version");

    assert_eq!(outcome.exit_code, Some(255), "{outcome}");
}

#[test]
fn a_home_may_have_a_long_path() {
    let site = Site::new();
    let home = site.path("deep ".repeat(40));
    let home = home.to_str().unwrap();
    let mut engine = site.spawn(&["serve", "--home", home]);
    engine.await_output("ready");

    let outcome = site.spawn(&["--home", home, "-C", "admin health"]).finish();

    assert_mentions(&outcome.stdout, &["HEALTHY"]);
}

#[test]
fn errors_name_the_server_from_the_first_batch_on() {
    let site = Site::new();
    let mut engine = site.spawn(&["serve", "--name", "EAST_RS"]);
    engine.await_output("ready");

    let error = site.run_failing("drop connection to NO.such", code::UNKNOWN_OBJECT);

    assert_mentions(&error, &["Server 'EAST_RS'"]);
}

#[test]
fn a_relative_url_is_fixed_by_the_directory_of_the_shell() {
    let mut site = Site::serving();
    let elsewhere = site.path("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let primary = site.add_primary("PDS", ITEMS);
    let replicate = Database::at("RDS", elsewhere.join("copy.db"));

    let create = "create connection to RDS.shop set url to 'sqlite:copy.db'";
    let shell = Process::spawn(site.command().current_dir(&elsewhere).args(["-C", create]));
    shell.finish().assert_success();
    site.stop();
    site.start();
    site.subscribe(&primary, &replicate);

    site.assert_replicated(&primary, &replicate);
}
