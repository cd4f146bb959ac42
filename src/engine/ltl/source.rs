//! One session's sending of changes for one primary.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use sha1::{Digest, Sha1};

use super::QUEUE_ID_BYTES;
use super::rows::Tables;
use crate::cancel::Cancel;
use crate::catalog::{Connection, Role};
use crate::change::{Commit, Mark, Position, Record};
use crate::clock;
use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::pipeline::{Inbound, Inflow, Pipeline};
use crate::rcl::{Distribution, Event};

/// A longer batch goes to the queue in pieces.
const PENDING_BYTES_MAX: usize = 1024 * 1024;
/// A program that has just hung up and come back finds its old session gone within this time.
const PREDECESSOR_WAIT_MAX: Duration = Duration::from_secs(2);
const RECHECK_INTERVAL: Duration = Duration::from_millis(10);

pub struct Source {
    primary: Arc<Connection>,
    inbound: Arc<Inbound>,
    rewinds: u64,
    tables: Tables,
    /// These three are as they will be once `pending` is written.
    queue_id: Vec<u8>,
    open: BTreeSet<u64>,
    last_commit: Position,
    pending: Vec<Record>,
    pending_bytes: usize,
    has_news: bool,
}

pub fn inbound(call: &Call<'_>, primary: &Connection) -> Result<Arc<Inbound>> {
    let not_open = || Error::new(Code::Busy, "The inbound queue is not open yet.");
    call.pipeline.inbound(primary.id).ok_or_else(not_open)
}

impl Source {
    pub fn connect(call: &Call<'_>, primary: Arc<Connection>) -> Result<Self> {
        primary.check_running(Role::Agent)?;
        let inbound = inbound(call, &primary)?;
        let began = Instant::now();
        while inbound.has_source.swap(true, SeqCst) {
            if began.elapsed() >= PREDECESSOR_WAIT_MAX {
                let text = format!("Another session is the source of {}.", primary.name);
                return Err(Error::new(Code::InUse, text).with_hint("End that program first."));
            }
            std::thread::sleep(RECHECK_INTERVAL);
        }

        let rewinds = inbound.spool.queue.rewinds();
        let mut tail = inbound.spool.queue.published();
        tail.locator.resize(QUEUE_ID_BYTES, 0);
        let last_commit = tail.commits.get(&primary.identity).copied();
        Ok(Source {
            tables: Tables::read(call.contents(), primary.id),
            last_commit: last_commit.unwrap_or_default().position,
            queue_id: tail.locator,
            open: tail.open,
            primary,
            inbound,
            rewinds,
            pending: Vec::new(),
            pending_bytes: 0,
            has_news: false,
        })
    }

    pub fn take(&mut self, call: &Call<'_>, mut distribution: Distribution) -> Result<()> {
        if !call.pipeline.catalog.is_current(self.tables.contents()) {
            self.refresh(call)?;
        }
        let mut queue_id = std::mem::take(&mut distribution.queue_id);
        if queue_id.len() > QUEUE_ID_BYTES || queue_id.iter().all(|&byte| byte == 0) {
            let text =
                format!("An @origin_qid has at most {QUEUE_ID_BYTES} bytes, and not all are zero.");
            return Err(Error::new(Code::BadValue, text));
        }
        queue_id.resize(QUEUE_ID_BYTES, 0);
        if queue_id <= self.queue_id {
            self.inbound.spool.queue.counters.duplicates.increment();
            return Ok(());
        }

        let record = self.translate(distribution)?;
        if let Some(Record::Change { change, .. }) = &record {
            self.pending_bytes += change.size_bytes();
        }
        self.pending.extend(record);
        (self.queue_id, self.has_news) = (queue_id, true);
        if self.pending_bytes >= PENDING_BYTES_MAX {
            self.write(call.pipeline, call.cancel)?;
        }
        Ok(())
    }

    /// Returns once all that was taken is on disk.
    pub fn write(&mut self, pipeline: &Pipeline, cancel: &Cancel) -> Result<()> {
        if !std::mem::take(&mut self.has_news) {
            return Ok(());
        }
        self.pending_bytes = 0;
        let records = std::mem::take(&mut self.pending);
        let mut inflow = Inflow::open(pipeline, self.primary.id, &self.inbound, cancel)?;
        self.inbound.spool.queue.check_not_rewound(self.rewinds)?;
        records
            .into_iter()
            .try_for_each(|record| inflow.append(record))?;
        inflow.append(Record::Locator(self.queue_id.clone().into()))?;
        inflow.publish()?.wait_until_durable()
    }

    fn refresh(&mut self, call: &Call<'_>) -> Result<()> {
        let contents = call.contents();
        let dropped = || {
            Error::new(
                Code::UnknownObject,
                format!("Connection '{}' has been dropped.", self.primary.name),
            )
        };
        let primary = contents
            .connection_of_origin(self.primary.identity)
            .ok_or_else(dropped)?;
        primary.check_running(Role::Agent)?;
        self.tables = Tables::read(contents, self.primary.id);
        Ok(())
    }

    /// `None` for a command that leaves nothing to be written.
    fn translate(&mut self, distribution: Distribution) -> Result<Option<Record>> {
        let transaction = number_of(&distribution.transaction_id);
        let is_open = self.open.contains(&transaction);
        let time = distribution
            .origin_time
            .as_deref()
            .map(read_time)
            .transpose()?;
        let misplaced = |what: &str| {
            let id = crate::reply::Cell::Binary(distribution.transaction_id.clone());
            Err(Error::new(
                Code::BadValue,
                format!("Transaction {id} {what}."),
            ))
        };

        Ok(match distribution.event {
            Event::Purge => {
                self.open.clear();
                Some(Record::VoidOpen)
            }
            Event::Begin if is_open => return misplaced("is already open"),
            Event::Begin => {
                self.open.insert(transaction);
                Some(Record::Begin { transaction })
            }
            Event::Rollback => self
                .open
                .remove(&transaction)
                .then_some(Record::Rollback { transaction }),
            Event::Commit | Event::Row { .. } if !is_open => return misplaced("has not begun"),
            Event::Commit => {
                self.open.remove(&transaction);
                let commit = self.next_commit(time.unwrap_or(clock::now().as_microsecond()));
                Some(Record::Commit {
                    transaction,
                    commit,
                })
            }
            Event::Row {
                table,
                before,
                after,
            } => {
                let change = self.tables.change(&table, before, after)?;
                let counters = &self.inbound.agent_counters;
                counters.undefined.add(u64::from(change.is_none()));
                change.map(|change| Record::Change {
                    transaction,
                    change,
                })
            }
        })
    }

    /// An origin queue id is too long for a position, so commits are numbered as they come.
    fn next_commit(&mut self, committed_at: i64) -> Commit {
        let previous = self.last_commit;
        self.last_commit = Position::new(previous.generation, previous.commit + 1);
        Commit {
            origin: self.primary.identity,
            mark: Mark {
                position: self.last_commit,
                proof: committed_at,
            },
            previous,
            began_at: committed_at,
            committed_at,
        }
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.inbound.has_source.store(false, SeqCst);
    }
}

/// It is stored with the open transactions, so it must come out the same in every release.
fn number_of(transaction_id: &[u8]) -> u64 {
    let digest = Sha1::digest(transaction_id);
    digest[..8]
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn read_time(text: &str) -> Result<i64> {
    let time = clock::parse_local(text).ok_or_else(|| {
        Error::new(Code::BadValue, format!("'{text}' is not a time."))
            .with_hint("Write it as '2026-03-17 12:34:56.500' or 'Mar 17 2026 12:34:56:500PM'.")
    })?;
    Ok(time.as_microsecond())
}
