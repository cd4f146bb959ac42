//! The DSI EXEC thread: takes the scheduler's steps, and keeps a session open at the replicate for
//! as long as anything is subscribed there.

use std::sync::mpsc::Receiver;

use super::scheduler::Step;
use super::session::Session;
use crate::error::{Code, Result};
use crate::pipeline::Outbound;
use crate::pipeline::stage::{Activity, Run};

pub struct Executor<'a> {
    pub run: &'a Run<'a>,
    pub id: u64,
    pub outbound: &'a Outbound,
}

impl<'a> Executor<'a> {
    /// On an error, `failed_group` is how many transactions could be tried again one by one.
    pub fn execute(&self, batches: &Receiver<Vec<Step>>, failed_group: &mut u64) -> Result<()> {
        let mut session = None;
        let outcome = self.execute_steps(batches, &mut session);
        *failed_group = session.map_or(0, |session| session.separable_transactions());
        outcome
    }

    fn execute_steps(
        &'a self,
        batches: &Receiver<Vec<Step>>,
        session: &mut Option<Session<'a>>,
    ) -> Result<()> {
        self.follow_catalog(session)?;
        loop {
            self.outbound.executor.set(Activity::Idle);
            let Ok(steps) = batches.recv() else {
                return Ok(());
            };
            self.outbound.executor.set(Activity::Active);
            for step in steps {
                self.run.stop.check()?;
                if matches!(step, Step::Begin(_) | Step::Check { .. }) {
                    self.follow_catalog(session)?;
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
