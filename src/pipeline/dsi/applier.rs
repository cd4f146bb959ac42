//! Gets changes into one open transaction at a replicate, by the fastest way that is allowed.
//!
//! Changes gather in a window. It goes as net changes and in bulk where that gains anything. If the
//! replicate refuses those, they are rolled back and the window goes again in order, so an error
//! always names one change of one of the primary's transactions.

use std::ops::Range;

use super::compile::{Piece, compile};
use super::executor::Executor;
use super::{is_refusal, refusal};
use crate::catalog::Catalog;
use crate::catalog::parameters::{
    BATCH, DSI_BULK_COPY, DSI_BULK_THRESHOLD, DSI_CMD_BATCH_SIZE, DSI_COMPILE_ENABLE,
    DSI_COMPILE_MAX_CMDS, DSI_MAX_CMDS_IN_BATCH,
};
use crate::change::{Change, Commit, Operation};
use crate::counters::{DsiExecCounters, Events, Stopwatch};
use crate::db::{Replicate, Results, Savepoint, Trace};
use crate::error::{Code, Error, Result};

const WINDOW_BYTES_MAX: usize = 16 * 1024 * 1024;

/// What the changes of one group came to.
#[derive(Default)]
pub struct Work {
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
    pub truncates: u64,
    pub echoes: u64,
    pub data_bytes: u64,
    pub memory_bytes: u64,
    /// The changes that went as net changes, and how many of those there were.
    pub compiled: u64,
    pub net: u64,
    pub in_bulk: u64,
}

#[derive(Default)]
struct Tuning {
    batch_commands_max: usize,
    batch_bytes_max: usize,
    window_commands_max: usize,
    compiles: bool,
    /// The fewest changes that go in bulk, if any do.
    bulk_threshold: Option<usize>,
}

pub struct Applier<'a> {
    pub replicate: Box<dyn Replicate>,
    /// Since it was last taken.
    pub work: Work,
    executor: &'a Executor<'a>,
    counters: &'a DsiExecCounters,
    tuning: Tuning,
    window: Vec<Change>,
    window_bytes: usize,
    /// Each transaction in the window, and the index of its first change. All are of one origin.
    transactions: Vec<(usize, Commit)>,
    begun: Stopwatch,
}

impl<'a> Applier<'a> {
    /// `tune` must come next.
    pub fn new(
        executor: &'a Executor<'a>,
        counters: &'a DsiExecCounters,
        replicate: Box<dyn Replicate>,
    ) -> Self {
        Applier {
            replicate,
            work: Work::default(),
            executor,
            counters,
            tuning: Tuning::default(),
            window: Vec::new(),
            window_bytes: 0,
            transactions: Vec::new(),
            begun: Stopwatch::default(),
        }
    }

    pub fn tune(&mut self) -> Result<()> {
        self.tuning = Tuning::read(&self.executor.run.pipeline.catalog, self.executor.id)?;
        Ok(())
    }

    pub fn push(&mut self, commit: &Commit, change: Change) -> Result<()> {
        self.work.memory_bytes += change.size_bytes() as u64;
        if !change.route.is_empty() && self.replicate.is_echo(&change.route) {
            self.work.echoes += 1;
            return Ok(());
        }
        if self.is_full() {
            self.send_window(&self.counters.sent_for_count)?;
        } else if !self.can_join(commit, &change) {
            self.flush()?;
        }

        if self.window.is_empty() {
            self.begun = self.counters.batch_time.start();
        }
        if self
            .transactions
            .last()
            .is_none_or(|(_, last)| last.mark != commit.mark)
        {
            self.transactions.push((self.window.len(), *commit));
        }
        self.window_bytes += change.data_bytes();
        self.window.push(change);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.window.len() >= self.tuning.window_commands_max
            || self.window_bytes >= WINDOW_BYTES_MAX
    }

    /// A truncate has a window to itself.
    fn can_join(&self, commit: &Commit, change: &Change) -> bool {
        let (Some(last), Some((_, earlier))) = (self.window.last(), self.transactions.last())
        else {
            return true;
        };
        earlier.origin == commit.origin
            && last.route == change.route
            && ![last.operation, change.operation].contains(&Operation::Truncate)
    }

    /// Only net changes reach from one transaction into the next.
    pub fn end_transaction(&mut self) -> Result<()> {
        if self.tuning.compiles {
            return Ok(());
        }
        self.flush()
    }

    pub fn flush(&mut self) -> Result<()> {
        self.send_window(&self.counters.sent_for_commit)
    }

    /// `reason` counts the batches that end where the window does.
    fn send_window(&mut self, reason: &Events) -> Result<()> {
        if self.window.is_empty() {
            return Ok(());
        }
        let mut window = std::mem::take(&mut self.window);
        let pieces = self.plan(&window)?;
        if pieces.is_empty() || !self.try_pieces(&pieces, window.len(), reason)? {
            let sent = self.send_in_batches(&window, false, reason);
            sent.map_err(|(cause, index)| self.refusal(cause, &window, index))?;
        }

        let stopwatch = self.counters.result_time.start();
        drop(pieces);
        for change in window.drain(..) {
            self.work.count(&change);
        }
        self.window = window;
        self.window_bytes = 0;
        self.transactions.clear();
        self.counters.result_time.stop(stopwatch);
        Ok(())
    }

    /// The pieces that would be faster than the window itself, if there are such.
    fn plan(&mut self, window: &[Change]) -> Result<Vec<Piece>> {
        if window.len() < 2 || self.is_order_seen(window)? {
            return Ok(Vec::new());
        }
        let mut pieces = match self.tuning.compiles {
            true => compile(window),
            false => self.runs_of_inserts(window),
        };
        let net: usize = pieces.iter().map(|piece| piece.changes.len()).sum();
        if net == 0 && self.tuning.compiles {
            // They all cancel out, which is the best plan of all.
            pieces.push(Piece {
                changes: Vec::new(),
                is_set: false,
            });
        } else if net == window.len() && !pieces.iter().any(|piece| self.goes_in_bulk(piece)) {
            pieces.clear();
        }
        Ok(pieces)
    }

    /// A trigger may read any table, so one such table keeps the whole window in order.
    fn is_order_seen(&mut self, window: &[Change]) -> Result<bool> {
        for run in window.chunk_by(is_same_table) {
            match self.replicate.sees_order(&run[0].table) {
                Ok(false) => {}
                Err(error) if !is_refusal(&error) && !error.is(Code::Database) => {
                    return Err(error);
                }
                // A table that is missing is reported with the first change that needs it.
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    fn runs_of_inserts(&self, window: &[Change]) -> Vec<Piece> {
        let Some(threshold) = self.tuning.bulk_threshold.filter(|&it| window.len() >= it) else {
            return Vec::new();
        };
        let mut pieces: Vec<Piece> = Vec::new();
        let is_insert = |change: &Change| change.operation == Operation::Insert;
        for run in window
            .chunk_by(|one, next| is_insert(one) && is_insert(next) && is_same_table(one, next))
        {
            let is_set = is_insert(&run[0]) && run.len() >= threshold;
            match pieces.last_mut() {
                Some(last) if !last.is_set && !is_set => last.changes.extend_from_slice(run),
                _ => pieces.push(Piece {
                    changes: run.to_vec(),
                    is_set,
                }),
            }
        }
        pieces
    }

    fn goes_in_bulk(&self, piece: &Piece) -> bool {
        piece.is_set
            && self
                .tuning
                .bulk_threshold
                .is_some_and(|threshold| piece.changes.len() >= threshold)
            && self.replicate.has_bulk(piece.changes[0].operation)
    }

    /// False if the replicate refused them, and nothing was done.
    fn try_pieces(
        &mut self,
        pieces: &[Piece],
        source_changes: usize,
        reason: &Events,
    ) -> Result<bool> {
        self.replicate.savepoint(Savepoint::Set)?;
        let mut in_bulk = 0;
        let sent = pieces.iter().try_for_each(|piece| {
            let is_bulk = self.goes_in_bulk(piece);
            in_bulk += if is_bulk {
                piece.changes.len() as u64
            } else {
                0
            };
            self.send_in_batches(&piece.changes, is_bulk, reason)
                .map_err(|(cause, _)| cause)
        });
        match sent {
            Err(cause) if cause.is(Code::Database) || is_refusal(&cause) => {
                self.counters.compile_retries.increment();
                self.replicate.savepoint(Savepoint::RollBack)?;
                return Ok(false);
            }
            outcome => outcome?,
        }
        self.replicate.savepoint(Savepoint::Release)?;

        self.work.in_bulk += in_bulk;
        if self.tuning.compiles {
            self.work.compiled += source_changes as u64;
            self.work.net += pieces
                .iter()
                .map(|piece| piece.changes.len() as u64)
                .sum::<u64>();
        }
        Ok(true)
    }

    /// On an error, gives the index of the change that met it.
    fn send_in_batches(
        &mut self,
        changes: &[Change],
        is_bulk: bool,
        reason: &Events,
    ) -> std::result::Result<(), (Error, usize)> {
        let mut start = 0;
        while start < changes.len() {
            // To a server, the whole point of bulk is to save round trips.
            let (batch, cut_by) = match is_bulk && !self.replicate.is_a_file() {
                true => (start..changes.len(), None),
                false => self.next_batch(changes, start),
            };
            cut_by.unwrap_or(reason).increment();
            let sent = self.send(&changes[batch.clone()], is_bulk);
            sent.map_err(|(cause, applied)| (cause, start + applied))?;
            start = batch.end;
        }
        Ok(())
    }

    /// With the counter for the limit that ended it, if one did.
    fn next_batch(&self, changes: &[Change], start: usize) -> (Range<usize>, Option<&'a Events>) {
        let mut bytes = changes[start].data_bytes();
        for (end, change) in changes.iter().enumerate().skip(start + 1) {
            bytes += change.data_bytes();
            if end - start >= self.tuning.batch_commands_max {
                return (start..end, Some(&self.counters.sent_for_count));
            } else if bytes > self.tuning.batch_bytes_max {
                return (start..end, Some(&self.counters.sent_for_size));
            }
        }
        (start..changes.len(), None)
    }

    /// Runs and counts one batch. On an error, gives how many of its changes were applied.
    fn send(
        &mut self,
        changes: &[Change],
        is_bulk: bool,
    ) -> std::result::Result<(), (Error, usize)> {
        let (executor, counters) = (self.executor, self.counters);
        let trace: Trace<'_> = &|sql| executor.trace(sql);
        let trace = executor.is_tracing().then_some(trace);
        let origin = self
            .transactions
            .first()
            .map_or(0, |(_, commit)| commit.origin);

        let mut results = Results::default();
        executor.run.stop.check().map_err(|cause| (cause, 0))?;
        counters.batches.increment();
        let applied = counters.send_time.time(|| match is_bulk {
            true => self
                .replicate
                .apply_in_bulk(changes, origin, trace, &mut results),
            false => self.replicate.apply(changes, origin, trace, &mut results),
        });
        applied.map_err(|cause| (cause, results.applied))?;

        counters.batch_commands.observe(changes.len() as u64);
        counters.batch_statements.observe(results.statements);
        counters.batch_time.stop(std::mem::replace(
            &mut self.begun,
            counters.batch_time.start(),
        ));
        Ok(())
    }

    fn refusal(&self, cause: Error, window: &[Change], index: usize) -> Error {
        let owner = self.transactions.iter().rfind(|(first, _)| *first <= index);
        let (Some(change), Some((_, commit))) = (window.get(index), owner) else {
            return cause;
        };
        let contents = self.executor.run.pipeline.catalog.contents();
        refusal::refusal(&contents, self.executor.id, change, commit, cause)
    }
}

fn is_same_table(one: &Change, other: &Change) -> bool {
    std::sync::Arc::ptr_eq(&one.table, &other.table)
}

impl Tuning {
    fn read(catalog: &Catalog, id: u64) -> Result<Self> {
        let number = |parameter| catalog.number(parameter, id).map(|it| it as usize);
        let bulk_threshold = number(&DSI_BULK_THRESHOLD)?;
        let batches = catalog.is_on(&BATCH, id)?;
        Ok(Tuning {
            batch_bytes_max: number(&DSI_CMD_BATCH_SIZE)?,
            batch_commands_max: match batches {
                true => number(&DSI_MAX_CMDS_IN_BATCH)?,
                false => 1,
            },
            window_commands_max: number(&DSI_COMPILE_MAX_CMDS)?,
            compiles: catalog.is_on(&DSI_COMPILE_ENABLE, id)?,
            bulk_threshold: (batches && catalog.is_on(&DSI_BULK_COPY, id)?)
                .then_some(bulk_threshold),
        })
    }
}

impl Work {
    fn count(&mut self, change: &Change) {
        self.data_bytes += change.data_bytes() as u64;
        match change.operation {
            Operation::Insert => self.inserts += 1,
            Operation::Update => self.updates += 1,
            Operation::Delete => self.deletes += 1,
            Operation::Truncate => self.truncates += 1,
        }
    }
}
