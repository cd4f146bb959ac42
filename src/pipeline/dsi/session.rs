//! A connection to a replicate, on which each group of transactions is one transaction.
//!
//! A copy joins the group too. Its snapshot is ahead of the primary's other tables, so that group
//! stays open until they have caught up, and readers never see half of a transaction.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::executor::Executor;
use super::ledger::Ledger;
use super::scheduler::Step;
use super::{catch_up, materialize};
use crate::catalog::{Contents, Feed};
use crate::change::{Change, Commit, Mark, Operation, Position};
use crate::db::{Applied, Progress, Replicate};
use crate::error::{Code, Error, Result};
use crate::pipeline::Outbound;
use crate::queue::Cursor;

/// What the open transaction at the replicate holds. It is counted only once it has committed.
#[derive(Default)]
struct Group {
    is_open: bool,
    /// Those that were read, duplicates included, and those that were applied.
    transactions_read: u64,
    transactions: u64,
    /// The last commit from each origin.
    commits: BTreeMap<u64, Commit>,
    /// The position that the replicate has stored for each origin that has moved on since.
    stored: BTreeMap<u64, Position>,
    inserts: u64,
    updates: u64,
    deletes: u64,
    already_held: u64,
    echoes: u64,
    unsubscribed: u64,
    resume: Option<Cursor>,
    copies: Vec<Arc<Feed>>,
    rows_copied: u64,
    /// Where each origin must have got to before the copies may be seen.
    must_reach: BTreeMap<u64, Position>,
}

pub struct Session<'a> {
    executor: &'a Executor<'a>,
    replicate: Box<dyn Replicate>,
    ledger: Ledger,
    group: Group,
    /// `None` while a duplicate goes by.
    transaction: Option<Commit>,
    /// Places in the queue that may be released once the replicate has these commits durably.
    unreleased: VecDeque<(Cursor, Vec<Commit>)>,
}

impl<'a> Session<'a> {
    /// `refresh` must come next.
    pub fn open(executor: &'a Executor<'a>, contents: Arc<Contents>) -> Result<Self> {
        let connection = &contents.connections[&executor.id];
        Ok(Session {
            executor,
            replicate: connection
                .url
                .open_replicate(connection.owner(), executor.run.patience())?,
            ledger: Ledger::new(contents, executor.id, Progress::default()),
            group: Group::default(),
            transaction: None,
            unreleased: VecDeque::new(),
        })
    }

    pub fn is_current(&self) -> bool {
        self.executor
            .run
            .pipeline
            .catalog
            .is_current(&self.ledger.contents)
    }

    /// The transactions of a group with a copy in it stand or fall together.
    pub fn separable_transactions(&self) -> u64 {
        if self.group.copies.is_empty() {
            self.group.transactions_read
        } else {
            0
        }
    }

    /// Between two transactions: reads the catalog and the replicate anew, and makes the copies
    /// that tables are waiting for.
    pub fn refresh(&mut self) -> Result<()> {
        let executor = self.executor;
        self.end_group()?;
        self.store_positions()?;
        loop {
            let contents = executor.run.pipeline.catalog.contents();
            let held = self.replicate.progress()?;
            let waiting = contents
                .feeds_to(executor.id)
                .filter(|feed| feed.is_waiting_for_copy());
            self.group.copies = waiting.cloned().collect();

            // A copy may be in the open group, or have committed just before a crash.
            let is_missing = |feed: &&Arc<Feed>| {
                held.copies
                    .get(&feed.id)
                    .is_none_or(|copy| copy.number != feed.copy_number)
            };
            let missing: Vec<Arc<Feed>> = self
                .group
                .copies
                .iter()
                .filter(is_missing)
                .cloned()
                .collect();
            if missing.is_empty() {
                self.ledger = Ledger::new(contents, executor.id, held);
                self.ledger.check_copies()?;
                return self.end_group();
            }
            self.begin_group()?;
            self.group.rows_copied += materialize::load(
                executor,
                &contents,
                self.replicate.as_mut(),
                &held,
                &missing,
            )?;
            self.group
                .must_reach
                .extend(catch_up::targets(executor, &contents, &missing)?);
        }
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Begin(commit) => self.begin(commit),
            Step::Change(change) => self.apply(&change),
            Step::Commit(resume) => {
                self.finish_transaction(resume);
                Ok(())
            }
            Step::EndGroup => self.end_group(),
            Step::Check { question, commits } => self.check(question, &commits),
        }
    }

    /// Says whether the group is new.
    fn begin_group(&mut self) -> Result<bool> {
        if self.group.is_open {
            return Ok(false);
        }
        self.executor.wait_for_lock(|| self.replicate.begin())?;
        self.group.is_open = true;
        Ok(true)
    }

    fn begin(&mut self, commit: Commit) -> Result<()> {
        let counters = &self.executor.outbound.scheduler_counters;
        self.group.transactions_read += 1;
        if commit.mark.position <= self.ledger.applied(commit.origin) {
            counters.duplicates.increment();
            return Ok(());
        }
        self.ledger.check_has(commit.origin, commit.previous)?;
        if self.begin_group()? {
            // It may have been restored while we did not hold its lock.
            self.check_unchanged()?;
        }
        if self.group.transactions == 0 {
            counters.groups_begun.increment();
        }
        self.transaction = Some(commit);
        Ok(())
    }

    fn apply(&mut self, change: &Change) -> Result<()> {
        let Some(commit) = self.transaction else {
            return Ok(());
        };
        let group = &mut self.group;
        let Some(copied_at) = self.ledger.copied_at(change.table.feed) else {
            group.unsubscribed += 1;
            return Ok(());
        };
        if change.position(commit.mark.position)
            <= copied_at.max(self.ledger.applied(commit.origin))
        {
            group.already_held += 1;
            return Ok(());
        }
        match (
            self.replicate.apply(change, commit.origin),
            change.operation,
        ) {
            (Ok(Applied::Echo), _) => group.echoes += 1,
            (Ok(Applied::Done), Operation::Insert) => group.inserts += 1,
            (Ok(Applied::Done), Operation::Update) => group.updates += 1,
            (Ok(Applied::Done), Operation::Delete) => group.deletes += 1,
            (Err(cause), _) => return Err(self.ledger.refusal(change, &commit, cause)),
        }
        Ok(())
    }

    fn finish_transaction(&mut self, resume: Cursor) {
        self.group.resume = Some(resume);
        if let Some(commit) = self.transaction.take() {
            let before = self
                .ledger
                .progress
                .commits
                .insert(commit.origin, commit.mark.position);
            self.group
                .stored
                .entry(commit.origin)
                .or_insert(before.unwrap_or_default());
            self.group.commits.insert(commit.origin, commit);
            self.group.transactions += 1;
        }
    }

    fn store_positions(&mut self) -> Result<()> {
        for (origin, stored) in std::mem::take(&mut self.group.stored) {
            self.replicate.advance(
                stored,
                &self.group.commits[&origin],
                &self.ledger.origin_name(origin),
            )?;
        }
        Ok(())
    }

    fn is_catching_up(&self) -> bool {
        self.group
            .must_reach
            .iter()
            .any(|(&origin, &position)| !self.ledger.has(origin, position))
    }

    /// Commits the group, unless it must first catch up with a copy.
    pub fn end_group(&mut self) -> Result<()> {
        if self.is_catching_up() {
            return Ok(());
        }
        let (executor, outbound) = (self.executor, self.executor.outbound);
        if self.group.is_open {
            self.store_positions()?;
            executor.wait_for_lock(|| self.replicate.commit())?;
            executor.run.note_success();
        }
        let group = std::mem::take(&mut self.group);
        group.count(outbound);
        materialize::declare_live(executor, &group.copies, group.rows_copied)?;

        let commits: Vec<Commit> = group.commits.into_values().collect();
        if let Some(latest) = commits.iter().max_by_key(|commit| commit.committed_at) {
            *outbound.last_applied.lock() = Some(*latest);
        }
        self.unreleased
            .extend(group.resume.map(|resume| (resume, commits)));
        while let Some((resume, commits)) = self.unreleased.front()
            && commits
                .iter()
                .all(|commit| self.replicate.durable(commit.origin) >= commit.mark.position)
        {
            outbound.spool.queue.release(*resume);
            self.unreleased.pop_front();
        }
        Ok(())
    }

    fn check(&mut self, question: u64, commits: &BTreeMap<u64, Mark>) -> Result<()> {
        for (&origin, mark) in commits {
            self.ledger.check_has(origin, mark.position)?;
        }
        self.end_group()?;
        if self.is_catching_up() {
            // The question is asked again when the copies have gone live.
            return Ok(());
        }
        if self.replicate.may_have_changed()? || self.executor.run.is_open(question) {
            self.check_unchanged()?;
        }
        self.executor.confirm(question);
        Ok(())
    }

    fn check_unchanged(&mut self) -> Result<()> {
        if self.replicate.progress()? != self.ledger.progress {
            return Err(Error::new(
                Code::Moved,
                "The replicate's position was changed by another process.",
            ));
        }
        Ok(())
    }
}

impl Group {
    fn count(&self, outbound: &Outbound) {
        outbound
            .scheduler_counters
            .groups_committed
            .add(u64::from(self.transactions > 0));
        outbound
            .scheduler_counters
            .transactions_committed
            .add(self.transactions);
        let counters = &outbound.executor_counters;
        counters
            .changes_applied
            .add(self.inserts + self.updates + self.deletes);
        counters.inserts.add(self.inserts);
        counters.updates.add(self.updates);
        counters.deletes.add(self.deletes);
        counters.already_held.add(self.already_held);
        counters.echoes.add(self.echoes);
        counters.unsubscribed.add(self.unsubscribed);
        counters.rows_copied.add(self.rows_copied);
    }
}
