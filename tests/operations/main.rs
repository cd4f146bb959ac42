//! What a DBA does when something needs mending, on both kinds of database.

mod compare;
mod errors;
#[path = "../postgres/harness/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the PostgreSQL tests")]
mod harness;
mod queues;
#[path = "../replication/statistics/readings.rs"]
#[allow(dead_code, reason = "shared with the replication tests")]
mod readings;
mod recipe;
mod schema;
mod stage;
mod standby;
mod subscriptions;
#[path = "../replication/support/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the replication tests"
)]
mod support;
