//! What threads write to. Writing takes no lock, and does nothing while sampling is off.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::status::{INTRUSIVE, MUST_SAMPLE};

/// How much is being counted. Each level includes those below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Essential,
    Ordinary,
    Intrusive,
}

impl Level {
    /// The level from which a counter with this status counts.
    pub fn needed_by(status: u32) -> Level {
        if status & MUST_SAMPLE != 0 {
            Level::Essential
        } else if status & INTRUSIVE != 0 {
            Level::Intrusive
        } else {
            Level::Ordinary
        }
    }
}

/// The level in force, shared by all the meters of an engine.
pub struct Sampling(AtomicU8);

impl Sampling {
    pub fn new(level: Level) -> Self {
        Sampling(AtomicU8::new(level as u8))
    }

    pub fn set(&self, level: Level) {
        self.0.store(level as u8, Relaxed);
    }

    pub fn reaches(&self, level: Level) -> bool {
        self.0.load(Relaxed) >= level as u8
    }
}

/// Open while any of a meter's counters is to count.
struct Gate {
    sampling: Arc<Sampling>,
    needed: Level,
}

impl Gate {
    fn new(sampling: &Arc<Sampling>, statuses: &[u32]) -> Self {
        let levels = statuses.iter().map(|&status| Level::needed_by(status));
        Gate {
            sampling: Arc::clone(sampling),
            needed: levels.min().unwrap_or(Level::Ordinary),
        }
    }

    fn is_open(&self) -> bool {
        self.sampling.reaches(self.needed)
    }
}

/// What `admin stats` calls an observer, a monitor and a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Events,
    Gauge,
    Amount,
}

/// A meter's totals since it was made, and its peak since the reading before.
pub type Reading = Observations;

/// A run of observations. A thread that makes one for each row gathers them here first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Observations {
    pub count: u64,
    pub total: u64,
    pub last: u64,
    pub peak: u64,
}

impl Observations {
    pub fn observe(&mut self, value: u64) {
        self.count += 1;
        self.total += value;
        self.last = value;
        self.peak = self.peak.max(value);
    }
}

/// Counts things that happen.
pub struct Events {
    gate: Gate,
    count: AtomicU64,
}

impl Events {
    pub(super) fn new(sampling: &Arc<Sampling>, statuses: &[u32]) -> Self {
        Events {
            gate: Gate::new(sampling, statuses),
            count: AtomicU64::new(0),
        }
    }

    pub fn add(&self, count: u64) {
        if count > 0 && self.gate.is_open() {
            self.count.fetch_add(count, Relaxed);
        }
    }

    pub fn increment(&self) {
        self.add(1);
    }

    /// The count since the engine started, whatever was reset.
    pub fn get(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub(super) fn take_reading(&self) -> Reading {
        let count = self.get();
        Reading {
            count,
            total: count,
            ..Reading::default()
        }
    }
}

/// Takes values whose sum means something: bytes, commands, or times in nanoseconds.
pub struct Amount {
    gate: Gate,
    count: AtomicU64,
    total: AtomicU64,
    last: AtomicU64,
    peak: AtomicU64,
}

/// Takes the readings of a level, such as the bytes in a cache. Their sum means nothing.
pub type Gauge = Amount;

impl Amount {
    pub(super) fn new(sampling: &Arc<Sampling>, statuses: &[u32]) -> Self {
        Amount {
            gate: Gate::new(sampling, statuses),
            count: AtomicU64::new(0),
            total: AtomicU64::new(0),
            last: AtomicU64::new(0),
            peak: AtomicU64::new(0),
        }
    }

    pub fn observe(&self, value: u64) {
        let mut observations = Observations::default();
        observations.observe(value);
        self.merge(observations);
    }

    pub fn merge(&self, observations: Observations) {
        if observations.count > 0 && self.gate.is_open() {
            self.last.store(observations.last, Relaxed);
            self.peak.fetch_max(observations.peak, Relaxed);
            self.total.fetch_add(observations.total, Relaxed);
            self.count.fetch_add(observations.count, Relaxed);
        }
    }

    pub fn observe_time(&self, time: Duration) {
        self.observe(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
    }

    /// Reads the clock only if the time will be counted.
    pub fn start(&self) -> Stopwatch {
        Stopwatch(self.gate.is_open().then(Instant::now))
    }

    pub fn stop(&self, stopwatch: Stopwatch) {
        if let Some(started) = stopwatch.0 {
            self.observe_time(started.elapsed());
        }
    }

    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let stopwatch = self.start();
        let outcome = work();
        self.stop(stopwatch);
        outcome
    }

    /// The sum since the engine started, whatever was reset.
    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn last(&self) -> u64 {
        self.last.load(Relaxed)
    }

    pub(super) fn take_reading(&self) -> Reading {
        Reading {
            count: self.count.load(Relaxed),
            total: self.total(),
            last: self.last(),
            peak: self.peak.swap(0, Relaxed),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Stopwatch(Option<Instant>);
