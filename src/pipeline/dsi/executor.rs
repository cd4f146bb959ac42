//! The DSI EXEC thread: applies each group as one transaction at the replicate.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Receiver;

use super::ledger::Ledger;
use super::materialize;
use super::scheduler::Step;
use crate::catalog::Role;
use crate::change::{Change, Commit, Mark, Operation, Position};
use crate::db::{Applied, Progress, Replicate};
use crate::error::{Code, Error, Result};
use crate::pipeline::Outbound;
use crate::pipeline::stage::{Activity, Run};
use crate::queue::Cursor;

pub struct Executor<'a> {
    pub run: &'a Run<'a>,
    pub id: u64,
    pub outbound: &'a Outbound,
}

/// What the open transaction at the replicate holds. It is counted only once it has committed.
#[derive(Default)]
struct Group {
    is_open: bool,
    /// Those that were read, duplicates included, and those that were applied.
    transactions_read: u64,
    transactions: u64,
    /// For each origin, its position before the group and its last commit in it.
    advances: BTreeMap<u64, (Position, Commit)>,
    inserts: u64,
    updates: u64,
    deletes: u64,
    already_held: u64,
    echoes: u64,
    unsubscribed: u64,
    resume: Option<Cursor>,
}

/// A connection to the replicate, and where it stands.
struct Session<'a> {
    executor: &'a Executor<'a>,
    replicate: Box<dyn Replicate>,
    ledger: Ledger,
    group: Group,
    /// `None` while a duplicate goes by.
    transaction: Option<Commit>,
    /// Places in the queue that may be released once the replicate has these commits durably.
    unreleased: VecDeque<(Cursor, Vec<Commit>)>,
}

impl<'a> Executor<'a> {
    /// On an error, `failed_group` is how many transactions the group had begun.
    pub fn execute(&self, batches: &Receiver<Vec<Step>>, failed_group: &mut u64) -> Result<()> {
        let mut session = None;
        let outcome = self.execute_steps(batches, &mut session);
        *failed_group = session.map_or(0, |session| session.group.transactions_read);
        outcome
    }

    fn execute_steps(
        &'a self,
        batches: &Receiver<Vec<Step>>,
        session: &mut Option<Session<'a>>,
    ) -> Result<()> {
        self.connect_if_subscribed(session)?;
        loop {
            self.outbound.executor.set(Activity::Idle);
            let Ok(steps) = batches.recv() else {
                return Ok(());
            };
            self.outbound.executor.set(Activity::Active);
            for step in steps {
                self.run.stop.check()?;
                if matches!(step, Step::Begin(_) | Step::Check { .. }) {
                    self.connect_if_subscribed(session)?;
                }
                match (session.as_mut(), step) {
                    (Some(session), step) => session.take(step)?,
                    (None, Step::Change(_)) => {
                        self.outbound.executor_counters.unsubscribed.increment()
                    }
                    (None, Step::Commit(resume)) => self.outbound.spool.queue.release(resume),
                    (None, Step::Check { question, .. }) => self.confirm(question),
                    (None, _) => {}
                }
            }
        }
    }

    /// Catches up with the catalog. A database that is no replicate is left alone altogether.
    fn connect_if_subscribed(&'a self, session: &mut Option<Session<'a>>) -> Result<()> {
        let catalog = &self.run.pipeline.catalog;
        if session
            .as_ref()
            .is_some_and(|session| catalog.is_current(&session.ledger.contents))
        {
            return Ok(());
        }
        let mut unreleased = VecDeque::new();
        let mut replicate = None;
        if let Some(session) = session.as_mut() {
            session.commit()?;
        }
        if let Some(session) = session.take() {
            (replicate, unreleased) = (Some(session.replicate), session.unreleased);
        }

        loop {
            let contents = catalog.contents();
            if contents.feeds_to(self.id).next().is_none() {
                return Ok(());
            }
            let connection = &contents.connections[&self.id];
            let mut connected = match replicate.take() {
                Some(replicate) => replicate,
                None => connection
                    .url
                    .open_replicate(connection.owner(), self.run.patience())?,
            };
            let progress = connected.progress()?;
            if contents
                .feeds_to(self.id)
                .any(|feed| feed.is_waiting_for_copy())
            {
                materialize::make_copies(self, &contents, connected.as_mut(), &progress)?;
                replicate = Some(connected);
                continue;
            }
            let ledger = Ledger::new(contents, self.id, progress)?;
            let group = Group::default();
            *session = Some(Session {
                executor: self,
                replicate: connected,
                ledger,
                group,
                transaction: None,
                unreleased,
            });
            return Ok(());
        }
    }

    fn confirm(&self, question: u64) {
        self.run.note_success();
        self.run.answer(question);
    }

    /// Repeats a begin or a commit for as long as another program's lock is in its way.
    pub(super) fn wait_for_lock(&self, mut action: impl FnMut() -> Result<()>) -> Result<()> {
        let mut has_waited = false;
        loop {
            match action() {
                Err(error) if error.is(Code::Busy) => self.run.stop.check()?,
                outcome => {
                    if has_waited {
                        self.outbound.executor.set(Activity::Active);
                    }
                    return outcome;
                }
            }
            if !std::mem::replace(&mut has_waited, true) {
                self.outbound.scheduler_counters.lock_waits.increment();
                self.outbound.executor.set(Activity::Locked);
            }
        }
    }
}

impl Session<'_> {
    fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Begin(commit) => self.begin(commit),
            Step::Change(change) => self.apply(&change),
            Step::Commit(resume) => {
                self.group.resume = Some(resume);
                if let Some(commit) = self.transaction.take() {
                    let before = self
                        .ledger
                        .progress
                        .commits
                        .insert(commit.origin, commit.mark.position);
                    self.group
                        .advances
                        .entry(commit.origin)
                        .or_insert((before.unwrap_or_default(), commit))
                        .1 = commit;
                    self.group.transactions += 1;
                }
                Ok(())
            }
            Step::EndGroup => self.commit(),
            Step::Check { question, commits } => self.check(question, &commits),
        }
    }

    fn begin(&mut self, commit: Commit) -> Result<()> {
        let executor = self.executor;
        self.group.transactions_read += 1;
        if commit.mark.position <= self.ledger.applied(commit.origin) {
            executor.outbound.scheduler_counters.duplicates.increment();
            return Ok(());
        }
        self.ledger.check_has(commit.origin, commit.previous)?;
        if !std::mem::replace(&mut self.group.is_open, true) {
            executor.wait_for_lock(|| self.replicate.begin())?;
            // It may have been restored while we did not hold its lock.
            self.check_unchanged()?;
            executor
                .outbound
                .scheduler_counters
                .groups_begun
                .increment();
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
            (Err(cause), _) => return Err(self.refusal(change, &commit, cause)),
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let outbound = self.executor.outbound;
        if self.group.is_open {
            for (from, to) in self.group.advances.values() {
                self.replicate
                    .advance(*from, to, &self.origin_name(to.origin))?;
            }
            self.executor.wait_for_lock(|| self.replicate.commit())?;
            self.executor.run.note_success();
        }
        let group = std::mem::take(&mut self.group);
        group.count(outbound);

        let commits: Vec<Commit> = group
            .advances
            .into_values()
            .map(|(_, commit)| commit)
            .collect();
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
        self.commit()?;
        if self.replicate.may_have_changed()? || self.executor.run.is_open(question) {
            self.check_unchanged()?;
        }
        for (&origin, mark) in commits {
            self.ledger.check_has(origin, mark.position)?;
        }
        self.executor.confirm(question);
        Ok(())
    }

    fn check_unchanged(&mut self) -> Result<()> {
        let stored: Progress = self.replicate.progress()?;
        if stored != self.ledger.progress {
            return Err(Error::new(
                Code::Moved,
                "The replicate's position was changed by another process.",
            ));
        }
        Ok(())
    }

    fn origin_name(&self, origin: u64) -> String {
        let mut connections = self.ledger.contents.connections.values();
        let connection = connections.find(|connection| connection.identity == origin);
        connection.map_or("a dropped connection".to_owned(), |connection| {
            connection.name.to_string()
        })
    }

    /// Names the table, the row and the cause. Trouble that may pass is left as it is.
    fn refusal(&self, change: &Change, commit: &Commit, cause: Error) -> Error {
        let code = match cause {
            _ if cause.is(Code::RowCountMismatch) => Code::RowCountMismatch,
            _ if cause.is(Code::Database) => Code::ApplyFailed,
            _ => return cause,
        };
        let contents = &self.ledger.contents;
        let (table, replicate) = (&change.table, &contents.connections[&self.executor.id].name);
        let image = if change.operation == Operation::Insert {
            &change.after
        } else {
            &change.before
        };
        let row = table.describe_row(&image.to_cells(table.columns.len()));

        let operation = change.operation.name();
        let text = format!(
            "The {operation} of row ({row}) in table '{}' failed at {replicate}. {}",
            table.name, cause.text
        );
        let detail = format!(
            "The connection is suspended at transaction {} from {}. Nothing is lost.",
            commit.mark.position,
            self.origin_name(commit.origin)
        );
        let mut hint = format!(
            "Mend the replicate, then run: {}",
            Role::Dsi.resume_command(replicate)
        );
        if let Some(feed) = table.feed.and_then(|feed| contents.feeds.get(&feed)) {
            hint.push_str(&format!(
                "\nOr replace the table's rows with the primary's: {}",
                contents.resync_command(feed, true)
            ));
        }
        Error::new(code, text).with_detail(detail).with_hint(hint)
    }
}

impl Group {
    fn count(&self, outbound: &Outbound) {
        outbound
            .scheduler_counters
            .groups_committed
            .add(u64::from(self.is_open));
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
    }
}
