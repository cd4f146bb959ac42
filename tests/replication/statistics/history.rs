//! Saved samples: what they hold, how many are kept, and how they are dumped.

use super::workload::{configure, flush, replicate_rows, saved_inserts, saved_samples};
use crate::support::{ITEMS, Site, assert_mentions, replicating, wait_until};

/// A site with one sample for each of the given numbers of inserts.
fn sampled(settings: &[(&str, &str)], inserts: &[u32]) -> Site {
    let (site, primary, _replicate) = replicating(ITEMS);
    configure(&site, "stats_flush_rssd", "on");
    for (name, value) in settings {
        configure(&site, name, value);
    }
    for &rows in inserts {
        replicate_rows(&site, &primary, rows);
        flush(&site);
    }
    site
}

#[test]
fn each_sample_holds_its_own_interval_unless_resets_are_off() {
    assert_eq!(saved_inserts(&sampled(&[], &[2, 3])), [2, 3]);

    let site = sampled(&[("stats_reset_afterflush", "off")], &[2, 3]);
    let mut running_totals = saved_inserts(&site);
    running_totals.dedup();
    assert_eq!(running_totals, [2, 5]);
}

#[test]
fn retention_bounds_both_tables() {
    let site = sampled(&[], &[2, 3, 4]);
    configure(&site, "stats_retention", "2");
    configure(&site, "stats_daemon_sleep_time", "1");

    wait_until("the older samples are gone", || saved_samples(&site) == 2);

    let orphans =
        "select run_id from rs_statdetail where run_id not in (select run_id from rs_statrun)";
    assert!(site.table(orphans).rows.is_empty());
}

#[test]
fn only_the_modules_that_are_on_are_saved() {
    let (site, primary, _replicate) = replicating(ITEMS);
    site.run("admin stats_config_module, sqm, 'on' admin stats_config_module, sqt, 'on'");
    configure(&site, "stats_flush_rssd", "on");
    replicate_rows(&site, &primary, 1);

    flush(&site);

    let saved = site.table(
        "select distinct module_name from rs_statdetail join rs_statcounters using (counter_id)
         order by 1",
    );
    assert_eq!(saved.column("module_name"), ["SQM", "SQMR", "SQT"]);
}

#[test]
fn a_saving_run_writes_a_sample_for_each_interval() {
    let (site, _primary, _replicate) = replicating(ITEMS);

    site.run("admin stats, 'all', save, 1, 3");

    wait_until("the run is over", || saved_samples(&site) >= 3);
    assert_eq!(saved_samples(&site), 3);
}

#[test]
fn the_dump_has_a_series_for_each_counter_and_a_rectangular_csv_form() {
    let site = sampled(&[], &[2, 3]);

    let dump = site.run("rs_dump_stats '=Monday, late'");
    assert!(dump.starts_with("Comment: '=Monday  late\n"), "{dump}");
    let series = dump.lines().skip_while(|line| *line != "InsertsRead");
    let series: Vec<&str> = series.skip(1).take(3).collect();
    assert_mentions(series[0], &["57010"]);
    assert!(
        series[1].ends_with("M, 2") && series[2].ends_with("M, 3"),
        "{series:?}"
    );

    let csv = site
        .spawn(&["--format", "csv", "-C", "rs_dump_stats"])
        .finish();
    let read = |line: &str| {
        let outside_quotes = line.split('"').step_by(2);
        outside_quotes
            .map(|part| part.matches(',').count())
            .sum::<usize>()
    };
    let widths: Vec<usize> = csv.stdout.lines().map(read).collect();
    assert_eq!(
        widths.len(),
        site.table("select 1 as n from rs_statdetail").rows.len() + 1
    );
    assert!(widths.iter().all(|&width| width == widths[0]), "{csv}");
}
