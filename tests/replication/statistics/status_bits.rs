//! What each status does to the counters that have it, and which settings outlast a restart.

use std::collections::BTreeSet;

use super::readings::{PRIMARY, REPLICATE, Readings, await_above, total};
use super::workload::{configure, replicate_rows, reset};
use crate::support::{ITEMS, Site, assert_mentions, code, replicating};

fn with_status(site: &Site, status: &str) -> BTreeSet<String> {
    let table = site.table(&format!("rs_helpcounter {status}"));
    let modules = table.column("Module Name").into_iter();
    let names = modules.zip(table.column("Display Name"));
    let names = names.map(|(module, counter)| format!("{module} {counter}"));
    names.collect()
}

fn names(readings: &Readings, is_chosen: impl Fn(f64) -> bool) -> BTreeSet<String> {
    let chosen = readings.0.iter().filter(|it| is_chosen(it.value));
    let names = chosen.map(|it| format!("{} {}", it.module, it.counter));
    names.collect()
}

fn above_zero(site: &Site) -> BTreeSet<String> {
    names(&Readings::take(site), |value| value > 0.0)
}

#[test]
fn intrusive_counters_count_only_on_request() {
    let (site, primary, _replicate) = replicating(ITEMS);
    let intrusive = with_status(&site, "intrusive");
    configure(&site, "exec_cmds_per_timeslice", "1");

    for (switch, expected) in [("on", intrusive.clone()), ("off", BTreeSet::new())] {
        site.run(&format!("admin stats_intrusive_counter, '{switch}'"));
        reset(&site);
        replicate_rows(&site, &primary, 3);

        assert_eq!(&above_zero(&site) & &intrusive, expected);
    }
    assert!(intrusive.contains("DSIEXEC SendTimeAvg"));
}

#[test]
fn with_sampling_off_only_the_must_sample_counters_count() {
    let (site, primary, _replicate) = replicating(ITEMS);
    configure(&site, "stats_sampling", "off");
    reset(&site);

    replicate_rows(&site, &primary, 3);

    let others = &above_zero(&site) - &with_status(&site, "must_sample");
    assert_eq!(others, BTreeSet::new());
    assert_mentions(&site.run("admin statistics, dsi"), &["sampling is off"]);

    configure(&site, "stats_sampling", "on");
    replicate_rows(&site, &primary, 2);
    Readings::take(&site).assert_at(
        REPLICATE,
        &[("DSIEXEC CmdsApplied", 5), ("DSIEXEC InsertsRead", 2)],
    );
}

#[test]
fn a_reset_spares_the_no_reset_counters() {
    let (site, primary, replicate) = replicating(ITEMS);
    replicate.execute("delete from items");
    primary.execute("update items set stock = 0");
    site.await_halt(code::ROW_COUNT_MISMATCH);

    reset(&site);

    let readings = Readings::take(&site);
    readings.assert_at(PRIMARY, &[("DIST CmdsTotal", 0), ("SQM SegsActive", 1)]);
    readings.assert_at(REPLICATE, &[("DSI CmdsRead", 0), ("DSI TransFailed", 1)]);
    await_above(&site, "SQMR SQMRBacklogBlock", 0.0);
}

#[test]
fn a_reset_keeps_the_old_values_of_the_keep_old_counters() {
    let (site, primary, _replicate) = replicating(ITEMS);
    assert_mentions(&site.run("admin statistics, previous"), &["not been reset"]);

    for rows in [3, 5] {
        replicate_rows(&site, &primary, rows);
        reset(&site);
    }
    replicate_rows(&site, &primary, 1);

    let previous = Readings::of(&site, "admin statistics, previous");
    assert_eq!(previous.total("DSIEXEC CmdsApplied"), 5.0);
    assert_eq!(total(&site, "DSIEXEC CmdsApplied"), 1.0);
    let mut expected = with_status(&site, "keep_old");
    expected.retain(|name| !name.starts_with("RSI "));
    assert_eq!(names(&previous, |_| true), expected);
}

#[test]
fn sysmon_reports_the_sysmon_counters_of_the_modules_that_are_on() {
    let (site, _primary, _replicate) = replicating(ITEMS);
    let sysmon = || Readings::of(&site, "admin statistics, sysmon, 0");
    let mut expected = with_status(&site, "sysmon");
    expected.retain(|name| !name.starts_with("RSI "));
    assert_eq!(names(&sysmon(), |_| true), expected);

    site.run("admin stats_config_module, dsi, 'on'");
    site.run("admin stats_config_connection, PDS, shop, sqm, 'inbound', 'on'");

    let narrowed = sysmon();
    assert!(narrowed.has("DSI CmdsRead") && narrowed.has("DSIEXEC CmdsApplied"));
    assert!(narrowed.has("SQM CmdsWritten") && narrowed.has("SQMR CmdsRead"));
    assert!(!narrowed.has("DIST CmdsTotal") && !narrowed.has("SQT CmdsTotal"));
    let mut of_queues = narrowed.0.iter().filter(|it| it.module.starts_with("SQM"));
    assert!(of_queues.all(|reading| reading.instance == PRIMARY));
}

#[test]
fn a_restart_keeps_the_four_parameters_and_clears_the_switches() {
    let kept = [
        ("stats_sampling", "off"),
        ("stats_flush_rssd", "on"),
        ("stats_reset_afterflush", "off"),
        ("stats_daemon_sleep_time", "600"),
    ];
    let mut site = Site::serving();
    let value = |site: &Site, name: &str| {
        let config = site.table(&format!("admin config, '{name}'"));
        config.cell("Configuration", name, "Run Value").to_owned()
    };
    let has_none_on = |site: &Site| {
        let status = site.run("admin statistics, flush_status");
        status.contains("no module is on")
    };
    for (name, value) in kept {
        configure(&site, name, value);
    }
    site.run("admin stats_intrusive_counter, 'on'");
    site.run("admin stats_config_module, all_modules, 'on'");
    assert_eq!(value(&site, "stats_intrusive_counter"), "on");
    assert!(!has_none_on(&site));

    site.kill();
    site.start();

    for (name, expected) in kept {
        assert_eq!(value(&site, name), expected);
    }
    assert!(has_none_on(&site));
    assert_eq!(value(&site, "stats_intrusive_counter"), "off");
}
