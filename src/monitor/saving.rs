//! Saves samples in the RSSD, and runs the series that `admin stats ... save` asks for.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Selection;
use crate::catalog::SERVER;
use crate::catalog::history::{Detail, Run};
use crate::catalog::parameters::STATS_RETENTION;
use crate::clock;
use crate::counters::{Period, Report, status};
use crate::error::Result;
use crate::pipeline::Pipeline;

/// A shorter last interval, cut off by a shutdown, is not worth a sample.
pub const PARTIAL_SAMPLE_MIN: Duration = Duration::from_secs(1);

const USER: &str = "sa";

/// Leaves out the counters that are zero or internal.
pub fn save(pipeline: &Pipeline, report: &Report, selection: &Selection, user: &str) -> Result<()> {
    let mut details = Vec::new();
    for &module in &selection.modules {
        let counters = selection.counters(module);
        for sample in selection.samples(report, module) {
            for &counter in &counters {
                let tally = sample.tally(counter);
                if tally.value(counter) > 0.0 && !counter.has(status::INTERNAL) {
                    let label = &sample.label;
                    details.push(Detail {
                        label,
                        counter,
                        tally,
                    });
                }
            }
        }
    }
    let run = Run {
        ended: report.ended,
        length: report.length,
        user,
        details,
    };
    let catalog = &pipeline.catalog;
    catalog.store_sample(&run, catalog.number(&STATS_RETENTION, SERVER)?)
}

/// A period cut into intervals. What is left over joins the last.
#[derive(Clone, Copy)]
pub struct Intervals {
    pub interval: Duration,
    pub period: Duration,
}

impl Intervals {
    pub fn count(self) -> u64 {
        let whole = self.period.as_millis() / self.interval.as_millis().max(1);
        u64::try_from(whole).unwrap_or(u64::MAX).max(1)
    }

    /// How long after the start the interval with this number, from 1, ends.
    pub fn end_of(self, number: u64) -> Duration {
        if number >= self.count() {
            return self.period;
        }
        let number = u32::try_from(number).unwrap_or(u32::MAX);
        self.interval.saturating_mul(number)
    }
}

pub struct SaveRun {
    pub began: Timestamp,
    pub intervals: Intervals,
    pub saved: u64,
    pub was_cancelled: bool,
    selection: Selection,
    began_at: Instant,
    /// `None` once the run is over.
    period: Option<Period>,
}

impl SaveRun {
    pub fn start(pipeline: &Pipeline, selection: Selection, intervals: Intervals) -> Self {
        SaveRun {
            began: clock::now(),
            intervals,
            saved: 0,
            was_cancelled: false,
            selection,
            period: Some(pipeline.counters.begin_sampled_period()),
            began_at: Instant::now(),
        }
    }

    /// Saves the counters as they stand, with no run.
    pub fn save_now(pipeline: &Pipeline, selection: &Selection) -> Result<()> {
        save(pipeline, &pipeline.counters.since_reset(), selection, USER)
    }

    /// `None` once the run is over.
    pub fn time_left(&self) -> Option<Duration> {
        let left = self
            .intervals
            .period
            .saturating_sub(self.began_at.elapsed());
        self.period.as_ref().map(|_| left)
    }

    pub fn cancel(&mut self) {
        self.was_cancelled = true;
        self.period = None;
    }

    /// Returns the time until the next sample, if there is to be one.
    pub(super) fn save_if_due(&mut self, pipeline: &Pipeline) -> Result<Option<Duration>> {
        if self.until_next_sample().is_zero() {
            self.save_sample(pipeline)?;
        }
        if self.saved >= self.intervals.count() {
            self.period = None;
        }
        Ok(self.period.as_ref().map(|_| self.until_next_sample()))
    }

    pub(super) fn finish_early(&mut self, pipeline: &Pipeline) -> Result<()> {
        let last_end = self.intervals.end_of(self.saved);
        if self.began_at.elapsed().saturating_sub(last_end) >= PARTIAL_SAMPLE_MIN {
            self.save_sample(pipeline)?;
        }
        self.period = None;
        Ok(())
    }

    fn until_next_sample(&self) -> Duration {
        let end = self.intervals.end_of(self.saved + 1);
        end.saturating_sub(self.began_at.elapsed())
    }

    fn save_sample(&mut self, pipeline: &Pipeline) -> Result<()> {
        if let Some(period) = &self.period {
            period.hand_over(|report| save(pipeline, report, &self.selection, USER))?;
            self.saved += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_over_joins_the_last_interval() {
        let ends = |interval, period| {
            let intervals = Intervals {
                interval: Duration::from_secs(interval),
                period: Duration::from_secs(period),
            };
            let numbers = 1..=intervals.count();
            Vec::from_iter(numbers.map(|number| intervals.end_of(number).as_secs()))
        };
        assert_eq!(ends(20, 130), [20, 40, 60, 80, 100, 130]);
        assert_eq!(ends(60, 60), [60]);
        assert_eq!(ends(90, 60), [60]);
    }
}
