//! The DSI EXEC thread: takes the scheduler's steps, and keeps a session open at the replicate for
//! as long as anything is subscribed there.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use super::scheduler::Step;
use super::session::Session;
use crate::error::{Code, Result};
use crate::pipeline::Outbound;
use crate::pipeline::handover::Parcel;
use crate::pipeline::stage::{Activity, Run};
use crate::queue::Cursor;

pub struct Executor<'a> {
    pub run: &'a Run<'a>,
    pub id: u64,
    pub outbound: &'a Outbound,
}

impl<'a> Executor<'a> {
    /// On an error, `failed_group` is how many transactions could be tried again one by one.
    pub fn execute(
        &self,
        batches: &Receiver<Parcel<Vec<Step>>>,
        failed_group: &mut u64,
    ) -> Result<()> {
        let mut session = None;
        let outcome = self.execute_steps(batches, &mut session);
        *failed_group = session.map_or(0, |session| session.separable_transactions());
        outcome
    }

    fn execute_steps(
        &'a self,
        batches: &Receiver<Parcel<Vec<Step>>>,
        session: &mut Option<Session<'a>>,
    ) -> Result<()> {
        self.follow_catalog(session)?;
        loop {
            self.outbound.executor.set(Activity::Idle);
            let Ok(parcel) = batches.recv() else {
                return Ok(());
            };
            self.outbound.executor.set(Activity::Active);
            for step in parcel.contents {
                self.run.stop.check()?;
                self.count(&step);
                if matches!(step, Step::Begin(_) | Step::Check { .. }) {
                    self.follow_catalog(session)?;
                }
                match (session.as_mut(), step) {
                    (Some(session), step) => session.take(step)?,
                    (None, Step::Change(_)) => {
                        self.outbound.executor_counters.unsubscribed.increment()
                    }
                    (None, Step::Commit(resume)) => self.release(resume, 1),
                    (None, Step::Check { question, .. }) => self.confirm(question),
                    (None, _) => {}
                }
            }
        }
    }

    /// A database that is no replicate is left alone altogether.
    fn follow_catalog(&'a self, session: &mut Option<Session<'a>>) -> Result<()> {
        if session.as_ref().is_some_and(Session::is_current) {
            return Ok(());
        }
        let contents = self.run.pipeline.catalog.contents();
        if contents.feeds_to(self.id).next().is_none() {
            return session
                .take()
                .map_or(Ok(()), |mut session| session.end_group());
        }
        match session {
            Some(session) => session.refresh(),
            None => session.insert(Session::open(self, contents)?).refresh(),
        }
    }

    fn count(&self, step: &Step) {
        let counters = &self.outbound.executor_counters;
        match step {
            Step::Begin(_) => counters.begins.increment(),
            Step::Commit(_) => {
                counters.commits.increment();
                self.outbound.sorter_counters.note_read(1);
            }
            Step::Change(_) | Step::EndGroup | Step::Check { .. } => {}
        }
    }

    /// Lets the queue reclaim the transactions before `resume`.
    pub fn release(&self, resume: Cursor, transactions: u64) {
        self.outbound.spool.queue.release(resume);
        self.outbound.sorter_counters.note_released(transactions);
    }

    pub fn is_tracing(&self) -> bool {
        self.run.pipeline.traces_sql.load(Relaxed)
    }

    /// Logs a statement that is about to go to the replicate, if that is being traced.
    pub fn trace(&self, sql: &str) {
        let pipeline = self.run.pipeline;
        if self.is_tracing()
            && let Some(connection) = pipeline.catalog.contents().connections.get(&self.id)
        {
            let text = format!("Command sent to '{}': {sql}", connection.name);
            pipeline.log.trace(self.outbound.executor.spid(), &text);
        }
    }

    pub fn confirm(&self, question: u64) {
        self.run.note_success();
        self.run.answer(question);
    }

    /// Repeats a begin or a commit for as long as another program's lock is in its way.
    pub fn wait_for_lock(&self, mut action: impl FnMut() -> Result<()>) -> Result<()> {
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
