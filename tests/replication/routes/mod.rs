//! Replication between servers.

mod chain;
mod commands;
mod losses;
mod subscriptions;
