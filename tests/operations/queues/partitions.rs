//! Partitions place and cap the queues.

use std::fs;

use super::{FILES, MEGABYTE, SHOP, add_notes, await_queued, health, segment_bytes};
use crate::on_each_kind;
use crate::readings::{await_above, total};
use crate::recipe::recipe;
use crate::stage::{Kinds, Stage};
use crate::support::{Site, assert_mentions, code, wait_until};

on_each_kind!(
    full_partitions_warn_stop_capture_and_lose_nothing,
    a_transaction_that_cannot_fit_says_how_to_go_on
);

fn is_full(site: &Site) -> bool {
    site.run("admin who").contains("Awaiting Space")
}

/// Commits transactions of a megabyte, each captured by itself, until the partitions are full.
fn fill(stage: &Stage) {
    let (site, primary, _) = stage.parts();
    // The state alone may be a moment's wait for a segment that has been read.
    let stays_full = || site.log().contains("waits for room") && is_full(site);
    for batch in 0.. {
        let before = total(site, "REPAGENT CmdsTotal");
        add_notes(primary, batch * 100 + 1..=batch * 100 + 100);
        wait_until("it is captured, or cannot be", || {
            stays_full() || total(site, "REPAGENT CmdsTotal") > before + 100.0
        });
        if stays_full() {
            break;
        }
    }
}

fn full_partitions_warn_stop_capture_and_lose_nothing(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    let [create, expand] = recipe("queues.md", "Place and cap the queues");
    let fast = stage.site.path("fast");
    stage.site.run(&create.replace("/mnt/", ""));
    stage.site.run("suspend connection to RDS.shop");

    fill(&stage);

    let site = &stage.site;
    let bytes = segment_bytes(&fast);
    assert!((15 * MEGABYTE..=20 * MEGABYTE).contains(&bytes), "{bytes}");
    assert_eq!(segment_bytes(&site.home()), 0);
    let space = site.table("admin disk_space");
    assert_eq!(space.column("Partition"), [fast.to_str().unwrap()]);
    assert_eq!(space.column("Total Segs"), ["20"]);
    let used: u64 = space.column("Used Segs")[0].parse().unwrap();
    assert!(used.abs_diff(bytes / MEGABYTE) <= 2, "{used} for {bytes}");
    assert_mentions(&site.run("rs_helppartition fast"), &["102:0 RDS.shop"]);
    for warning in ["are 75% full", "are 90% full"] {
        assert_eq!(site.log().matches(warning).count(), 1, "{warning}");
    }

    stage.crash();
    let (site, primary, replicate) = stage.parts();
    site.run(&expand);
    primary.execute("insert into items values (3, 'washer')");
    await_queued(site, "102, 0", "washer");
    site.resume(replicate);
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_backlog_at_a_sqlite_primary_that_is_larger_than_the_partitions_goes_through() {
    let stage = Stage::replicating(FILES, SHOP);
    let (site, primary, replicate) = stage.parts();
    site.run("create partition p on 'p' with size 14 suspend connection to RDS.shop");

    let mut commits_while_full = 0;
    for batch in 0.. {
        add_notes(primary, batch * 20 + 1..=batch * 20 + 20);
        commits_while_full += u32::from(is_full(site));
        if commits_while_full == 80 {
            break;
        }
    }
    site.resume(replicate);

    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_full_inbound_queue_leaves_the_room_to_drain_it() {
    let stage = Stage::replicating(FILES, SHOP);
    let (site, primary, replicate) = stage.parts();
    let second = site.copy_to_sqlite(primary, "RDS2");
    site.run("create partition p on 'p' with size 16 suspend distributor PDS.shop");

    fill(&stage);
    site.run("resume distributor PDS.shop");

    site.assert_streamed(primary, &[replicate, &second]);
    assert_eq!(health(site, "Status"), "HEALTHY");
}

fn a_transaction_that_cannot_fit_says_how_to_go_on(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    stage.site.run("create partition p on 'p' with size 12");

    add_notes(stage.primary.as_ref(), 1..=600);

    stage.site.await_halt(code::NO_ROOM);
    stage.crash();
    let (site, primary, replicate) = stage.parts();
    let error = site.await_halt(code::NO_ROOM);
    assert_mentions(&error, &["101:1 is too large for the partitions"]);
    assert!(segment_bytes(&site.path("p")) <= 12 * MEGABYTE);
    let (_, command) = error.split_once("Add room with: ").unwrap();
    site.run(command);
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_dropped_partition_stays_until_the_queues_have_left_it() {
    let mut stage = Stage::replicating(FILES, SHOP);
    let [moving] = recipe("queues.md", "Move to another disk");
    let (site, primary, _) = stage.parts();
    let (fast, roomy) = (site.path("fast"), site.path("roomy"));
    fs::create_dir(&fast).unwrap();
    fs::write(fast.join("102.0-0000000002.seg"), "the user's").unwrap();
    site.run("create partition fast on 'fast' with size 20 suspend connection to RDS.shop");
    let before = total(site, "DIST TransProcessed");
    add_notes(primary, 1..=300);
    await_above(site, "DIST TransProcessed", before);

    assert_mentions(&site.run(&moving.replace("/mnt/", "")), &["102:0"]);
    add_notes(primary, 301..=600);
    wait_until("the new one fills", || segment_bytes(&roomy) > MEGABYTE);
    stage.crash();

    let (site, primary, replicate) = stage.parts();
    let space = || site.table("admin disk_space");
    assert_eq!(
        space().cell("Logical", "fast", "State"),
        "ON-LINE/DROPPED//"
    );
    site.resume(replicate);
    site.assert_streamed(primary, &[replicate]);
    wait_until("it is gone", || space().column("Logical") == ["roomy"]);
    assert_eq!(fs::read_dir(&fast).unwrap().count(), 1);
    assert_eq!(segment_bytes(&fast), "the user's".len() as u64);

    site.run("drop partition roomy");
    wait_until("the home is back", || {
        space().column("Logical") == ["queues"]
    });
    primary.execute("delete from notes where id > 1");
    site.assert_streamed(primary, &[replicate]);
    assert_eq!(fs::read_dir(&roomy).unwrap().count(), 0);
}

#[test]
fn a_bad_partition_is_refused_and_a_file_is_left_alone() {
    let site = Site::serving();
    fs::write(site.path("p.dat"), "kept").unwrap();
    site.run("add partition p on 'p.dat' with size 10 starting at 2 alter partition p expand");
    assert_eq!(fs::read_to_string(site.path("p.dat")).unwrap(), "kept");

    for (command, number) in [
        (
            "create partition P on 'q' with size 10",
            code::ALREADY_EXISTS,
        ),
        ("create partition q on 'q' with size 5", code::BAD_VALUE),
        (
            "create partition q on 'q' with size 9 starting at 10",
            code::BAD_VALUE,
        ),
        (
            "create partition q on 'not/mounted' with size 10",
            code::BAD_VALUE,
        ),
        (
            "create partition q on 'home/scratch/q' with size 10",
            code::BAD_VALUE,
        ),
        ("create partition q on '' with size 10", code::BAD_VALUE),
        ("alter partition p", code::BAD_VALUE),
        (
            "alter partition p expand size = 9999999999",
            code::BAD_VALUE,
        ),
        ("drop partition q", code::UNKNOWN_OBJECT),
        ("rs_helppartition q", code::UNKNOWN_OBJECT),
    ] {
        site.run_failing(command, number);
    }
    assert_eq!(site.table("rs_helppartition").rows, [["p", "10", "0"]]);
    assert!(!site.path("q").exists() && !site.path("not").exists());
}
