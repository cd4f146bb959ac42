//! A place at which one thread may have to wait for another.

use std::sync::Arc;

use super::{Label, Registry, SyncCounters, SyncElementCounters};

/// Counts for its own element, and for the sum of them all.
pub struct WaitPoint {
    own: Arc<SyncElementCounters>,
    all: Arc<SyncCounters>,
}

impl WaitPoint {
    pub fn new(registry: &Registry, label: Label) -> Self {
        WaitPoint {
            own: registry.meters(label),
            all: registry.meters(Label::server()),
        }
    }

    pub fn note_request(&self) {
        self.own.requests.increment();
        self.all.requests.increment();
    }

    /// For a request that could not be met at once.
    pub fn wait<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.own.waits.increment();
        self.all.waits.increment();
        self.all.wait_time.time(|| self.own.wait_time.time(wait))
    }
}
