//! A connection to a replicate, on which each group of transactions is one transaction.
//!
//! A copy joins the group too. Its snapshot is ahead of the primary's other tables, so that group
//! stays open until they have caught up, and readers never see half of a transaction.
//! A delayed replicate cannot wait that long: there a copy is ahead until the delay has passed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::batch::Batch;
use super::executor::Executor;
use super::group::Group;
use super::ledger::Ledger;
use super::scheduler::Step;
use super::{catch_up, delay, forks, materialize};
use crate::catalog::parameters::DSI_TIMER;
use crate::catalog::{Contents, Feed};
use crate::change::{Change, Commit, Mark};
use crate::counters::Events;
use crate::db::{Progress, Replicate, Trace};
use crate::error::{Code, Error, Result};
use crate::pipeline::breaks;
use crate::queue::Cursor;

/// A place in the queue that may be released once the replicate has these commits durably.
struct Unreleased {
    resume: Cursor,
    transactions: u64,
    commits: Vec<Commit>,
}

pub struct Session<'a> {
    executor: &'a Executor<'a>,
    replicate: Box<dyn Replicate>,
    ledger: Ledger,
    group: Group,
    /// `None` while a duplicate goes by.
    transaction: Option<Commit>,
    batch: Batch,
    unreleased: VecDeque<Unreleased>,
}

impl<'a> Session<'a> {
    /// `refresh` must come next.
    pub fn open(executor: &'a Executor<'a>, contents: Arc<Contents>) -> Result<Self> {
        let connection = &contents.connections[&executor.id];
        let open = |patience| connection.url.open_replicate(connection.owner(), patience);
        Ok(Session {
            executor,
            replicate: executor.run.connect(open)?,
            ledger: Ledger::new(contents, executor.id, Progress::default()),
            group: Group::default(),
            transaction: None,
            batch: Batch::default(),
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
        if !self.delay()?.is_zero() {
            self.group.must_reach.clear();
        }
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
                self.batch
                    .tune(&executor.run.pipeline.catalog, executor.id)?;
                self.ledger = Ledger::new(contents, executor.id, held);
                self.ledger.check_copies()?;
                forks::check_not_ahead(executor.run.pipeline, &self.ledger)?;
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
            if self.delay()?.is_zero() {
                let targets = catch_up::targets(executor, &contents, &missing)?;
                self.group.must_reach.extend(targets);
            }
        }
    }

    /// `next` is the transaction that comes now, or `None` if nothing is waiting.
    fn stop_at_breaks(&mut self, next: Option<&Commit>) -> Result<()> {
        if !self.ledger.has_breaks_ahead {
            return Ok(());
        }
        let (catalog, id) = (&self.executor.run.pipeline.catalog, self.executor.id);
        breaks::act_on_those_reached(catalog, &self.ledger.contents, id, next)?;
        if self.is_current() {
            return Ok(());
        }
        self.refresh()
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Begin(commit) => self.begin(commit),
            Step::Change(change) => self.add_to_batch(change),
            Step::Commit(resume) => self.finish_transaction(resume),
            Step::EndGroup => self.end_group(),
            Step::Check { question, commits } => self.check(question, &commits),
        }
    }

    fn delay(&self) -> Result<Duration> {
        let catalog = &self.executor.run.pipeline.catalog;
        catalog.duration(&DSI_TIMER, self.executor.id)
    }

    /// Says whether the group is new.
    fn begin_group(&mut self) -> Result<bool> {
        if self.group.is_open {
            return Ok(false);
        }
        self.executor.trace("begin");
        self.executor.wait_for_lock(|| self.replicate.begin())?;
        self.group.begun = self.executor.outbound.scheduler_counters.group_time.start();
        self.group.is_open = true;
        Ok(true)
    }

    fn begin(&mut self, commit: Commit) -> Result<()> {
        self.stop_at_breaks(Some(&commit))?;
        forks::check_same_history(&self.ledger, &commit)?;
        let counters = &self.executor.outbound.scheduler_counters;
        self.group.transactions_read += 1;
        if commit.mark.position <= self.ledger.applied(commit.origin) {
            counters.duplicates.increment();
            return Ok(());
        }
        self.ledger.check_has(commit.origin, commit.previous)?;
        if self.begin_group()? {
            // It may have been restored while we did not hold its lock.
            let check_time = &self.executor.outbound.executor_counters.begin_check_time;
            check_time.time(|| self.check_unchanged())?;
        }
        if self.group.transactions == 0 {
            counters.groups_begun.increment();
        }
        self.transaction = Some(commit);
        Ok(())
    }

    fn add_to_batch(&mut self, change: Change) -> Result<()> {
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

        let counters = &self.executor.outbound.executor_counters;
        if let Some(reason) = self.batch.must_go_before(&change, counters) {
            self.send_batch(&commit, reason)?;
        }
        self.batch.push(change, counters);
        Ok(())
    }

    /// `reason` counts the batches that are sent for the same.
    fn send_batch(&mut self, commit: &Commit, reason: &Events) -> Result<()> {
        let executor = self.executor;
        let counters = &executor.outbound.executor_counters;
        let trace: Trace<'_> = &|sql| executor.trace(sql);
        let trace = executor.is_tracing().then_some(trace);

        reason.increment();
        let replicate = self.replicate.as_mut();
        match self.batch.send(replicate, commit.origin, trace, counters) {
            Ok(()) => self.batch.account(&mut self.group.work, counters),
            Err((cause, Some(change))) => return Err(self.ledger.refusal(change, commit, cause)),
            Err((cause, None)) => return Err(cause),
        }
        Ok(())
    }

    fn finish_transaction(&mut self, resume: Cursor) -> Result<()> {
        self.group.resume = Some(resume);
        if let Some(commit) = self.transaction.take() {
            if !self.batch.is_empty() {
                let counters = &self.executor.outbound.executor_counters;
                self.send_batch(&commit, &counters.sent_for_commit)?;
            }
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
        Ok(())
    }

    fn store_positions(&mut self) -> Result<()> {
        for (origin, stored) in std::mem::take(&mut self.group.stored) {
            let (commit, name) = (
                &self.group.commits[&origin],
                self.ledger.origin_name(origin),
            );
            let check_time = &self.executor.outbound.executor_counters.commit_check_time;
            check_time.time(|| self.replicate.advance(stored, commit, &name))?;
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
            self.check_due()?;
            self.store_positions()?;
            executor.trace("commit");
            let commit_time = &outbound.executor_counters.commit_time;
            commit_time.time(|| executor.wait_for_lock(|| self.replicate.commit()))?;
            executor.run.note_success();
        }
        let group = std::mem::take(&mut self.group);
        group.count(outbound);
        materialize::declare_live(executor, &group.copies, group.rows_copied)?;

        if let Some(latest) = group.latest_commit() {
            *outbound.last_applied.lock() = Some(latest);
        }
        self.unreleased
            .extend(group.resume.map(|resume| Unreleased {
                resume,
                transactions: group.transactions_read,
                commits: group.commits.into_values().collect(),
            }));
        let is_durable =
            |commit: &Commit| self.replicate.durable(commit.origin) >= commit.mark.position;
        while let Some(oldest) = self.unreleased.front()
            && oldest.commits.iter().all(is_durable)
        {
            executor.release(oldest.resume, oldest.transactions);
            self.unreleased.pop_front();
        }
        Ok(())
    }

    /// The scheduler passed the group on under the delay of that time, which may have been raised.
    fn check_due(&self) -> Result<()> {
        if let Some(latest) = self.group.latest_commit()
            && delay::time_left(latest.committed_at, self.delay()?).is_some()
        {
            let text = "dsi_timer was raised, so the open transaction is rolled back to wait.";
            return Err(Error::new(Code::Moved, text));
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
        // A check that names no commit comes while the next transaction is held back.
        if !commits.is_empty()
            || self
                .executor
                .outbound
                .spool
                .queue
                .published()
                .commits
                .is_empty()
        {
            self.stop_at_breaks(None)?;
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
