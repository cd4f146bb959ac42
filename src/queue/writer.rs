//! Appends records to a queue. One writer has the queue at a time.
//!
//! Readers see nothing until it is published, and what a writer leaves unpublished is dropped.

use std::time::Duration;

use bytes::Bytes;
use parking_lot::MutexGuard;

use super::segment::{BLOCK_BYTES, BLOCK_HEADER_BYTES, Block, SEGMENT_BYTES};
use super::{Direction, Queue, Tail};
use crate::cancel::Cancel;
use crate::change::{Entry, Mark, Record, TableMap};
use crate::error::{Code, Error, Result};

/// No segment is begun with less than this free, so that reclaiming always has room to work.
const RESERVE_BYTES: u64 = 16 * 1024 * 1024;
const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

/// What the writer has beyond the published point.
#[derive(Default)]
pub(super) struct Draft {
    written: Tail,
    /// The block being filled, behind room for its header.
    frame: Vec<u8>,
    commands: u64,
    /// The descriptions in the open segment, by number.
    tables: TableMap<u64>,
    segment_is_open: bool,
    /// Whether there is anything here, or in the files, that was never published.
    unpublished: bool,
}

impl Draft {
    pub fn abandon(&mut self) {
        self.unpublished = true;
    }
}

pub struct Writer<'a> {
    queue: &'a Queue,
    draft: MutexGuard<'a, Draft>,
    stop: &'a Cancel,
}

impl Queue {
    /// Waits for the queue. A wait for it, or for room on the disk, ends when `stop` is requested.
    pub fn writer<'a>(&'a self, stop: &'a Cancel) -> Result<Writer<'a>> {
        let mut draft = loop {
            match self.writing.try_lock_for(RECHECK_INTERVAL) {
                Some(draft) => break draft,
                None => stop.check()?,
            }
        };
        let state = self.state.lock();
        state.check_usable()?;
        let published = state.published.clone();
        drop(state);

        if draft.unpublished {
            self.files.cut_back(published.end)?;
            self.state.lock().forget_cache();
            *draft = Draft::default();
        }
        draft.written = published;
        Ok(Writer {
            queue: self,
            draft,
            stop,
        })
    }
}

impl Writer<'_> {
    pub fn last_commit(&self, origin: u64) -> Option<Mark> {
        self.draft.written.commits.get(&origin).copied()
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.draft.unpublished = true;
        if self.draft.frame.len() >= BLOCK_BYTES {
            self.queue.counters.blocks_full.increment();
            self.write_block(false)?;
        }
        let draft = &mut *self.draft;
        if draft.frame.is_empty() {
            draft.frame.resize(BLOCK_HEADER_BYTES, 0);
        }

        let mut table_number = 0;
        match record {
            Record::Change { change, .. } => {
                let next_number = draft.tables.len() as u64;
                let describe = || {
                    Entry::encode_description(&change.table, &mut draft.frame).map(|()| next_number)
                };
                let number = draft.tables.get_or_try_insert(&change.table, describe);
                table_number =
                    *number.map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
            }
            Record::Commit { commit, .. } => {
                draft.written.commits.insert(commit.origin, commit.mark);
            }
            _ => {}
        }
        record.encode(table_number, &mut draft.frame);
        draft.commands += 1;
        Ok(())
    }

    /// Makes all that was appended part of the queue, and returns where the queue now ends.
    pub fn publish(&mut self) -> Result<super::Cursor> {
        if self.draft.frame.is_empty() {
            return Ok(self.draft.written.end);
        }
        self.write_block(true)?;
        self.draft.unpublished = false;

        let queue = self.queue;
        let mut state = queue.state.lock();
        let was_durable = state.published.end == state.durable.end;
        state.published = self.draft.written.clone();
        queue.count_active_segments(&state);
        drop(state);

        if queue.direction == Direction::Outbound {
            queue.reader_bell.ring();
        }
        if was_durable || queue.direction == Direction::Inbound {
            queue.sync_bell.ring();
        }
        Ok(self.draft.written.end)
    }

    fn write_block(&mut self, whole: bool) -> Result<()> {
        let queue = self.queue;
        let after = self.draft.written.end;
        let mut at = after;
        if !self.draft.segment_is_open {
            self.wait_for_room()?;
            at = queue.files.begin_segment(after)?;
            queue.counters.segments_allocated.increment();
        }

        let draft = &mut *self.draft;
        let mut frame = std::mem::take(&mut draft.frame);
        let end = queue.files.write_block(at, whole, &mut frame)?;
        draft.written.end = end;
        draft.segment_is_open = end.offset < SEGMENT_BYTES;
        if !draft.segment_is_open {
            draft.tables.clear();
        }

        queue
            .counters
            .commands_written
            .add(std::mem::take(&mut draft.commands));
        queue.counters.blocks_written.increment();
        queue.counters.bytes_written.add(frame.len() as u64);
        frame.shrink_to_fit();
        let payload = Bytes::from(frame).slice(BLOCK_HEADER_BYTES..);
        queue.state.lock().remember(Block {
            after,
            end,
            whole,
            payload,
        });
        Ok(())
    }

    fn wait_for_room(&self) -> Result<()> {
        let files = &self.queue.files;
        loop {
            let free = files.disk.free_bytes(&files.directory);
            let free = free.map_err(|cause| Error::io("measure", &files.directory, cause))?;
            let full = free < RESERVE_BYTES + self.draft.frame.len() as u64;
            let waiting = full && !self.stop.is_requested();
            if std::mem::replace(&mut self.queue.state.lock().full, waiting) != waiting {
                self.queue.sync_bell.ring();
            }
            if !full {
                return Ok(());
            }
            self.stop.check()?;
            std::thread::sleep(RECHECK_INTERVAL);
        }
    }
}
