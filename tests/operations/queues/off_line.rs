//! A partition that is missing, or is another home's.

use std::fs;

use super::{FILES, SHOP, add_notes, await_queued, health, segment_bytes};
use crate::stage::Stage;
use crate::support::{Site, assert_mentions, code, wait_until};

/// With a backlog for the replicate in partition `p`, and the engine killed.
fn stopped_with_a_backlog() -> Stage {
    let mut stage = Stage::replicating(FILES, SHOP);
    let (site, primary, _) = stage.parts();
    site.run("create partition p on 'disk' with size 20 suspend connection to RDS.shop");
    add_notes(primary, 1..=250);
    await_queued(site, "102, 0", "250");
    stage.site.kill();
    stage
}

fn unmount(site: &Site) {
    fs::rename(site.path("disk"), site.path("away")).unwrap();
    fs::create_dir(site.path("disk")).unwrap();
}

fn state(site: &Site) -> String {
    let space = site.table("admin disk_space");
    space.cell("Logical", "p", "State").to_owned()
}

#[test]
fn a_missing_partition_is_reported_and_all_goes_on_when_it_is_back() {
    let mut stage = stopped_with_a_backlog();
    unmount(&stage.site);
    stage.site.start();
    let (site, primary, replicate) = stage.parts();
    site.resume(replicate);
    primary.execute("delete from items where id = 1");

    assert_mentions(
        &site.await_halt(code::IO),
        &["Partition 'p' is off-line", "Mount"],
    );
    assert_eq!(state(site), "OFF-LINE///");
    assert_eq!(health(site, "Status"), "SUSPECT");
    assert_eq!(health(site, "Loss Status"), "NO LOSS");
    assert_eq!(fs::read_dir(site.path("disk")).unwrap().count(), 0);

    fs::rename(site.path("away"), site.path("disk")).unwrap();
    wait_until("it goes on", || site.try_catch_up().succeeded());
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_lost_partition_is_given_up_by_purging_its_queues() {
    let mut stage = stopped_with_a_backlog();
    unmount(&stage.site);
    stage.site.start();
    let (site, primary, replicate) = stage.parts();

    site.run("drop partition p sysadmin hibernate_on");
    assert_eq!(state(site), "OFF-LINE/DROPPED//");
    assert_mentions(&site.run("rs_helppartition p"), &["101:1", "102:0"]);
    site.run("sysadmin sqm_purge_queue, 101, 1");
    let said = site.run("sysadmin sqm_purge_queue, 102, 0");
    assert_mentions(&said, &["'items'", "'notes'"]);
    site.run("sysadmin hibernate_off");

    site.resync(primary, replicate);
    site.resume(replicate);
    primary.execute("delete from items where id = 1");
    stage.assert_caught_up();
    wait_until("it is forgotten", || {
        site.table("admin disk_space").column("Logical") == ["queues"]
    });
}

#[test]
fn a_copy_of_the_home_leaves_the_partition_alone_and_a_moved_home_keeps_it() {
    let stage = stopped_with_a_backlog();
    let disk = stage.site.path("disk");
    let bytes = segment_bytes(&disk);
    let mut other = Site::new();
    let mut copy = std::process::Command::new("cp");
    copy.arg("-a").arg(stage.site.home()).arg(other.home());
    assert!(copy.status().unwrap().success());

    other.start();
    other.run("resume connection to RDS.shop");
    assert_mentions(&other.await_halt(code::IO), &["belongs to the home"]);
    other.run(&format!(
        "create partition q on '{}' with size 20",
        disk.display()
    ));
    other.run("drop partition p sysadmin hibernate_on");
    other.run("sysadmin sqm_purge_queue, 101, 1 sysadmin sqm_purge_queue, 102, 0");
    other.run("drop partition q");
    other.stop();
    assert!(segment_bytes(&disk) >= bytes);

    let mut moved = Site::new();
    fs::rename(stage.site.home(), moved.home()).unwrap();
    moved.start();
    moved.resume(stage.replicate.as_ref());
    moved.assert_streamed(stage.primary.as_ref(), &[stage.replicate.as_ref()]);
}
