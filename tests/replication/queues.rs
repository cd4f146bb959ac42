//! The stable queues on disk: damage is reported, and what has been read is given back.

use std::fs;
use std::path::PathBuf;

use crate::support::{
    Database, ITEMS, Site, assert_mentions, code, replicating, subscription, wait_until,
};

pub const INBOUND: &str = "101.1";
pub const OUTBOUND: &str = "102.0";

const MARKER: &str = "a value to look for in the queue";

/// The segment files of a queue, oldest first.
pub fn segments(site: &Site, queue: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(site.home().join("queues").join(queue)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "seg"));
    paths.sort();
    paths
}

/// The outbound segment that holds `MARKER`, and the offset in it.
fn find_marker(site: &Site) -> Option<(PathBuf, usize)> {
    segments(site, OUTBOUND).into_iter().find_map(|path| {
        let bytes = fs::read(&path).ok()?;
        let offset = bytes
            .windows(MARKER.len())
            .position(|window| window == MARKER.as_bytes())?;
        Some((path, offset))
    })
}

/// Damages the bytes of a segment that holds an unapplied change, given that change's offset.
fn assert_damage_is_reported_and_mended(damage: fn(&mut Vec<u8>, usize)) {
    let (mut site, primary, replicate) = replicating(ITEMS);
    site.run("suspend connection to RDS.shop");
    primary.execute(&format!("insert into items values (4, '{MARKER}', 0)"));
    wait_until("the change is in the outbound queue", || {
        find_marker(&site).is_some()
    });
    site.stop();

    let (segment, offset) = find_marker(&site).unwrap();
    let mut bytes = fs::read(&segment).unwrap();
    damage(&mut bytes, offset);
    fs::write(&segment, bytes).unwrap();
    site.start();
    site.run("resume connection to RDS.shop");

    let error = site.await_halt(code::QUEUE_DAMAGED);
    assert_mentions(&error, &["102.0", "resync"]);
    assert_mentions(&site.log(), &[&format!("#{}", code::QUEUE_DAMAGED)]);
    assert_eq!(replicate.count("items"), 3);

    site.run(&format!("resync {}", subscription(&primary, &replicate)));
    site.assert_replicated(&primary, &replicate);

    site.stop();
    primary.execute("delete from items where id = 1");
    site.start();
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_flipped_byte_in_acknowledged_data_is_reported_and_a_resync_mends_it() {
    assert_damage_is_reported_and_mended(|bytes, offset| bytes[offset] ^= 1);
}

#[test]
fn a_segment_that_lost_acknowledged_data_is_reported_and_a_resync_mends_it() {
    assert_damage_is_reported_and_mended(|bytes, offset| bytes.truncate(offset));
}

fn write_megabytes(primary: &Database, megabytes: usize) {
    for _ in 0..megabytes * 4 {
        primary.execute("insert into items (name) values (randomblob(262144))");
    }
}

#[test]
fn segments_are_kept_until_read_and_then_reclaimed() {
    let (site, primary, replicate) = replicating(ITEMS);
    site.run("suspend distributor PDS.shop");
    site.run("suspend connection to RDS.shop");

    write_megabytes(&primary, 8);
    wait_until("the inbound queue fills", || {
        segments(&site, INBOUND).len() >= 6
    });

    site.run("resume distributor PDS.shop");
    wait_until("the outbound queue fills", || {
        segments(&site, OUTBOUND).len() >= 6
    });
    wait_until("the inbound queue shrinks", || {
        segments(&site, INBOUND).len() <= 2
    });

    site.run("resume connection to RDS.shop");
    site.assert_replicated(&primary, &replicate);
    wait_until("the outbound queue shrinks", || {
        segments(&site, OUTBOUND).len() <= 2
    });
}

#[test]
fn the_log_at_the_primary_is_trimmed_once_it_is_queued() {
    let (site, primary, replicate) = replicating(ITEMS);

    primary.execute(
        "with recursive n(i) as (values (1) union all select i + 1 from n where i < 20000)
         insert into items (stock) select i from n",
    );

    site.assert_replicated(&primary, &replicate);
    wait_until("the log is trimmed", || {
        primary.count("rs_capture_log") < 100
    });
}

/// Flips the last byte of a queue's file while the distributor holds a change back.
fn assert_damage_upstream_is_reported_and_mended(file: fn(&Site) -> PathBuf) {
    let (mut site, primary, replicate) = replicating(ITEMS);
    site.run("suspend distributor PDS.shop");
    primary.execute("insert into items values (4, 'held back', 0)");
    wait_until("the change is in the inbound queue", || {
        site.table("admin who, sqm, 101, 1").column("Writes") != ["0"]
    });
    site.stop();

    let file = file(&site);
    let mut bytes = fs::read(&file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&file, bytes).unwrap();
    site.start();
    site.run("resume distributor PDS.shop");

    assert_mentions(&site.await_halt(code::QUEUE_DAMAGED), &["resync"]);
    site.run(&format!("resync {}", subscription(&primary, &replicate)));
    site.assert_replicated(&primary, &replicate);
    primary.execute("delete from items where id = 1");
    site.assert_replicated(&primary, &replicate);
}

fn high_water(site: &Site, queue: &str) -> PathBuf {
    site.home().join("queues").join(queue).join("high-water")
}

#[test]
fn a_damaged_inbound_segment_is_reported_and_a_resync_mends_it() {
    assert_damage_upstream_is_reported_and_mended(|site| segments(site, INBOUND).pop().unwrap());
}

#[test]
fn a_damaged_high_water_mark_is_reported_and_a_resync_mends_it() {
    assert_damage_upstream_is_reported_and_mended(|site| high_water(site, INBOUND));
    assert_damage_upstream_is_reported_and_mended(|site| high_water(site, OUTBOUND));
}
