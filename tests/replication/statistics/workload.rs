//! Writes of a known shape, and the commands that most of these tests need between them.

use super::readings::{await_above, total};
use crate::support::{Database, Site, wait_until};

pub const LONG_SLEEP: &str = "3600";

#[track_caller]
pub fn configure(site: &Site, name: &str, value: &str) {
    site.run(&format!(
        "configure replication server set {name} to '{value}'"
    ));
}

#[track_caller]
pub fn reset(site: &Site) {
    site.run("admin statistics, reset");
}

/// One transaction, which adds `rows` items that each hold `bytes` bytes.
#[track_caller]
pub fn insert(primary: &Database, rows: u32, bytes: u32) {
    primary.execute(&format!(
        "with recursive n(i) as (values (1) union all select i + 1 from n where i < {rows})
         insert into items (name, stock) select randomblob({bytes}), i from n"
    ));
}

/// One transaction of small rows, all the way to the replicate.
#[track_caller]
pub fn replicate_rows(site: &Site, primary: &Database, rows: u32) {
    insert(primary, rows, 10);
    site.catch_up();
}

/// Waits until the write is in the outbound queue, so that the next is a transaction of its own.
#[track_caller]
pub fn queue(site: &Site, write: impl FnOnce()) {
    let before = total(site, "DIST TransProcessed");
    write();
    await_above(site, "DIST TransProcessed", before);
    wait_until("the distributor has published it", || {
        site.table("admin who").cell("Name", "DIST", "State") != "Active"
    });
}

#[track_caller]
pub fn saved_samples(site: &Site) -> usize {
    site.table("select run_id from rs_statrun").rows.len()
}

/// Brings the next flush forward. `stats_flush_rssd` must be on.
#[track_caller]
pub fn flush(site: &Site) {
    let before = saved_samples(site);
    configure(site, "stats_daemon_sleep_time", "1");
    wait_until("a sample is saved", || saved_samples(site) > before);
    configure(site, "stats_daemon_sleep_time", LONG_SLEEP);
}

/// The inserts that were applied, for each saved sample that has any.
#[track_caller]
pub fn saved_inserts(site: &Site) -> Vec<u32> {
    let table = site.table(
        "select counter_val from rs_statdetail join rs_statcounters using (counter_id)
         where display_name = 'InsertsRead' order by run_id",
    );
    let values = table.column("counter_val").into_iter();
    values.map(|value| value.parse().unwrap()).collect()
}
