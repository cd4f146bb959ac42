//! What the commands accept, refuse and show.

use std::fs;
use std::os::unix::fs::symlink;

use super::{SIX, START, Server, assert_mentions};
use crate::error::Code;
use crate::reply::Reply;

#[test]
fn the_listing_starts_with_the_usual_columns() {
    let server = Server::start_at(START);
    server.run("create schedule Night as ‘0 22 * * *’ for exec ‘resume.sh now’");

    let replies = server.replies("admin schedule");
    let [Reply::Columns(columns), Reply::Row(row), Reply::Done { .. }] = &replies[..] else {
        panic!("{replies:?}");
    };
    let pairs = columns.iter().zip(row).take(7);
    let pairs = Vec::from_iter(pairs.map(|(column, cell)| format!("{}={cell}", column.name)));
    assert_eq!(
        pairs.join(", "),
        "Schedule Name=Night, Schedule Time=0 22 * * *, Status=on, Type=exec, Owner=sa, \
         Sequence=1, Command=resume.sh now"
    );
}

#[test]
fn a_name_is_taken_in_any_case_until_it_is_dropped() {
    let server = Server::start_at(START);
    server.create("night", "0 6 * * *", "rcl", "admin pid");
    assert_eq!(server.engine.names().schedules, ["night"]);

    let again = server.error("create schedule NIGHT as '0 1 * * *' for rcl 'admin pid'");
    assert!(again.is(Code::AlreadyExists));
    for command in ["drop schedule nigt", "admin schedule, nigt"] {
        assert_mentions(&server.error(command).to_string(), "Did you mean 'night'?");
    }

    server.run("drop schedule NIGHT");
    server.live_through(SIX);
    assert_eq!(server.runs_of("night"), 0);
    assert!(server.engine.names().schedules.is_empty());
}

#[test]
fn a_bad_time_is_refused_with_its_fault() {
    let server = Server::start_at(START);
    for (times, fault) in [
        ("", "has 0"),
        ("@daily", "has 1"),
        ("0 0 6 * * *", "has 6"),
        ("60 6 * * *", "The minute is '60'"),
        ("*/0 6 * * *", "The minute is '*/0'"),
        ("0 24 * * *", "The hour is '24'"),
        ("0 6 0 * *", "The day of the month is '0'"),
        ("0 6 * é *", "The month is 'é'"),
        ("0 6 * * 99999999999", "The day of the week"),
        (", 6 * * *", "The minute is ','"),
        ("0 6 30 2 *", "never comes"),
        ("0 6 31 4,6 *", "never comes"),
    ] {
        let error = server.error(&format!(
            "create schedule s as '{times}' for rcl 'admin pid'"
        ));
        assert!(error.is(Code::BadValue), "{times}");
        assert_mentions(&error.to_string(), fault);
    }
}

#[test]
fn rcl_that_could_never_run_is_refused() {
    let server = Server::start_at(START);
    for (text, fault) in [
        ("suspend conection to a.b", "Did you mean 'connection'?"),
        ("connect to a.b select 1; disconnect admin whoo", "'whoo'"),
        (
            "sysadmin purge_first_open, 101, 1",
            "'sysadmin purge_first_open' is not supported",
        ),
        (" -- nothing", "needs a command"),
    ] {
        let error = server.error(&format!(
            "create schedule s as '* * * * *' for rcl '{text}'"
        ));
        assert_mentions(&error.to_string(), fault);
    }
}

#[test]
fn a_script_that_cannot_run_yet_is_a_warning_with_its_path() {
    let server = Server::start_at(START);
    let path = server.path("sched/later.sh");

    let said = server.create("a", "0 6 * * *", "exec", "later.sh");
    assert_mentions(&said, &format!("no script '{}'", path.display()));
    server.live_through(SIX);
    assert_mentions(&server.shown("a", "Last Result"), "no script");

    fs::write(&path, "#!/bin/sh\n").unwrap();
    assert_mentions(
        &server.create("b", "0 6 * * *", "exec", "later.sh"),
        "chmod",
    );
}

#[test]
fn a_script_outside_sched_is_refused() {
    let server = Server::start_at(START);
    server.write_script("../outside.sh", "true");
    symlink("../outside.sh", server.path("sched/link.sh")).unwrap();
    symlink("../absent.sh", server.path("sched/dangling.sh")).unwrap();
    symlink("..", server.path("sched/up")).unwrap();

    let absolute = server.path("outside.sh").display().to_string();
    for name in [
        "../outside.sh",
        &absolute,
        "link.sh",
        "dangling.sh",
        "up/outside.sh",
        "up/absent.sh",
        " ",
    ] {
        let error = server.error(&format!(
            "create schedule s as '* * * * *' for exec '{name}'"
        ));
        assert!(error.is(Code::BadValue), "{name}");
    }
}

#[test]
fn a_link_is_followed_afresh_at_each_run() {
    let server = Server::start_at(START);
    let link = server.path("sched/link.sh");
    server.write_script("inside.sh", "true");
    server.write_script("../outside.sh", "touch escaped");
    symlink("inside.sh", &link).unwrap();
    server.create("s", "* * * * *", "exec", "link.sh");
    server.live_through(SIX);
    assert_eq!(server.shown("s", "Last Result"), "Succeeded");

    fs::remove_file(&link).unwrap();
    symlink("../outside.sh", &link).unwrap();
    server.live_through("2026-01-05 06:01-05");
    assert_mentions(&server.shown("s", "Last Result"), "is a link");
    assert!(!server.path("sched/escaped").exists());
}

#[test]
fn a_password_is_in_no_result_and_no_log() {
    let server = Server::start_at(START);
    server.run("create connection to R.db set url to 'sqlite:r.db'");
    let tasks = [
        ("rcl", "alter connection to R.db set password to\n'hunter2'"),
        ("rcl", "connect to R.db select 1 as password, 'hunter2'"),
        ("rcl", "connect to R.db select password hunter2 hunter2"),
        ("exec", "login.sh -Phunter2"),
    ];
    let mut seen = String::new();
    for (number, (kind, text)) in tasks.into_iter().enumerate() {
        seen += &server.create(&format!("s{number}"), "0 6 * * *", kind, text);
    }
    server.live_through(SIX);
    assert_eq!(server.shown("s0", "Last Result"), "Succeeded");
    assert_mentions(&server.shown("s2", "Last Result"), "Msg 1028");

    for batch in [
        "admin schedule",
        "connect to rssd select * from rs_schedule",
        "create schedule t as '0 6 * * *' for rcl 'alter connection to R.db set password a hunter2'",
    ] {
        seen += &format!("{:?}", server.replies(batch));
    }
    seen += &server.log();
    assert!(!seen.contains("hunter2"), "{seen}");
}
