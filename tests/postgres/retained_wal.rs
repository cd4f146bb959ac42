//! The slot holds back no more WAL than it must, and a counter says how much that is.

use crate::harness::{ITEMS, Scene};
use crate::readings::{await_above, total};
use crate::support::wait_until;

const MEGABYTE: f64 = 1024.0 * 1024.0;
const EIGHT_MEGABYTES_OF_WAL: &str =
    "select pg_logical_emit_message(true, 'noise', repeat('x', 1024 * 1024))
     from generate_series(1, 8)";

#[test]
#[ignore = "needs PostgreSQL"]
fn an_idle_database_does_not_pin_the_wal_that_another_writes() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, _) = scene.parts();
    let busy = scene.cluster.create_database("BUSY");

    // No slot can pass the start of an open transaction, so the counter has something to show.
    let mut application = primary.session();
    application.execute("begin; update items set stock = 0");
    busy.execute(EIGHT_MEGABYTES_OF_WAL);
    await_above(site, "REPAGENT WalRetained", 7.0 * MEGABYTE);
    application.execute("rollback");

    busy.execute(EIGHT_MEGABYTES_OF_WAL);
    let written = busy.value("select pg_current_wal_lsn()");
    let still_pinned = format!("pg_replication_slots where restart_lsn < '{written}'");
    wait_until("the slot lets go", || {
        // A slot restarts only at a list of running transactions, which a checkpoint writes.
        busy.execute("checkpoint");
        primary.count(&still_pinned) == 0
    });
    wait_until("the counter follows", || {
        total(site, "REPAGENT WalRetained") < MEGABYTE
    });

    primary.execute("update items set stock = 1");
    scene.assert_streamed();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_counter_goes_on_rising_while_log_transfer_is_suspended() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, _) = scene.parts();
    site.run("suspend log transfer from PDS.shop");

    primary.execute(EIGHT_MEGABYTES_OF_WAL);

    await_above(site, "REPAGENT WalRetained", 7.0 * MEGABYTE);
}
