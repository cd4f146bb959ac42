//! Gathers one transaction's changes into the batches in which they go to the replicate.

use crate::catalog::Catalog;
use crate::catalog::parameters::{BATCH, DSI_CMD_BATCH_SIZE, DSI_MAX_CMDS_IN_BATCH};
use crate::change::{Change, Operation};
use crate::counters::{DsiExecCounters, Events, Stopwatch};
use crate::db::{Applied, Replicate, Results, Trace};
use crate::error::{Error, Result};

/// What the batches of one group came to.
#[derive(Default)]
pub struct Work {
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
    pub echoes: u64,
    pub data_bytes: u64,
    pub memory_bytes: u64,
}

#[derive(Default)]
pub struct Batch {
    changes: Vec<Change>,
    bytes: usize,
    begun: Stopwatch,
    commands_max: usize,
    bytes_max: usize,
    /// Kept for its buffer.
    results: Results,
}

impl Batch {
    pub fn tune(&mut self, catalog: &Catalog, id: u64) -> Result<()> {
        self.bytes_max = catalog.number(&DSI_CMD_BATCH_SIZE, id)? as usize;
        self.commands_max = if catalog.is_on(&BATCH, id)? {
            catalog.number(&DSI_MAX_CMDS_IN_BATCH, id)? as usize
        } else {
            1
        };
        Ok(())
    }

    /// If the batch must be sent before it takes `next`, the counter for the reason.
    pub fn must_go_before<'c>(
        &self,
        next: &Change,
        counters: &'c DsiExecCounters,
    ) -> Option<&'c Events> {
        if self.changes.is_empty() {
            None
        } else if self.changes.len() >= self.commands_max {
            Some(&counters.sent_for_count)
        } else if self.bytes + next.data_bytes() > self.bytes_max {
            Some(&counters.sent_for_size)
        } else {
            None
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn push(&mut self, change: Change, counters: &DsiExecCounters) {
        if self.changes.is_empty() {
            self.begun = counters.batch_time.start();
        }
        self.bytes += change.data_bytes();
        self.changes.push(change);
    }

    /// Applies the changes. On an error, gives the change that met it.
    pub fn send(
        &mut self,
        replicate: &mut dyn Replicate,
        origin: u64,
        trace: Option<Trace<'_>>,
        counters: &DsiExecCounters,
    ) -> std::result::Result<(), (Error, Option<&Change>)> {
        self.results.outcomes.clear();
        self.results.statements = 0;
        counters.batches.increment();
        let applied = counters
            .send_time
            .time(|| replicate.apply(&self.changes, origin, trace, &mut self.results));
        applied.map_err(|cause| (cause, self.changes.get(self.results.outcomes.len())))
    }

    /// After `send` has succeeded: adds the results to `work`, and empties the batch.
    pub fn account(&mut self, work: &mut Work, counters: &DsiExecCounters) {
        let stopwatch = counters.result_time.start();
        counters.batch_commands.observe(self.changes.len() as u64);
        counters.batch_statements.observe(self.results.statements);
        for (change, outcome) in self.changes.drain(..).zip(&self.results.outcomes) {
            work.memory_bytes += change.size_bytes() as u64;
            if *outcome == Applied::Echo {
                work.echoes += 1;
                continue;
            }
            work.data_bytes += change.data_bytes() as u64;
            match change.operation {
                Operation::Insert => work.inserts += 1,
                Operation::Update => work.updates += 1,
                Operation::Delete => work.deletes += 1,
            }
        }
        self.bytes = 0;
        counters.result_time.stop(stopwatch);
        counters.batch_time.stop(self.begun);
    }
}
