//! The thread of each switch that is under way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::switcher::Switcher;
use crate::cancel::Cancel;
use crate::engine::{Engine, daemon};
use crate::error::Result;
use crate::pipeline::next_spid;

/// By the id of the pair. A thread that has ended stays here until the next takes its place.
#[derive(Default)]
pub struct Switchers(Mutex<BTreeMap<u64, Running>>);

struct Running {
    spid: u64,
    stop: Cancel,
    thread: JoinHandle<()>,
}

impl Running {
    fn end(self) {
        self.stop.request();
        // A panic in it was caught, and stored as the switch's failure.
        self.thread.join().ok();
    }
}

impl Switchers {
    /// Carries on with the switches that the engine's last run left unfinished.
    pub fn resume(&self, engine: &Engine) -> Result<()> {
        let contents = engine.pipeline.catalog.contents();
        let mut unfinished = contents.pairs.values().filter(|it| it.switchover.is_some());
        unfinished.try_for_each(|pair| self.start(engine, pair.id, || Ok(())))
    }

    /// `order` stores the switch in the catalog. No other thread of the pair's runs meanwhile.
    pub(super) fn start(
        &self,
        engine: &Engine,
        pair: u64,
        order: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut running = self.0.lock();
        engine.check_running()?;
        running.remove(&pair).into_iter().for_each(Running::end);
        order()?;

        let stop = Cancel::default();
        let switcher = Switcher::new(Arc::clone(&engine.pipeline), pair, stop.clone());
        let thread = daemon::spawn("SWITCH", move || switcher.run())?;
        let spid = next_spid();
        running.insert(pair, Running { spid, stop, thread });
        Ok(())
    }

    /// Ends the pair's thread, if `withdraw` succeeds in taking its switch out of the catalog.
    pub(super) fn abort(&self, pair: u64, withdraw: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut running = self.0.lock();
        withdraw()?;
        running.remove(&pair).into_iter().for_each(Running::end);
        Ok(())
    }

    pub(super) fn spid(&self, pair: u64) -> Option<u64> {
        self.0.lock().get(&pair).map(|running| running.spid)
    }

    /// The engine must be stopping. The switches stay in the catalog.
    pub fn stop(&self) {
        let running = std::mem::take(&mut *self.0.lock());
        running.into_values().for_each(Running::end);
    }
}
