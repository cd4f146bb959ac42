//! Looks through a queue as it stands, without moving its reader or adding to its counters.

use std::fmt;
use std::sync::Arc;

use super::{Cursor, Pin, Queue, Reader, Tail};
use crate::change::Record;
use crate::error::Result;

/// Where a record is. Blocks count from 1, and rows from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalId {
    pub segment: u64,
    pub block: u32,
    pub row: u32,
}

/// All that was in the files at one moment. None of it is reclaimed while this lives.
pub struct View {
    queue: Arc<Queue>,
    _pin: Pin,
    start: Cursor,
    pub oldest_segment: u64,
    /// The first that has not been wholly delivered.
    pub active_segment: u64,
    pub first_undelivered: LocalId,
    pub first_unread: LocalId,
    pub tail: Tail,
}

pub struct Scan<'a> {
    view: &'a View,
    reader: Reader,
    from: LocalId,
    last: LocalId,
}

impl LocalId {
    pub fn start_of(segment: u64, block: u32) -> Self {
        LocalId {
            segment,
            block,
            row: 0,
        }
    }

    /// Whatever comes after this record is at or after that.
    pub fn successor(self) -> Self {
        LocalId {
            row: self.row + 1,
            ..self
        }
    }

    fn following(cursor: Cursor) -> Self {
        LocalId::start_of(cursor.segment, cursor.blocks + 1)
    }
}

impl fmt::Display for LocalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.segment, self.block, self.row)
    }
}

impl Queue {
    pub fn view(self: &Arc<Self>) -> Result<View> {
        let mut state = self.state.lock();
        state.check_usable()?;
        let oldest = Cursor::start_of(state.first_segment);
        // The release may lie in a segment that has no file. If that is damage, a scan is to meet it.
        let start = oldest.min(state.released);
        let first_undelivered = LocalId::following(state.released);
        Ok(View {
            queue: Arc::clone(self),
            start,
            oldest_segment: oldest.segment,
            active_segment: oldest.segment.max(state.released.segment),
            first_undelivered,
            first_unread: LocalId::following(state.next_read).max(first_undelivered),
            tail: state.readable(self.direction).clone(),
            _pin: self.pin_from(&mut state, oldest),
        })
    }
}

impl View {
    /// It may begin inside a transaction.
    pub fn scan_from(&self, from: LocalId) -> Scan<'_> {
        let cursor = Cursor::start_of(from.segment).max(self.start);
        Scan {
            view: self,
            reader: self.queue.uncounted_reader_at(cursor),
            from,
            last: LocalId::default(),
        }
    }
}

impl Scan<'_> {
    pub fn next(&mut self) -> Result<Option<(LocalId, Record)>> {
        let end = self.view.tail.end;
        while self.reader.after_last() < end
            && let Some(record) = self.reader.next()?
        {
            let block = self.reader.end_of_block();
            if block > end {
                break;
            }
            let first_row = LocalId::start_of(block.segment, block.blocks);
            self.last = first_row.max(self.last.successor());
            if self.last >= self.from {
                return Ok(Some((self.last, record)));
            }
        }
        Ok(None)
    }

    /// Goes on from `from`, which may lie behind.
    pub fn seek(&mut self, from: LocalId) {
        if from <= self.last || from.segment > self.last.segment + 1 {
            *self = self.view.scan_from(from);
        }
        self.from = from;
    }
}
