//! Changes that can no longer be had from the primary are reported, and never stepped over.

use crate::harness::{Cluster, Endpoint, Image, Postgres, Scene};
use crate::support::{Site, assert_mentions, code};

/// The table has no key, so no change would fail by chance and give the gap away.
const EVENTS: &str = "create table events as select 'start' as what";

fn append(primary: &Postgres, what: &str, count: u32) {
    primary.repeat(
        count,
        &format!("insert into events values ('{what} ' || i)"),
    );
}

/// Starts the stopped engine, which must apply nothing until the subscription is resynced.
#[track_caller]
fn assert_noticed_and_mended(site: &mut Site, primary: &Postgres, replicate: &dyn Endpoint) {
    let before = replicate.typed_rows("events");

    site.start();
    assert_mentions(&site.await_halt(code::PRIMARY_GAP), &["resync"]);
    assert_eq!(site.table("admin health").column("Status"), ["SUSPECT"]);
    site.kill();
    site.start();
    site.await_halt(code::PRIMARY_GAP);
    assert_eq!(replicate.typed_rows("events"), before);

    site.resync(primary, replicate);
    site.assert_caught_up(primary, &[replicate]);
    let fresh_copies = site.fresh_copies();
    append(primary, "after the resync", 2);
    site.assert_caught_up(primary, &[replicate]);
    assert_eq!(site.fresh_copies(), fresh_copies);
    assert_eq!(primary.slots().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_or_recreated_slot_and_a_lost_publication_are_noticed() {
    let mut scene = Scene::replicating(EVENTS);
    let drop_slot = "select pg_drop_replication_slot('NAME')";
    let create_slot = "select pg_create_logical_replication_slot('NAME', 'pgoutput')";

    for (before_writing, after_writing) in [
        (drop_slot, ""),
        (drop_slot, create_slot),
        ("drop publication NAME", ""),
    ] {
        println!("{before_writing}; {after_writing}");
        let primary = &scene.primary;
        let name = primary.slots().remove(0);
        scene.site.stop();
        primary.await_idle_slots();

        primary.execute(&before_writing.replace("NAME", &name));
        append(primary, "in the gap", 2);
        primary.execute(&after_writing.replace("NAME", &name));
        append(primary, "after the gap", 2);

        assert_noticed_and_mended(&mut scene.site, primary, &scene.replicate);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_primary_put_back_from_an_older_copy_is_noticed_even_past_its_old_position() {
    let mut cluster = Cluster::running("");
    let primary = cluster.create_database("PDS");
    primary.execute(EVENTS);
    let mut site = Site::serving();
    site.connect_primary(&primary);
    let replicate = site.copy_to_sqlite(&primary, "LDS");

    for is_written_past in [false, true] {
        cluster.stop();
        let backup = Image::of(&cluster.data());
        cluster.start();
        append(&primary, "after the backup", 50);
        site.assert_caught_up(&primary, &[&replicate]);
        site.stop();
        let old_position = primary.value("select pg_current_wal_lsn()");

        cluster.crash();
        backup.restore(&cluster.data());
        cluster.start();
        let is_behind = format!("select pg_current_wal_lsn() <= '{old_position}'");
        while is_written_past && primary.value(&is_behind) == "t" {
            append(&primary, "in another history", 200);
        }

        assert_noticed_and_mended(&mut site, &primary, &replicate);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_home_put_back_from_an_older_copy_is_noticed() {
    let mut scene = Scene::replicating(EVENTS);
    let (site, primary) = (&mut scene.site, &scene.primary);
    site.stop();
    let backup = Image::of(&site.home());
    site.start();

    // These reach the newer home alone, and the slot then lets them go.
    site.run("suspend connection to RDS.shop");
    append(primary, "after the backup", 5);
    let written = primary.value("select pg_current_wal_lsn()");
    primary.await_true(&format!(
        "confirmed_flush_lsn >= '{written}' from pg_replication_slots"
    ));
    site.stop();
    backup.restore(&site.home());
    append(primary, "after the restore", 1);

    assert_noticed_and_mended(site, primary, &scene.replicate);
}
