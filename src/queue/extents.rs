//! The age and the length of a queue's segments, for its counters.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Cursor;

#[derive(Default)]
pub struct Extents {
    segments: BTreeMap<u64, Extent>,
    last_allocated: Option<Instant>,
}

struct Extent {
    since: Instant,
    /// Known once the segment after it has been begun.
    bytes: u64,
}

impl Extents {
    pub fn note_found(&mut self, segment: u64, bytes: u64) {
        let since = Instant::now();
        self.segments.insert(segment, Extent { since, bytes });
    }

    /// Notes the segment that follows `end`, and returns the time since the one before was made.
    pub fn note_allocated(&mut self, end: Cursor) -> Option<Duration> {
        if let Some(closed) = self.segments.get_mut(&end.segment) {
            closed.bytes = end.offset;
        }
        self.note_found(end.segment + 1, 0);
        let before = self.last_allocated.replace(Instant::now());
        before.map(|before| before.elapsed())
    }

    /// Returns how long the segment lived.
    pub fn note_removed(&mut self, segment: u64) -> Option<Duration> {
        let removed = self.segments.remove(&segment);
        removed.map(|extent| extent.since.elapsed())
    }

    pub fn bytes_between(&self, from: Cursor, to: Cursor) -> u64 {
        if from.segment >= to.segment {
            return if from < to {
                to.offset - from.offset
            } else {
                0
            };
        }
        let rest_of = |(&segment, extent): (&u64, &Extent)| {
            let skipped = if segment == from.segment {
                from.offset
            } else {
                0
            };
            extent.bytes.saturating_sub(skipped)
        };
        let closed = self.segments.range(from.segment..to.segment);
        closed.map(rest_of).sum::<u64>() + to.offset
    }
}
