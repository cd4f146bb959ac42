//! When a schedule runs, and when it does not.

use std::time::Duration;

use jiff::Timestamp;

use super::{SIX, START, Server, Tenure, assert_mentions};

fn server_with(times: &str, start: &str) -> Server {
    let server = Server::start_at(start);
    server.create("s", times, "rcl", "admin pid");
    server
}

/// Visits every tenth real minute of the next three hours, and returns when the schedule ran.
fn runs_in_three_hours(times: &str, start: &str) -> Vec<String> {
    let server = server_with(times, start);
    let start: Timestamp = start.parse().unwrap();
    let mut runs = Vec::new();
    for step in 1..=18 {
        server.live_through(&(start + Duration::from_secs(600 * step)).to_string());
        if server.runs_of("s") > runs.len() {
            runs.push(server.shown("s", "Last Run")[11..].to_owned());
        }
    }
    assert_eq!(server.runs_of("s"), runs.len());
    assert_eq!(server.shown("s", "Missed"), "0");
    runs
}

#[test]
fn it_runs_at_its_time_and_not_before() {
    let server = server_with("0 6 * * *", START);
    server.live_through("2026-01-05 05:59:59.9-05");
    assert_eq!(server.shown("s", "Next Run"), "2026-01-05 06:00 EST");
    assert_eq!(server.shown("s", "Last Result"), "NULL");

    server.live_through(SIX);
    server.live_through("2026-01-05 06:00:30-05");
    assert_eq!(server.runs_of("s"), 1);
    assert_eq!(server.shown("s", "Last Run"), "2026-01-05 06:00 EST");
    assert_eq!(server.shown("s", "Last Result"), "Succeeded");
    assert_eq!(server.shown("s", "Next Run"), "2026-01-06 06:00 EST");
}

#[test]
fn the_fields_mean_what_they_do_to_cron() {
    // The test's day is a Monday.
    for (times, next) in [
        ("*/20 7-9 * * *", "2026-01-05 07:00 EST"),
        ("0 6 * * 0", "2026-01-11 06:00 EST"),
        ("0 6 * * 7", "2026-01-11 06:00 EST"),
        ("0 6 20 * fri", "2026-01-09 06:00 EST"),
        ("0 6 L feb *", "2026-02-28 06:00 EST"),
        ("0 6 29 2 *", "2028-02-29 06:00 EST"),
    ] {
        let shown = server_with(times, START).shown("s", "Next Run");
        assert_eq!(shown, next, "{times}");
    }
}

#[test]
fn a_time_in_the_spring_gap_runs_once() {
    for times in ["30 2 * * *", "0 2 * * *", "10,40 2 * * *", "0 2,3 * * *"] {
        let runs = runs_in_three_hours(times, "2026-03-08 00:50-05");
        assert_eq!(runs, ["03:00 EDT"], "{times}");
    }
}

#[test]
fn a_fixed_time_in_the_repeated_hour_runs_once() {
    let start = "2026-11-01 00:40-04";
    assert_eq!(runs_in_three_hours("30 1 * * *", start), ["01:30 EDT"]);
    assert_eq!(runs_in_three_hours("0 1,13 * * *", start), ["01:00 EDT"]);
    assert_eq!(
        runs_in_three_hours("30 * * * *", start),
        ["01:30 EDT", "01:30 EST", "02:30 EST"]
    );
}

#[test]
fn every_minute_means_every_real_minute() {
    for start in ["2026-03-08 01:57-05", "2026-11-01 01:57-04"] {
        let server = server_with("* * * * *", start);
        let start: Timestamp = start.parse().unwrap();
        for minute in 1..=6 {
            server.live_through(&(start + Duration::from_secs(60 * minute)).to_string());
            assert_eq!(server.runs_of("s") as u64, minute);
        }
        assert_eq!(server.shown("s", "Missed"), "0");
    }
}

#[test]
fn a_clock_stepped_back_repeats_nothing_even_across_a_restart() {
    let server = server_with("0 6 * * *", START);
    server.live_through(SIX);
    server.live_through("2026-01-05 05:00-05");
    assert_mentions(&server.run("admin schedule"), "The clock was set back");
    server.live_through(SIX);

    let server = server.restart_at(START, Tenure::Lasting);
    server.live_through(SIX);
    assert_eq!(server.runs_of("s"), 1);
}

#[test]
fn the_advice_after_a_wrong_clock_sets_a_schedule_going_again() {
    let server = server_with("0 6 * * *", START);
    server.live_through("2027-01-05 12:00-05");
    server.live_through(START);

    let message = server.run("admin schedule");
    let (_, advice) = message.split_once("run: ").unwrap();
    server.run(advice);
    server.live_through(SIX);
    assert_eq!(server.runs_of("s"), 1);
}

#[test]
fn runs_missed_while_the_engine_was_down_are_counted_and_not_made_up() {
    let server = server_with("0 6 * * *", START);
    server.live_through(SIX);

    let server = server.restart_at("2026-01-08 06:00:05-05", Tenure::Lasting);
    server.live_through("2026-01-08 06:00:06-05");
    assert_eq!(server.runs_of("s"), 1);
    assert_eq!(server.shown("s", "Last Result"), "Succeeded");
    assert_eq!(server.shown("s", "Missed"), "3");
    assert_eq!(server.shown("s", "Last Missed"), "2026-01-08 06:00 EST");
    assert_mentions(&server.log(), "missed 3 runs: the engine was not running");

    server.live_through("2026-01-09 06:00-05");
    assert_eq!(server.runs_of("s"), 2);
}

#[test]
fn after_a_sleep_only_the_present_minute_runs() {
    let server = server_with("* * * * *", START);
    server.live_through("2026-01-05 08:00:20-05");

    assert_eq!(server.runs_of("s"), 1);
    assert_eq!(server.shown("s", "Missed"), "120");
    assert_eq!(server.shown("s", "Last Missed"), "2026-01-05 07:59 EST");
    assert_mentions(&server.shown("s", "Missed Because"), "slept");
}

#[test]
fn an_engine_started_for_one_script_runs_nothing_and_says_so() {
    let server = server_with("* * * * *", START);
    let server = server.restart_at("2026-01-05 06:01:59-05", Tenure::Script);
    server.live_through("2026-01-05 06:02-05");

    assert_eq!(server.runs_of("s"), 0);
    assert_eq!(server.shown("s", "Status"), "down");
    assert_eq!(server.shown("s", "Missed"), "2");
    assert_mentions(&server.run("admin schedule"), "repsh serve");
}

#[test]
fn a_schedule_that_is_off_neither_runs_nor_misses() {
    let server = Server::start_at(START);
    server.run("create schedule s as '* * * * *' set off for rcl 'admin pid'");
    server.live_through("2026-01-05 07:00:10-05");
    assert_eq!(server.shown("s", "Status"), "off");
    assert_eq!(server.shown("s", "Next Run"), "NULL");

    server.run("alter schedule s set on");
    server.live_through("2026-01-05 07:01-05");
    assert_eq!(server.runs_of("s"), 1);
    assert_eq!(server.shown("s", "Missed"), "0");
}

#[test]
fn schedule_enable_holds_all_back() {
    let server = server_with("* * * * *", START);
    server.run("configure replication server set schedule_enable to 'off'");
    server.live_through(SIX);
    assert_eq!(server.shown("s", "Status"), "held");
    assert_eq!(
        server.shown("s", "Missed Because"),
        "schedule_enable was off"
    );

    let message = server.run("admin schedule");
    let (_, advice) = message.split_once("run: ").unwrap();
    server.run(advice);
    server.live_through("2026-01-05 06:00:30-05");
    assert_eq!(server.runs_of("s"), 0);
    server.live_through("2026-01-05 06:01-05");
    assert_eq!(server.runs_of("s"), 1);
}
