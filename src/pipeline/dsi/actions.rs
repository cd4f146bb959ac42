//! What follows when the replicate has refused a transaction that stood alone.

use std::time::{Duration, Instant};

use super::skipping::Backlog;
use crate::catalog::Refused;
use crate::catalog::exceptions::Reason;
use crate::catalog::parameters::COMMAND_RETRY;
use crate::change::Commit;
use crate::error::{Code, Error, Result};
use crate::pipeline::stage::Run;
use crate::rcl::Action;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub struct Actions<'a> {
    run: &'a Run<'a>,
    id: u64,
    /// The transaction that was last refused, and how often it has been tried again.
    retried: Option<(Commit, u64)>,
}

impl<'a> Actions<'a> {
    pub fn new(run: &'a Run<'a>, id: u64) -> Self {
        Actions {
            run,
            id,
            retried: None,
        }
    }

    /// Returns if the DSI is to read the queue again, and otherwise fails with the refusal.
    pub fn take(&mut self, commit: Commit, error: Error) -> Result<()> {
        let catalog = &self.run.pipeline.catalog;
        self.remember(&commit, &error)?;
        let contents = catalog.contents();
        let has_been_skipped = contents.treatment(self.id).skip_of(&commit).is_some();
        let retries = self
            .retried
            .filter(|(last, _)| *last == commit)
            .map_or(0, |(_, count)| count);
        let may_retry = retries < catalog.number(&COMMAND_RETRY, self.id)?;

        match contents.action_for(self.id, &error) {
            Action::RetryLog | Action::RetryStop if may_retry => {
                self.retried = Some((commit, retries + 1));
                self.wait_to_retry(&error)
            }
            Action::RetryForever => Err(error.renumbered(Code::ApplyRetried)),
            Action::Log | Action::RetryLog if !has_been_skipped => self.log_and_skip(error),
            _ => Err(error),
        }
    }

    /// The transaction was rolled back, so whatever was logged as passed over in it is not.
    fn remember(&self, commit: &Commit, error: &Error) -> Result<()> {
        let catalog = &self.run.pipeline.catalog;
        let (origin, position) = (commit.origin, commit.mark.position);
        if let Some(replicate) = catalog.contents().connections.get(&self.id) {
            catalog.withdraw_exceptions(replicate, origin, position)?;
        }
        catalog.change(|draft| {
            let refused = Refused {
                origin,
                position,
                error: error.clone(),
            };
            draft.edit_treatment(self.id, |treatment| treatment.refused = Some(refused));
            Ok(())
        })
    }

    fn wait_to_retry(&self, error: &Error) -> Result<()> {
        self.run
            .pipeline
            .log
            .warning(&format!("{} It is tried again.", error.text));
        let began = Instant::now();
        while let Some(left) = RETRY_INTERVAL.checked_sub(began.elapsed()) {
            self.run.stop.check()?;
            self.run.sleep(left);
        }
        Ok(())
    }

    fn log_and_skip(&self, error: Error) -> Result<()> {
        let pipeline = self.run.pipeline;
        let mut backlog = Backlog::open(pipeline, self.id, self.run.patience())?;
        if backlog.refused.is_none() {
            return Err(error);
        }
        let transactions = backlog.log(1, Reason::Error)?;
        let [pending] = transactions.as_slice() else {
            return Err(error);
        };
        if backlog.is_mended {
            return backlog.withdraw(&transactions).and(Err(error));
        }
        if let Some(id) = pending.exception {
            pipeline.log.warning(&format!(
                "{} Its transaction is in the exceptions log: rs_helpexception {id}, v",
                error.text
            ));
        }
        for finding in backlog.skip(&transactions, Reason::Error)? {
            pipeline.log.warning(&finding);
        }
        Ok(())
    }
}
