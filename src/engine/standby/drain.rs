//! Waits for the threads of a switch to pass on all that they have.

use std::time::{Duration, Instant};

use crate::cancel::Cancel;
use crate::catalog::parameters::DSI_TIMER;
use crate::catalog::{Connection, Role};
use crate::clock;
use crate::error::{Code, Error, Result};
use crate::pipeline::Pipeline;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub struct Drain<'a> {
    pipeline: &'a Pipeline,
    stop: &'a Cancel,
    deadline: Option<Instant>,
}

impl<'a> Drain<'a> {
    /// With a limit, it fails as busy once that much time has passed.
    pub fn new(pipeline: &'a Pipeline, stop: &'a Cancel, limit: Option<Duration>) -> Self {
        Drain {
            pipeline,
            stop,
            deadline: limit.map(|limit| Instant::now() + limit),
        }
    }

    /// Returns once `to` has applied all that was committed at `from` before the call.
    pub fn path(&self, from: &Connection, to: &Connection) -> Result<()> {
        self.thread(from, Role::Agent)?;
        self.thread(from, Role::Distributor)?;
        self.thread(to, Role::Dsi)
    }

    /// Fails with the cause if the thread is suspended or in trouble.
    pub fn thread(&self, connection: &Connection, role: Role) -> Result<()> {
        let mut asked = None;
        loop {
            self.stop.check()?;
            if let Some(current) = self
                .pipeline
                .catalog
                .contents()
                .connections
                .get(&connection.id)
            {
                current.check_running(role)?;
            }
            if let Some(stage) = self.pipeline.stage(connection.id, role)
                && stage.has_passed_on(&mut asked)?
            {
                return Ok(());
            }
            if role == Role::Dsi {
                self.check_not_delaying(connection)?;
            }
            if self.deadline.is_some_and(|it| Instant::now() > it) {
                let (thread, name) = (role.thread_name(), &connection.name);
                let text = format!("The {thread} for {name} still has work to do.");
                return Err(Error::new(Code::Busy, text));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Stops capture, and has all that it took written durably to the outbound queues, so that no
    /// restart distributes any of it again. For whoever has the lock on reconfiguring.
    pub fn cut(&self, primary: &Connection) -> Result<()> {
        self.pipeline.pause(primary.id, Role::Agent);
        if let Some(inbound) = self.pipeline.inbound(primary.id) {
            inbound.spool.queue.checkpoint()?;
        }
        self.thread(primary, Role::Distributor)?;
        self.pipeline.pause(primary.id, Role::Distributor);

        let contents = self.pipeline.catalog.contents();
        for subscription in contents.subscriptions_from(primary.id) {
            if let Some(outbound) = self.pipeline.outbound(subscription.replicate) {
                outbound.spool.queue.checkpoint()?;
            }
        }
        Ok(())
    }

    fn check_not_delaying(&self, replicate: &Connection) -> Result<()> {
        let outbound = self.pipeline.outbound(replicate.id);
        let Some(due) = outbound.and_then(|outbound| *outbound.held_until.lock()) else {
            return Ok(());
        };
        let catalog = &self.pipeline.catalog;
        if catalog.duration(&DSI_TIMER, replicate.id)?.is_zero() {
            // The delay has just been lifted.
            return Ok(());
        }
        let (name, due) = (&replicate.name, clock::local_text(due));
        let text = format!("dsi_timer holds changes back from {name} until {due}.");
        Err(Error::new(Code::Halted, text).with_hint(format!(
            "To apply them now, run: alter connection to {name} set dsi_timer to '00:00'"
        )))
    }
}
