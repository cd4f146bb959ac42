//! PostgreSQL as a primary and as a replicate, against real servers and through the program alone.

mod cleanup;
mod comparison;
mod connecting;
mod crash;
mod failing_change;
mod fast_path;
mod gaps;
mod harness;
mod initial_copy;
mod large_transactions;
mod misfits;
mod multipath;
mod parallel;
mod partitions;
mod privileges;
mod property;
#[path = "../replication/statistics/readings.rs"]
#[allow(dead_code, reason = "shared with the replication tests")]
mod readings;
mod refusals;
mod replicate_tables;
mod retained_wal;
mod schema_changes;
mod subscriptions;
#[path = "../replication/support/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the replication tests"
)]
mod support;
mod table_kinds;
mod tls;
mod topology;
mod types;
