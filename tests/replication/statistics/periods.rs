//! Readers whose periods overlap each see their own, whatever the others do.

use super::readings::{Readings, total};
use super::workload::{configure, flush, replicate_rows, reset, saved_inserts};
use crate::support::{ITEMS, Process, Site, Table, replicating};

const INSERTS: &str = "DSIEXEC InsertsRead";

fn start_sysmon(site: &Site, seconds: u32) -> Process {
    let batch = format!("admin version\nadmin statistics, sysmon, {seconds}");
    let mut sysmon = site.spawn(&["-s", Table::SEPARATOR, "-w", "100000", "-C", &batch]);
    // The period begins with the very next command, long before a wait has gone round the stages.
    sysmon.await_output("Version");
    site.catch_up();
    sysmon
}

fn inserts_seen_by(sysmon: Process) -> f64 {
    let outcome = sysmon.finish();
    outcome.assert_success();
    Readings::parse(&outcome.stdout).total(INSERTS)
}

/// Each step inserts another power of two, so a sum tells which steps a reader saw.
/// `None` if a period ended before its steps did.
fn overlap(seconds: u32) -> Option<()> {
    let (site, primary, _replicate) = replicating(ITEMS);
    let step = |rows| replicate_rows(&site, &primary, rows);
    let is_sampling = |sysmon: &Process| !sysmon.has_printed("Statistics Report");
    configure(&site, "stats_flush_rssd", "on");

    step(1);
    let first = start_sysmon(&site, seconds);
    step(2);
    let second = start_sysmon(&site, 2 * seconds);
    step(4);
    flush(&site);
    step(8);
    reset(&site);
    is_sampling(&first).then_some(())?;
    let seen_by_first = inserts_seen_by(first);
    step(16);
    is_sampling(&second).then_some(())?;
    let seen_by_second = inserts_seen_by(second);
    step(32);

    assert_eq!(seen_by_first, f64::from(2 + 4 + 8));
    assert_eq!(seen_by_second, f64::from(4 + 8 + 16));
    assert_eq!(total(&site, INSERTS), f64::from(16 + 32));
    flush(&site);
    assert_eq!(saved_inserts(&site), [1 + 2 + 4, 8 + 16 + 32]);
    Some(())
}

#[test]
fn two_sysmons_a_flush_and_a_reset_each_keep_their_own_period() {
    // A slow machine gets longer periods.
    let played = [2, 6, 20].into_iter().find_map(overlap);

    assert!(played.is_some(), "the steps outlasted every period");
}

#[test]
fn a_sysmon_has_maxima_of_its_own_and_resets_nothing() {
    let (site, primary, _replicate) = replicating(ITEMS);
    replicate_rows(&site, &primary, 5);

    let quiet = Readings::of(&site, "admin statistics, sysmon");

    let since_start = Readings::take(&site);
    for name in [INSERTS, "SQT MemUsedMaxTran", "DSI TranTimeMax"] {
        assert_eq!(quiet.total(name), 0.0, "{name}");
        assert!(since_start.total(name) > 0.0, "{name}");
    }
}
