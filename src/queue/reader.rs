//! Reads a queue's records in order, from memory while it keeps up and from the files otherwise.

use std::sync::Arc;

use bytes::Bytes;

use super::segment::{self, Block};
use super::{Cursor, Queue};
use crate::change::{Entry, Record, Table};
use crate::error::{Code, Error, Result};

pub struct Reader {
    queue: Arc<Queue>,
    decoder: Decoder,
    /// Just before and just after the block being read.
    block_after: Cursor,
    block_end: Cursor,
    /// A closed segment and its length, to save asking for each block.
    closed: Option<(u64, u64)>,
    rewinds: u64,
}

impl Queue {
    /// A reader of everything that has not been released.
    pub fn reader(self: &Arc<Self>) -> Reader {
        let released = self.state.lock().released;
        self.reader_at(released)
    }

    /// A reader of everything that is still in the files, released or not.
    pub fn reader_of_all(self: &Arc<Self>) -> Reader {
        let mut state = self.state.lock();
        let oldest = Cursor::start_of(state.first_segment).min(state.released);
        // Taking the release back keeps those segments from being reclaimed under the reader.
        state.released = oldest;
        drop(state);
        self.reader_at(oldest)
    }

    /// Reads all that has not been released, to learn whether any of it is lost.
    pub fn is_damaged(self: &Arc<Self>) -> bool {
        let end = self.published().end;
        let mut reader = self.reader();
        loop {
            match reader.read() {
                Ok(Some(_)) if reader.block_end <= end => {}
                Ok(_) => return false,
                Err(error) => return error.is(Code::QueueDamaged),
            }
        }
    }

    pub fn reader_at(self: &Arc<Self>, cursor: Cursor) -> Reader {
        let mut state = self.state.lock();
        state.readers += 1;
        Reader {
            queue: Arc::clone(self),
            decoder: Decoder::default(),
            block_after: cursor,
            block_end: cursor,
            closed: None,
            rewinds: state.rewinds,
        }
    }
}

impl Reader {
    /// The next record, or `None` while there is no more.
    pub fn next(&mut self) -> Result<Option<Record>> {
        let record = self.read()?;
        if record.is_some() {
            self.queue.reader_counters.commands_read.increment();
        }
        Ok(record)
    }

    /// Where a reader must start to see the last record again.
    pub fn before_last(&self) -> Cursor {
        self.block_after
    }

    /// Where a reader must start to miss nothing that follows the last record.
    pub fn after_last(&self) -> Cursor {
        if self.decoder.is_spent() {
            self.block_end
        } else {
            self.block_after
        }
    }

    fn read(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(record) = self.decoder.next(&self.queue)? {
                return Ok(Some(record));
            }
            let Some(block) = self.next_block()? else {
                return Ok(None);
            };
            self.queue.reader_counters.blocks_read.increment();
            self.block_after = self.block_end;
            self.block_end = block.end;
            self.decoder.load(&self.queue, block)?;
        }
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        let cursor = self.block_end;
        let mut state = self.queue.state.lock();
        state.check_usable()?;
        if state.rewinds != self.rewinds {
            return Err(rewound());
        }
        state.next_read = cursor;
        let limit = state.readable(self.queue.direction).end;
        if cursor >= limit {
            return Ok(None);
        }
        if let Some(block) = state.cached_after(cursor) {
            self.queue.reader_counters.blocks_cached.increment();
            return Ok(Some(block));
        }
        drop(state);

        let mut at = cursor;
        while at.offset >= self.segment_length(at.segment, limit)? {
            at = Cursor::start_of(at.segment + 1);
        }
        let length = self.segment_length(at.segment, limit)?;
        self.queue.files.read_block(at, length).map(Some)
    }

    fn segment_length(&mut self, segment: u64, limit: Cursor) -> Result<u64> {
        if segment == limit.segment {
            return Ok(limit.offset);
        }
        if let Some((closed, length)) = self.closed
            && closed == segment
        {
            return Ok(length);
        }
        let length = self.queue.files.closed_length(segment)?;
        self.closed = Some((segment, length));
        Ok(length)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.queue.state.lock().readers -= 1;
    }
}

pub(super) fn rewound() -> Error {
    Error::new(
        Code::QueueRewound,
        "A stable queue took back blocks that it could not sync.",
    )
}

/// Turns blocks into records, keeping the table descriptions of the current segment.
#[derive(Default)]
pub(super) struct Decoder {
    tables: Vec<Arc<Table>>,
    payload: Bytes,
    offset: usize,
    end: Cursor,
}

impl Decoder {
    pub fn load(&mut self, queue: &Queue, block: Block) -> Result<()> {
        if block.end.segment != self.end.segment {
            self.tables.clear();
            self.read_descriptions_before(queue, block.end)?;
        }
        self.start(block);
        Ok(())
    }

    pub fn is_spent(&self) -> bool {
        self.offset >= self.payload.len()
    }

    pub fn next(&mut self, queue: &Queue) -> Result<Option<Record>> {
        while !self.is_spent() {
            let entry = Entry::decode(&self.payload, &mut self.offset, &self.tables);
            match entry.ok_or_else(|| self.malformed(queue))? {
                Entry::Record(record) => return Ok(Some(record)),
                Entry::Description(description) => {
                    let table = queue
                        .describe(&description)
                        .ok_or_else(|| self.malformed(queue))?;
                    self.tables.push(table);
                }
            }
        }
        // Let go of the block now: it may be one huge row, and the next may be long in coming.
        self.payload = Bytes::new();
        Ok(None)
    }

    /// A reader that starts inside a segment needs the descriptions in the blocks before.
    fn read_descriptions_before(&mut self, queue: &Queue, block_end: Cursor) -> Result<()> {
        let mut at = Cursor::start_of(block_end.segment);
        while at.blocks + 1 < block_end.blocks {
            let earlier = queue.files.read_block(at, block_end.offset)?;
            at = earlier.end;
            self.start(earlier);
            while self.next(queue)?.is_some() {}
        }
        Ok(())
    }

    fn start(&mut self, block: Block) {
        self.payload = block.payload;
        self.offset = 0;
        self.end = block.end;
    }

    fn malformed(&self, queue: &Queue) -> Error {
        let path = queue.files.path(self.end.segment);
        segment::damaged(
            &path,
            self.end.offset,
            "The block that ends there holds a malformed record.",
        )
    }
}
