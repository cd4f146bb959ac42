//! The DSI thread: reads the outbound queue and decides which transactions commit together.
//!
//! A group takes what is already waiting and never waits for more, so groups grow with the
//! backlog and cost no latency without one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::catalog::parameters::{DSI_MAX_XACTS_IN_GROUP, DSI_XACT_GROUP_SIZE};
use crate::change::{Change, Commit, Mark, Record};
use crate::error::{Code, Error, Result};
use crate::pipeline::Outbound;
use crate::pipeline::stage::{Handover, Run};
use crate::queue::{Cursor, Reader, Tail};

const BATCH_BYTES_MAX: usize = 256 * 1024;
/// How often an idle replicate is checked for having been put back from an older copy.
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub enum Step {
    Begin(Commit),
    Change(Change),
    /// The queue is needed from the cursor on, once the replicate has this transaction durably.
    Commit(Cursor),
    EndGroup,
    /// Every transaction up to these commits has been sent, so the replicate must have them all.
    Check {
        question: u64,
        commits: BTreeMap<u64, Mark>,
    },
}

#[derive(Default)]
struct Group {
    transactions: u64,
    bytes: u64,
}

struct Scheduler<'a> {
    outbound: &'a Outbound,
    handover: &'a Handover<Vec<Step>>,
    steps: Vec<Step>,
    batch_bytes: usize,
    group: Group,
}

/// The first `ungrouped` transactions each get a group of their own.
pub fn schedule(
    run: &Run<'_>,
    id: u64,
    outbound: &Outbound,
    mut reader: Reader,
    mut ungrouped: u64,
    handover: &Handover<Vec<Step>>,
) -> Result<()> {
    let (queue, counters) = (&outbound.spool.queue, &outbound.scheduler_counters);
    let catalog = &run.pipeline.catalog;
    let mut scheduler = Scheduler {
        outbound,
        handover,
        steps: Vec::new(),
        batch_bytes: 0,
        group: Group::default(),
    };

    let mut contents = catalog.contents();
    let mut check: Option<(u64, Tail)> = Some((run.question(), queue.published()));
    let mut last_check = (0, Instant::now());
    let mut is_in_transaction = false;
    loop {
        handover.check()?;
        if !is_in_transaction {
            let question = run.question();
            let is_due = question > last_check.0 || last_check.1.elapsed() >= IDLE_CHECK_INTERVAL;
            if check.is_none() && (is_due || !catalog.is_current(&contents)) {
                check = Some((question, queue.published()));
            }
            if !catalog.is_current(&contents) {
                contents = catalog.contents();
            }
            if let Some((question, tail)) =
                check.take_if(|(_, tail)| reader.after_last() >= tail.end)
            {
                last_check = (question, Instant::now());
                scheduler.end_group(Some(Step::Check {
                    question,
                    commits: tail.commits,
                }))?;
                continue;
            }
        }

        match reader.next()? {
            None => {
                scheduler.end_group(None)?;
                if check.is_none() {
                    run.sleep(IDLE_CHECK_INTERVAL);
                }
                continue;
            }
            Some(Record::BeginSorted(commit)) => {
                is_in_transaction = true;
                counters.transactions_read.increment();
                scheduler.steps.push(Step::Begin(commit));
            }
            // The reader began inside a transaction that the replicate already has.
            Some(_) if !is_in_transaction => continue,
            Some(Record::Change { change, .. }) => scheduler.push_change(change)?,
            Some(Record::Commit { .. }) => {
                is_in_transaction = false;
                scheduler.steps.push(Step::Commit(reader.after_last()));
                scheduler.group.transactions += 1;
                let is_full = scheduler.group.transactions
                    >= contents.number(&DSI_MAX_XACTS_IN_GROUP, id)
                    || scheduler.group.bytes >= contents.number(&DSI_XACT_GROUP_SIZE, id);
                if is_full || ungrouped > 0 {
                    ungrouped = ungrouped.saturating_sub(1);
                    scheduler.end_group(None)?;
                }
            }
            Some(_) => {
                return Err(Error::new(
                    Code::Internal,
                    "An outbound queue holds an inbound record.",
                ));
            }
        }
        counters.commands_read.increment();
    }
}

impl Scheduler<'_> {
    fn push_change(&mut self, change: Change) -> Result<()> {
        self.group.bytes += (change.before.as_bytes().len() + change.after.as_bytes().len()) as u64;
        self.batch_bytes += change.size_bytes();
        self.steps.push(Step::Change(change));
        if self.batch_bytes >= BATCH_BYTES_MAX {
            self.send()
        } else {
            Ok(())
        }
    }

    fn end_group(&mut self, then: Option<Step>) -> Result<()> {
        if std::mem::take(&mut self.group).transactions > 0 {
            self.outbound.scheduler_counters.groups_formed.increment();
            self.steps.push(Step::EndGroup);
        }
        self.steps.extend(then);
        if self.steps.is_empty() {
            Ok(())
        } else {
            self.send()
        }
    }

    fn send(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.handover.send(std::mem::take(&mut self.steps))
    }
}
