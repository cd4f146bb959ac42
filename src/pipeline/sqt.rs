//! SQT: reads an inbound queue and hands the distributor whole transactions, in commit order.
//!
//! A transaction is held until its commit is read. One that outgrows the cache is dropped from
//! memory and, at its commit, read from the queue again, which keeps it until then.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Inbound;
use super::stage::{Handover, Run};
use crate::catalog::parameters::SQT_MAX_CACHE_SIZE;
use crate::change::{Change, Commit, Record};
use crate::error::{Code, Error, Result};
use crate::queue::{Cursor, Reader};

const BATCH_BYTES_MAX: usize = 256 * 1024;
const IDLE_WAIT: Duration = Duration::from_secs(60);

pub enum Item {
    Begin(Commit),
    Change(Change),
    Commit,
}

#[derive(Default)]
pub struct Batch {
    pub items: Vec<Item>,
    /// Absent while a transaction goes on in the next batch.
    pub end: Option<BatchEnd>,
}

pub struct BatchEnd {
    /// The queue is needed from here on, once this batch is safe.
    pub resume: Cursor,
    /// The question that this batch answers.
    pub question: u64,
}

struct Open {
    begins_after: Cursor,
    commands: u64,
    bytes: usize,
    /// `None` once it has been removed from the cache.
    changes: Option<Vec<Change>>,
}

pub struct Sorter<'a> {
    run: &'a Run<'a>,
    connection: u64,
    inbound: &'a Inbound,
    handover: &'a Handover<Batch>,
    reader: Reader,
    open: BTreeMap<u64, Open>,
    cache_bytes: usize,
    cache_bytes_max: usize,
    items: Vec<Item>,
    batch_bytes: usize,
    /// The latest question, and how far the queue reached when it was seen.
    asked: (u64, Cursor),
    sent: (u64, Cursor),
}

impl<'a> Sorter<'a> {
    pub fn new(
        run: &'a Run<'a>,
        connection: u64,
        inbound: &'a Inbound,
        handover: &'a Handover<Batch>,
    ) -> Self {
        let reader = inbound.spool.queue.reader();
        Sorter {
            run,
            connection,
            inbound,
            handover,
            sent: (0, reader.after_last()),
            reader,
            open: BTreeMap::new(),
            cache_bytes: 0,
            cache_bytes_max: 0,
            items: Vec::new(),
            batch_bytes: 0,
            asked: (0, Cursor::default()),
        }
    }

    pub fn sort(mut self) -> Result<()> {
        let outcome = self.sort_until_stopped();
        self.open.clear();
        self.cache_bytes = 0;
        self.show_cache();
        outcome
    }

    fn sort_until_stopped(&mut self) -> Result<()> {
        loop {
            self.handover.check()?;
            let question = self.run.question();
            if question > self.asked.0 {
                self.asked = (question, self.inbound.spool.queue.published().end);
            }
            let Some(record) = self.reader.next()? else {
                self.end_batch()?;
                self.run.note_success();
                self.run.sleep(IDLE_WAIT);
                continue;
            };
            self.inbound.sorter_counters.commands.increment();
            self.take(record)?;
        }
    }

    fn take(&mut self, record: Record) -> Result<()> {
        let counters = &self.inbound.sorter_counters;
        match record {
            Record::Begin { transaction } => {
                let contents = self.run.pipeline.catalog.contents();
                self.cache_bytes_max =
                    contents.number(&SQT_MAX_CACHE_SIZE, self.connection) as usize;
                let begins_after = self.reader.before_last();
                self.open.insert(
                    transaction,
                    Open {
                        begins_after,
                        commands: 1,
                        bytes: 0,
                        changes: Some(Vec::new()),
                    },
                );
                counters.opened.increment();
                self.show_cache();
            }
            Record::Change {
                transaction,
                change,
            } => self.hold(transaction, change),
            // With no begin in sight, the transaction is empty or was passed on before.
            Record::Commit {
                transaction,
                commit,
            } => {
                if let Some(open) = self.open.remove(&transaction) {
                    self.cache_bytes -= open.bytes;
                    counters.closed.increment();
                    counters.commands_per_transaction.observe(open.commands + 1);
                    self.pass_on(transaction, open, commit)?;
                }
            }
            Record::VoidOpen => {
                counters.voided.add(self.open.len() as u64);
                self.open.clear();
                self.cache_bytes = 0;
            }
            Record::BeginSorted(_) => {
                return Err(Error::new(
                    Code::Internal,
                    "An inbound queue holds an outbound record.",
                ));
            }
        }
        Ok(())
    }

    fn hold(&mut self, transaction: u64, change: Change) {
        let Some(open) = self.open.get_mut(&transaction) else {
            return;
        };
        open.commands += 1;
        let counters = &self.inbound.sorter_counters;
        if let Some(changes) = &mut open.changes {
            open.bytes += change.size_bytes();
            self.cache_bytes += change.size_bytes();
            changes.push(change);
            counters.transaction_bytes_max.observe(open.bytes as u64);
        }
        if self.cache_bytes > self.cache_bytes_max
            && let Some(largest) = self.open.values_mut().max_by_key(|open| open.bytes)
        {
            self.cache_bytes -= std::mem::take(&mut largest.bytes);
            largest.changes = None;
            counters.removed.increment();
        }
    }

    fn pass_on(&mut self, transaction: u64, open: Open, commit: Commit) -> Result<()> {
        self.items.push(Item::Begin(commit));
        let mut is_split = false;
        match open.changes {
            Some(changes) => {
                for change in changes {
                    is_split |= self.push_change(change)?;
                }
            }
            None => {
                is_split = self.read_again(transaction, open.begins_after, open.commands - 1)?
            }
        }
        self.items.push(Item::Commit);
        // The distributor reads the subscriptions as a batch begins, and a later transaction
        // must not slip in under the reading that was made for this one.
        if is_split || self.batch_bytes >= BATCH_BYTES_MAX || self.sent.0 < self.asked.0 {
            self.end_batch()?;
        }
        Ok(())
    }

    fn read_again(&mut self, wanted: u64, from: Cursor, mut changes_left: u64) -> Result<bool> {
        let mut reader = self.inbound.spool.queue.reader_at(from);
        let (mut has_begun, mut is_split) = (false, false);
        while changes_left > 0 {
            self.handover.check()?;
            match reader.next()? {
                Some(Record::Begin { transaction }) if transaction == wanted => has_begun = true,
                Some(Record::Change {
                    transaction,
                    change,
                }) if transaction == wanted && has_begun => {
                    is_split |= self.push_change(change)?;
                    changes_left -= 1;
                }
                Some(_) => {}
                None => {
                    return Err(Error::new(
                        Code::Internal,
                        "A transaction was shorter when it was read again.",
                    ));
                }
            }
        }
        Ok(is_split)
    }

    /// Says whether the batch was full, and was sent in the middle of the transaction.
    fn push_change(&mut self, change: Change) -> Result<bool> {
        let is_full = self.batch_bytes >= BATCH_BYTES_MAX;
        if is_full {
            self.send(None)?;
        }
        self.batch_bytes += change.size_bytes();
        self.items.push(Item::Change(change));
        Ok(is_full)
    }

    fn end_batch(&mut self) -> Result<()> {
        self.show_cache();
        let read_to = self.reader.after_last();
        let resume = self
            .open
            .values()
            .map(|open| open.begins_after)
            .min()
            .unwrap_or(read_to);
        let question = if read_to >= self.asked.1 {
            self.asked.0
        } else {
            self.sent.0
        };
        if self.items.is_empty() && self.sent == (question, resume) {
            return Ok(());
        }
        self.sent = (question, resume);
        self.send(Some(BatchEnd { resume, question }))
    }

    fn send(&mut self, end: Option<BatchEnd>) -> Result<()> {
        self.batch_bytes = 0;
        self.handover.send(Batch {
            items: std::mem::take(&mut self.items),
            end,
        })
    }

    fn show_cache(&self) {
        let counters = &self.inbound.sorter_counters;
        counters.cache_bytes.set(self.cache_bytes as u64);
        counters.open_now.set(self.open.len() as u64);
        *self.inbound.oldest_open.lock() = self
            .open
            .values()
            .map(|open| (open.begins_after, open.commands))
            .min();
    }
}
