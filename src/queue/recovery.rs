//! Finds the end of a queue after a crash: the last whole block above the high-water mark.

use std::sync::Arc;

use super::high_water::HighWater;
use super::segment::Block;
use super::{Queue, Tail};
use crate::error::{Code, Result};

impl Queue {
    pub(super) fn recover(self: &Arc<Self>) -> Result<()> {
        let saved = HighWater::load(&self.files)?;
        let tail = self.find_tail(&saved.tail)?;
        self.files.cut_back(tail.end)?;
        // What a killed process wrote may still be in the system's cache only.
        self.files.sync_between(saved.tail.end, tail.end)?;

        let segments = self.files.segments()?;
        let mut state = self.state.lock();
        for &segment in &segments {
            state
                .extents
                .note_found(segment, self.files.length(segment)?);
        }
        state.first_segment = segments.first().copied().unwrap_or(tail.end.segment + 1);
        state.released = saved.released;
        state.saved = saved;
        state.durable = tail.clone();
        state.published = tail;
        self.count_active_segments(&state);
        Ok(())
    }

    fn find_tail(&self, acknowledged: &Tail) -> Result<Tail> {
        let mut whole = acknowledged.clone();
        match self.scan(&mut whole) {
            Err(error) if !error.is(Code::QueueDamaged) => Err(error),
            _ => Ok(whole),
        }
    }

    /// Moves `whole` forward until the blocks end, which they always do with an error.
    fn scan(&self, whole: &mut Tail) -> Result<()> {
        let mut scanned = whole.clone();
        let mut decoder = super::reader::Decoder::default();
        loop {
            let block = self.next_unacknowledged(&scanned)?;
            scanned.end = block.end;
            let is_whole = block.whole;
            decoder.load(self, block)?;
            while let Some(record) = decoder.next(self)? {
                scanned.note(&record);
            }
            if is_whole {
                *whole = scanned.clone();
            }
        }
    }

    fn next_unacknowledged(&self, scanned: &Tail) -> Result<Block> {
        let end = scanned.end;
        let at = match self.files.closed_length(end.segment) {
            Ok(length) if length == end.offset => super::Cursor::start_of(end.segment + 1),
            Err(error) if !error.is(Code::QueueDamaged) => return Err(error),
            _ => end,
        };
        self.files.read_block(at, self.files.length(at.segment)?)
    }
}
