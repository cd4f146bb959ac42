//! Each tuning parameter changes what the engine does, as a counter shows, and loses no row.

use super::readings::{PRIMARY, REPLICATE, Readings, await_above, total};
use super::workload::{configure, insert, queue, reset};
use crate::support::{Database, ITEMS, Site, replicating};

type Workload = fn(&Site, &Database);
type Settings = &'static [(&'static str, &'static str)];

fn one_transaction(_: &Site, primary: &Database) {
    insert(primary, 90, 100);
}

fn two_megabytes(_: &Site, primary: &Database) {
    insert(primary, 200, 10_000);
}

fn a_backlog(site: &Site, primary: &Database) {
    site.run("suspend connection to RDS.shop");
    for _ in 0..4 {
        queue(site, || insert(primary, 1, 100));
    }
    site.run("resume connection to RDS.shop");
}

fn play(settings: &[(&str, &str)], workload: Workload) -> Readings {
    let (site, primary, replicate) = replicating(ITEMS);
    for (name, value) in settings {
        configure(&site, name, value);
    }
    site.catch_up();
    reset(&site);
    workload(&site, &primary);
    site.assert_replicated(&primary, &replicate);
    Readings::take(&site)
}

/// The counter stays at zero by default, and moves under each of the settings.
#[track_caller]
fn assert_raised(workload: Workload, cases: &[(Settings, u64, &str)]) {
    let by_default = play(&[], workload);
    for &(settings, instance, counter) in cases {
        assert_eq!(by_default.at(instance, counter), 0.0, "{counter}");
        let tuned = play(settings, workload).at(instance, counter);
        assert!(tuned > 0.0, "{counter} under {settings:?}");
    }
}

#[test]
fn the_caches_spill_when_they_are_made_small() {
    assert_raised(
        two_megabytes,
        &[
            (
                &[("sqt_max_cache_size", "10000")],
                PRIMARY,
                "SQT TransRemoved",
            ),
            (
                &[("dsi_sqt_max_cache_size", "10000")],
                REPLICATE,
                "SQT TransRemoved",
            ),
            (&[("memory_limit", "1")], PRIMARY, "SQT MemLimitHits"),
            (
                &[("sqm_cmd_cache_size", "0")],
                PRIMARY,
                "SQM SQMNoDirectReplicateInCache",
            ),
            (
                &[("dist_direct_cache_read", "off")],
                PRIMARY,
                "SQT CmdsReadAgain",
            ),
            (
                &[("exec_sqm_write_request_limit", "16384")],
                PRIMARY,
                "REPAGENT RAWriteWaits",
            ),
        ],
    );
}

#[test]
fn the_agent_yields_and_holds_back_writes_when_told_to() {
    assert_raised(
        one_transaction,
        &[
            (
                &[("exec_cmds_per_timeslice", "10")],
                PRIMARY,
                "REPAGENT RAYields",
            ),
            (
                &[
                    ("init_sqm_write_delay", "60000"),
                    ("init_sqm_write_max_delay", "20"),
                ],
                PRIMARY,
                "REPAGENT WritesMaxDelay",
            ),
        ],
    );
}

#[test]
fn short_cuts_and_syncs_can_be_switched_off() {
    let by_default = play(&[], one_transaction);
    for (parameter, counter) in [
        ("cmd_direct_replicate", "SQMR CmdsReadDirect"),
        ("dist_direct_cache_read", "DIST CmdsFromCache"),
        ("sqm_write_flush", "SQM Syncs"),
    ] {
        assert!(by_default.at(PRIMARY, counter) > 0.0, "{counter}");
        let switched_off = play(&[(parameter, "off")], one_transaction);
        assert_eq!(switched_off.at(PRIMARY, counter), 0.0, "{counter}");
    }
}

#[test]
fn batches_have_the_size_that_is_set() {
    let cases: [(Settings, f64); 4] = [
        (&[], 90.0),
        (&[("batch", "off")], 1.0),
        (&[("dsi_max_cmds_in_batch", "30")], 30.0),
        (&[("dsi_cmd_batch_size", "1")], 1.0),
    ];
    for (settings, changes_per_batch) in cases {
        let average = play(settings, one_transaction).at(REPLICATE, "DSIEXEC DSIEICmdCountAve");
        assert_eq!(average, changes_per_batch, "{settings:?}");
    }
}

#[test]
fn groups_have_the_size_that_is_set() {
    let cases: [(Settings, f64); 4] = [
        (&[], 1.0),
        (&[("dsi_max_xacts_in_group", "2")], 2.0),
        (&[("dsi_xact_group_size", "1")], 4.0),
        (&[("dsi_xact_group_size", "-1")], 4.0),
    ];
    for (settings, groups) in cases {
        let committed = play(settings, a_backlog).at(REPLICATE, "DSI CmdGroupsCommit");
        assert_eq!(committed, groups, "{settings:?}");
    }
}

#[test]
fn a_write_delay_gathers_commits_into_one_block() {
    let three_commits: Workload = |site, primary| {
        for _ in 0..3 {
            let captured = total(site, "REPAGENT CmdsTotal");
            insert(primary, 1, 100);
            await_above(site, "REPAGENT CmdsTotal", captured);
        }
        configure(site, "init_sqm_write_delay", "0");
    };
    for (delay, blocks) in [("0", 3.0), ("600000", 1.0)] {
        let settings = [
            ("init_sqm_write_max_delay", "600000"),
            ("init_sqm_write_delay", delay),
        ];
        let readings = play(&settings, three_commits);
        assert_eq!(readings.at(PRIMARY, "SQM BlocksWritten"), blocks);
    }
}
