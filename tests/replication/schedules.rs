//! Schedules in the real program, on the real clock.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::support::{ITEMS, Process, Site, assert_mentions, code, replicating, wait_until};

fn install(site: &Site, name: &str, text: &str) {
    let path = site.home().join("sched").join(name);
    fs::write(&path, text).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
}

/// Serves in a time zone whose offset has so many seconds that its next minute is about to begin.
fn serve_just_before_a_minute(site: &Site) -> Process {
    const SECONDS_TO_GO: u64 = 4;

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let seconds_behind_utc = (now.as_secs() + SECONDS_TO_GO) % 60;
    let zone = format!("ODD0:00:{seconds_behind_utc:02}");
    let mut engine = Process::spawn(site.command().arg("serve").env("TZ", zone));
    engine.await_output("ready");
    engine
}

fn await_result(site: &Site, name: &str) -> String {
    let mut result = String::new();
    wait_until("the schedule has run", || {
        let listing = site.table("admin schedule");
        result = listing.cell("Schedule Name", name, "Last Result").into();
        result != "NULL" && result != "Running"
    });
    result
}

#[test]
fn the_shipped_scripts_suspend_and_resume_and_a_script_reaches_no_other_server() {
    let (mut site, _primary, _replicate) = replicating(ITEMS);
    site.run("create connection to SECOND_DS.pubs2 set url to 'sqlite:pubs2.db'");
    site.run("suspend connection to RDS.shop");
    site.stop();
    let other = Site::serving();
    let other_home = other.home().display().to_string();

    let suspend = include_str!("../../scripts/suspend_conn.sh");
    let resume = include_str!("../../scripts/resume_conn.sh");
    let stray = format!(
        "#!/bin/sh
         export REPSH_HOME='{other_home}' DSQUERY=OTHER
         mkdir -p \"$XDG_CONFIG_HOME/repsh\"
         echo 'servers.repsh.home = \"{other_home}\"' > \"$XDG_CONFIG_HOME/repsh/settings.toml\"
         repsh -Usa -P -C 'create schedule first as \"0 0 1 1 *\" for rcl \"admin pid\"'
         repsh -S repsh -C 'create schedule second as \"0 0 1 1 *\" for rcl \"admin pid\"'
         repsh --home '{other_home}' -C 'admin pid'; echo \"flag: $?\"
         repsh -S OTHER -C 'admin pid'; echo \"name: $?\"
         repsh serve; echo \"serve: $?\""
    );
    install(&site, "suspend_conn.sh", suspend);
    install(&site, "resume_conn.sh", resume);
    install(&site, "stray.sh", &stray);

    let _engine = serve_just_before_a_minute(&site);
    site.run(
        "create schedule morning as ‘* * * * *’ for exec ‘suspend_conn.sh’
         create schedule evening as '* * * * *' for exec 'resume_conn.sh RDS.shop'
         create schedule stray as '* * * * *' for exec 'stray.sh'",
    );
    for name in ["morning", "evening", "stray"] {
        assert_eq!(await_result(&site, name), "Succeeded");
    }

    let threads = site.table("admin who");
    assert_eq!(threads.cell("Info", "102 RDS.shop", "Name"), "DSI");
    assert_ne!(threads.cell("Info", "102 RDS.shop", "State"), "Suspended");
    assert_eq!(threads.cell("Info", "103 SECOND_DS", "State"), "Suspended");
    assert_eq!(threads.cell("Name", "dSCHED", "Info"), "");
    assert_mentions(&site.run("admin schedule"), &["first", "second"]);
    assert_mentions(&site.log(), &["flag: 255", "name: 255", "serve: 1"]);
    assert!(other.table("admin schedule").rows.is_empty());
}

#[test]
fn a_schedule_of_either_kind_can_shut_the_engine_down() {
    let sites = ["rcl 'shutdown'", "exec 'stop.sh'"].map(|task| {
        let site = Site::new();
        let engine = serve_just_before_a_minute(&site);
        install(&site, "stop.sh", "#!/bin/sh\nrepsh -C shutdown\n");
        site.run(&format!("create schedule s as '* * * * *' for {task}"));
        (site, engine)
    });

    for (site, engine) in sites {
        engine.finish().assert_success();
        assert_mentions(
            &site.log(),
            &["Schedule 's' is started", "Server is stopped"],
        );
    }
}

#[test]
fn a_run_that_the_engine_did_not_outlive_has_an_unknown_result() {
    let site = Site::new();
    let engine = serve_just_before_a_minute(&site);
    site.run("create schedule s as '* * * * *' for rcl 'wait for delay ''01:00'''");
    wait_until("it runs", || site.log().contains("Schedule 's' is started"));
    drop(engine);

    assert_mentions(&await_result(&site, "s"), &["Unknown"]);
}

#[test]
fn a_script_that_outlives_its_engine_starts_no_other() {
    let mut site = Site::serving();
    site.stop();

    let mut command = site.command();
    command.env("REPSH_ONLY_HOME", site.home());
    let outcome = Process::spawn(command.args(["-C", "admin pid"])).finish();

    assert_eq!(outcome.error_numbers(), [code::NOT_RUNNING], "{outcome}");
    assert_eq!(site.log().matches("is started").count(), 1);
}

#[test]
fn with_no_engine_running_a_schedule_does_not_look_healthy() {
    let site = Site::new();
    let created = site.try_run("create schedule s as '0 6 * * *' for rcl 'admin pid'");
    assert_mentions(&created.stderr, &["Schedules stop with this shell"]);

    assert_eq!(site.table("admin schedule").column("Status"), ["down"]);
}
