//! How a run starts, what is kept of it, and how it ends.

use std::fs;
use std::time::Duration;

use super::{SIX, START, Server, Tenure, assert_mentions, wait_until};

/// Deaf to SIGTERM, with a child that is too.
const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $! > child.tmp; mv child.tmp child; wait";

fn server_with_script(body: &str) -> Server {
    let server = Server::start_at(START);
    server.write_script("s.sh", body);
    server.create("s", "* * * * *", "exec", "s.sh");
    server
}

fn child_of(server: &Server) -> String {
    let file = server.path("sched/child");
    wait_until("the script has a child", || file.exists());
    fs::read_to_string(file).unwrap().trim().to_owned()
}

fn await_death(pid: &str) {
    wait_until("the script's child is dead", || {
        let status = fs::read_to_string(format!("/proc/{pid}/stat"));
        status.map_or(true, |status| status.contains(") Z "))
    });
}

#[test]
fn arguments_are_plain_words_and_both_outputs_are_logged() {
    let server = Server::start_at(START);
    server.write_script(
        "s.sh",
        r#"printf '<%s>' "$@"; echo; printf oops >&2; exit 3"#,
    );
    server.create("s", "0 6 * * *", "exec", "s.sh  $HOME * ;ls 'a b'");
    server.live_through(SIX);

    assert_mentions(&server.log(), "Schedule 's': <$HOME><*><;ls><'a><b'>\n");
    assert_mentions(&server.log(), "Schedule 's': oops\n");
    assert_mentions(&server.shown("s", "Last Result"), "exited with status 3");
}

#[test]
fn a_file_that_names_no_interpreter_is_not_handed_to_a_shell() {
    for text in ["touch ran\n", "#!/bin/sh\r\ntouch ran\r\n"] {
        let server = server_with_script("");
        fs::write(server.path("sched/s.sh"), text).unwrap();
        server.live_through(SIX);
        assert_mentions(&server.shown("s", "Last Result"), "first line");
    }
}

#[test]
fn a_flood_of_output_is_read_but_not_logged() {
    for body in ["seq 500000", "head -c 3000000 /dev/zero | tr '\\0' x"] {
        let server = server_with_script(body);
        server.live_through(SIX);

        assert_eq!(server.shown("s", "Last Result"), "Succeeded");
        let log = server.log();
        assert_eq!(log.matches("Schedule 's': ").count(), 200);
        assert_mentions(&log, "which are not logged");
        assert!(log.len() < 250_000);
    }
}

#[test]
fn the_time_limit_ends_the_whole_group() {
    let server = server_with_script(STUBBORN);
    server.set_clock(SIX);
    let child = child_of(&server);

    server.run("configure replication server set schedule_timeout to '1'");
    server.live_through(SIX);
    assert_mentions(&server.shown("s", "Last Result"), "time limit of 1 s");
    await_death(&child);
}

#[test]
fn the_time_limit_ends_rcl_too() {
    let server = Server::start_at(START);
    server.run("configure replication server set schedule_timeout to '1'");
    server.create("s", "0 6 * * *", "rcl", "wait for delay '01:00'");
    server.live_through(SIX);
    assert_mentions(&server.shown("s", "Last Result"), "time limit");
}

#[test]
fn what_a_script_leaves_in_the_background_ends_with_it() {
    let server = server_with_script("sleep 600 & echo $! > child");
    server.live_through(SIX);
    assert_eq!(server.shown("s", "Last Result"), "Succeeded");
    await_death(&child_of(&server));
}

#[test]
fn a_slow_run_misses_its_next_time_and_holds_up_no_other() {
    let server = Server::start_at(START);
    server.create("a", "* * * * *", "rcl", "wait for delay '01:00'");
    server.create("b", "1 6 * * *", "rcl", "admin pid");
    server.set_clock(SIX);
    server.set_clock("2026-01-05 06:01-05");

    wait_until("the quick one is done", || {
        server.shown("b", "Last Result") == "Succeeded"
    });
    assert_eq!(server.shown("a", "Last Result"), "Running");
    assert_eq!(server.shown("a", "Missed"), "1");
    assert_mentions(&server.shown("a", "Missed Because"), "had not ended");
}

#[test]
fn stopping_the_engine_ends_its_runs_and_keeps_their_results() {
    let server = server_with_script(STUBBORN);
    server.create("r", "* * * * *", "rcl", "wait for delay '01:00'");
    server.set_clock(SIX);
    let child = child_of(&server);

    let server = server.restart_at(SIX, Tenure::Lasting);
    await_death(&child);
    for name in ["s", "r"] {
        assert_mentions(&server.shown(name, "Last Result"), "with the engine");
    }
}

#[test]
fn a_scheduled_shutdown_stops_the_engine_once() {
    let server = Server::start_at(START);
    server.create("s", "0 6 * * *", "rcl", "shutdown");
    server.set_clock(SIX);
    let patience = Duration::from_secs(60);
    server.shutdowns.recv_timeout(patience).unwrap();

    let server = server.restart_at(SIX, Tenure::Lasting);
    server.live_through("2026-01-05 06:00:01-05");
    assert_eq!(server.shown("s", "Last Result"), "Succeeded");
    assert_eq!(server.runs_of("s"), 1);
}

#[test]
fn the_first_error_of_rcl_ends_the_run_and_is_its_result() {
    let server = Server::start_at(START);
    let text = "admin echo, 'one' suspend connection to a.b admin echo, 'two'";
    server.create("s", "0 6 * * *", "rcl", text);
    server.live_through(SIX);

    assert_eq!(
        server.shown("s", "Last Result"),
        "Failed, Msg 15002: Connection 'a.b' doesn't exist."
    );
    assert_mentions(&server.log(), "Schedule 's': one");
    assert!(!server.log().contains("Schedule 's': two"));
}

#[test]
fn a_schedule_may_drop_itself() {
    let server = Server::start_at(START);
    server.create("once", "0 6 * * *", "rcl", "drop schedule once");
    server.live_through(SIX);
    assert_mentions(&server.log(), "Schedule 'once' succeeded.");
    assert!(server.engine.names().schedules.is_empty());
}
