//! What one counter has gained in one period, and the value that it shows for that.

use std::time::Duration;

use super::meter::Observations;
use super::status::{NO_RESET, RATE};
use super::{Counter, Kind};

/// A rate's last and highest values are taken over windows at least this long.
const RATE_WINDOW_MIN: Duration = Duration::from_millis(900);

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub observations: u64,
    /// These three are in the meter's unit, which for a time is the nanosecond.
    pub total: u128,
    pub last: u64,
    pub maximum: u64,
    /// How much of the period the counter was counting for.
    sampled: Duration,
    closed_window: Window,
    open_window: Window,
    highest_rate: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Window {
    total: u64,
    length: Duration,
}

impl Tally {
    /// `gain` holds what the meter has gained in the `elapsed` time since it was last read.
    pub(super) fn add(&mut self, counter: &Counter, gain: Observations, elapsed: Duration) {
        self.observations += gain.count;
        self.total += u128::from(gain.total);
        self.sampled += elapsed;
        // A level that no reset clears stands in every period, whether or not it moved.
        if gain.count > 0 || counter.has(NO_RESET) {
            self.last = gain.last;
        }
        self.maximum = self.maximum.max(gain.peak).max(self.last);

        self.open_window.total += gain.total;
        self.open_window.length += elapsed;
        if self.open_window.length >= RATE_WINDOW_MIN {
            let window = std::mem::take(&mut self.open_window);
            let rate = per_second(window.total as f64, window.length);
            self.highest_rate = self.highest_rate.max(rate);
            self.closed_window = window;
        }
    }

    pub fn average(&self) -> f64 {
        self.total as f64 / self.observations.max(1) as f64
    }

    /// The total for each second that was sampled.
    pub fn rate(&self) -> f64 {
        per_second(self.total as f64, self.sampled)
    }

    /// What the counter shows: a time in hundredths of a second, or a rate per second.
    pub fn value(&self, counter: &Counter) -> f64 {
        if counter.has(RATE) {
            return rounded(self.rate_value(counter.kind));
        }
        counter.in_unit(match counter.kind {
            Kind::Total => self.total as f64,
            Kind::Last => self.last as f64,
            Kind::Maximum => self.maximum as f64,
            Kind::Average => self.average(),
        })
    }

    fn rate_value(&self, kind: Kind) -> f64 {
        let (closed, open) = (self.closed_window, self.open_window);
        let latest = per_second(
            (closed.total + open.total) as f64,
            closed.length + open.length,
        );
        match kind {
            Kind::Last => latest,
            Kind::Maximum => self.highest_rate.max(latest).max(self.rate()),
            Kind::Total | Kind::Average => self.rate(),
        }
    }
}

/// Keeps every digit before the point, and at least four in all.
pub fn rounded(value: f64) -> f64 {
    if value <= 0.0 {
        return 0.0;
    }
    let decimals = (3 - value.log10().floor() as i32).max(0);
    let scale = 10_f64.powi(decimals);
    (value * scale).round() / scale
}

fn per_second(total: f64, length: Duration) -> f64 {
    if length.is_zero() {
        0.0
    } else {
        total / length.as_secs_f64()
    }
}
