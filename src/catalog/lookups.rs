//! How often each system table's rows were found in memory. Counted only while that is traced.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The tables of the RSSD that have rows in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemTable {
    Config,
    Databases,
    Feeds,
    Objects,
    Subscriptions,
}

impl SystemTable {
    pub const ALL: [SystemTable; 5] = [
        SystemTable::Config,
        SystemTable::Databases,
        SystemTable::Feeds,
        SystemTable::Objects,
        SystemTable::Subscriptions,
    ];

    pub fn name(self) -> &'static str {
        match self {
            SystemTable::Config => "rs_config",
            SystemTable::Databases => "rs_databases",
            SystemTable::Feeds => "rs_feeds",
            SystemTable::Objects => "rs_objects",
            SystemTable::Subscriptions => "rs_subscriptions",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Memory had the answer.
    Hit,
    /// The RSSD was asked, and had the row.
    MissHit,
    /// There is no such row.
    MissMiss,
}

#[derive(Default)]
pub struct Lookups {
    is_traced: AtomicBool,
    counts: [[AtomicU64; 3]; SystemTable::ALL.len()],
}

impl Lookups {
    pub fn set_traced(&self, is_traced: bool) {
        self.is_traced.store(is_traced, Relaxed);
    }

    pub fn is_traced(&self) -> bool {
        self.is_traced.load(Relaxed)
    }

    pub fn count(&self, table: SystemTable, outcome: Outcome) -> u64 {
        self.counts[table as usize][outcome as usize].load(Relaxed)
    }

    pub(super) fn note(&self, table: SystemTable, outcome: Outcome) {
        if self.is_traced() {
            self.counts[table as usize][outcome as usize].fetch_add(1, Relaxed);
        }
    }

    /// Notes a search of a table that is held whole, and passes on what it found.
    pub(super) fn searched<T>(&self, table: SystemTable, found: Option<T>) -> Option<T> {
        match found {
            Some(_) => self.note(table, Outcome::Hit),
            None => self.note(table, Outcome::MissMiss),
        }
        found
    }
}
