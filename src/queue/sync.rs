//! The work of a queue's SQM thread: forcing blocks to disk, and reclaiming what was read.

use super::Queue;
use super::high_water::HighWater;
use super::segment::SEGMENT_BYTES;
use crate::error::Result;

impl Queue {
    /// Makes everything published so far durable, with one sync however many writes it took.
    pub fn sync(&self) -> Result<()> {
        let _alone = self.syncing.lock();
        let state = self.state.lock();
        state.check_usable()?;
        let (from, target) = (state.durable.end, state.published.clone());
        drop(state);
        if target.end == from {
            return Ok(());
        }

        if let Err(error) = self.files.sync_between(from, target.end) {
            self.take_back_unsynced();
            return Err(error);
        }
        self.counters.syncs.increment();
        self.state.lock().durable = target;
        self.reader_bell.ring();
        Ok(())
    }

    /// Whether `checkpoint` has anything to do.
    pub fn needs_checkpoint(&self) -> bool {
        let state = self.state.lock();
        state.published.end != state.saved.tail.end || state.released != state.saved.released
    }

    /// Syncs, raises the high-water mark, and deletes the segments that are no longer needed.
    pub fn checkpoint(&self) -> Result<()> {
        self.sync()?;
        let _alone = self.syncing.lock();
        let state = self.state.lock();
        let mark = HighWater {
            tail: state.durable.clone(),
            released: state.released.min(state.durable.end),
        };
        let unchanged = mark == state.saved;
        drop(state);
        if !unchanged {
            mark.save(&self.files)?;
            self.state.lock().saved = mark;
        }
        self.reclaim()
    }

    /// Fails if unsynced blocks were dropped since `rewinds` was read. The writer must then send
    /// again whatever was not acknowledged.
    pub fn check_not_rewound(&self, rewinds: u64) -> Result<()> {
        if self.rewinds() == rewinds {
            Ok(())
        } else {
            Err(super::reader::rewound())
        }
    }

    pub fn rewinds(&self) -> u64 {
        self.state.lock().rewinds
    }

    fn reclaim(&self) -> Result<()> {
        loop {
            let mut state = self.state.lock();
            let segment = state.first_segment;
            let released = state.saved.released.min(state.released);
            let read_to_its_close = released.segment == segment && released.offset >= SEGMENT_BYTES;
            if released.segment <= segment && !read_to_its_close {
                return Ok(());
            }
            state.first_segment += 1;
            self.count_active_segments(&state);
            drop(state);

            self.files.remove(segment)?;
            self.counters.segments_deallocated.increment();
        }
    }

    /// After a failed sync the system may have thrown the blocks away, and a second sync would
    /// not say so. They are dropped, and the stage before writes them again.
    fn take_back_unsynced(&self) {
        let mut draft = self.writing.lock();
        draft.abandon();
        let mut state = self.state.lock();
        state.published = state.durable.clone();
        state.released = state.released.min(state.durable.end);
        state.rewinds += 1;
        self.reader_bell.ring();
    }
}
