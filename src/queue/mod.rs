//! Stable queues: append-only files of checksummed blocks, reclaimed once they are read.
//!
//! What a writer appends passes three points, in this order:
//!
//! 1. *published*: written, and ending at a place that the writer chose as whole;
//! 2. *durable*: forced to disk;
//! 3. *acknowledged*: covered by the high-water mark, so the stage before may let go of it.
//!
//! After a crash, a bad block above the mark is a torn tail and is cut off. A bad block below it
//! is damage, and the reader that reaches it stops with an error.

mod high_water;
mod reader;
mod recovery;
mod segment;
mod sync;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use reader::Reader;
pub use segment::SEGMENT_BYTES;
pub use writer::Writer;

use crate::bell::Bell;
use crate::change::{Mark, Table};
use crate::counters::{SqmCounters, SqmrCounters};
use crate::disk::Disk;
use crate::error::{Error, Result};
use high_water::HighWater;
use segment::{Block, Files};

/// The newest blocks stay in memory, up to this much, for a reader that keeps up.
const CACHE_BYTES_MAX: usize = 2 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Read up to the durable point: a replicate must never get what a crash could take back.
    Inbound = 1,
    /// Read up to the published point: the inbound queue can always send it again.
    Outbound = 0,
}

/// A place between two blocks. The default is the start of an empty queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor {
    pub segment: u64,
    pub offset: u64,
    /// How many blocks of the segment lie before it.
    pub blocks: u32,
}

/// The end of the queue's contents, and the last commit from each origin up to there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tail {
    pub end: Cursor,
    pub commits: BTreeMap<u64, Mark>,
}

#[derive(Clone, Debug)]
pub struct Status {
    /// The oldest block that is still needed follows this.
    pub released: Cursor,
    pub written: Cursor,
    pub next_read: Cursor,
    pub readers: u64,
    /// The writer is waiting for room on the disk.
    pub full: bool,
    /// Why the queue could not be opened.
    pub unusable: Option<Error>,
}

pub struct Queue {
    pub counters: SqmCounters,
    pub reader_counters: SqmrCounters,
    direction: Direction,
    files: Files,
    state: Mutex<State>,
    writing: Mutex<writer::Draft>,
    syncing: Mutex<()>,
    /// One description in memory for each in the files, so that stages can cache by address.
    tables: Mutex<HashMap<Vec<u8>, Arc<Table>>>,
    reader_bell: Arc<Bell>,
    sync_bell: Arc<Bell>,
}

#[derive(Default)]
struct State {
    published: Tail,
    durable: Tail,
    saved: HighWater,
    released: Cursor,
    next_read: Cursor,
    /// The oldest segment that still has a file.
    first_segment: u64,
    cache: VecDeque<Block>,
    cache_bytes: usize,
    readers: u64,
    full: bool,
    /// Counts the times that published blocks were taken back after a failed sync.
    rewinds: u64,
    /// Why the queue could not be opened. Nothing can be written to it or read from it.
    unusable: Option<Error>,
}

/// The bells of the two threads that wait on a queue.
pub struct Bells {
    pub reader: Arc<Bell>,
    pub syncer: Arc<Bell>,
}

impl Queue {
    /// Makes an empty queue, in place of whatever the directory held.
    pub fn create(directory: PathBuf, disk: Arc<dyn Disk>) -> Result<()> {
        crate::home::remove_directory(&directory)?;
        crate::home::create_private_directory(&directory)?;
        let files = Files::new(directory, disk);
        HighWater::default().save(&files)?;
        files.sync_parent()
    }

    /// Opens a queue and cuts off any torn tail. One that cannot be opened reports why on each
    /// use, so that it stops its own connection and no other.
    pub fn open(
        directory: PathBuf,
        direction: Direction,
        disk: Arc<dyn Disk>,
        bells: Bells,
    ) -> Arc<Self> {
        let queue = Arc::new(Queue {
            counters: SqmCounters::default(),
            reader_counters: SqmrCounters::default(),
            direction,
            files: Files::new(directory, disk),
            state: Mutex::default(),
            writing: Mutex::default(),
            syncing: Mutex::default(),
            tables: Mutex::default(),
            reader_bell: bells.reader,
            sync_bell: bells.syncer,
        });
        let recovered = queue.recover();
        queue.state.lock().unusable = recovered.err();
        queue
    }

    pub fn published(&self) -> Tail {
        self.state.lock().published.clone()
    }

    pub fn acknowledged(&self) -> Tail {
        self.state.lock().saved.tail.clone()
    }

    /// Says that the next holder has everything before `cursor` durably.
    pub fn release(&self, cursor: Cursor) {
        let mut state = self.state.lock();
        let was_saved = state.released == state.saved.released;
        state.released = state.released.max(cursor.min(state.published.end));
        if was_saved && state.released != state.saved.released {
            self.sync_bell.ring();
        }
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        Status {
            released: state.released,
            written: state.published.end,
            next_read: state.next_read.max(state.released),
            readers: state.readers,
            full: state.full,
            unusable: state.unusable.clone(),
        }
    }

    /// The bytes that its segment files take.
    pub fn disk_bytes(&self) -> u64 {
        let segments = self.files.segments().unwrap_or_default();
        segments
            .iter()
            .filter_map(|&segment| self.files.length(segment).ok())
            .sum()
    }

    fn describe(&self, description: &Bytes) -> Option<Arc<Table>> {
        let mut tables = self.tables.lock();
        if let Some(table) = tables.get(description.as_ref()) {
            return Some(Arc::clone(table));
        }
        let table: Arc<Table> = Arc::new(postcard::from_bytes(description).ok()?);
        tables.insert(description.to_vec(), Arc::clone(&table));
        Some(table)
    }

    fn count_active_segments(&self, state: &State) {
        let last = state.published.end.segment;
        self.counters
            .segments_active
            .set((last + 1).saturating_sub(state.first_segment));
    }
}

impl State {
    fn readable(&self, direction: Direction) -> &Tail {
        match direction {
            Direction::Inbound => &self.durable,
            Direction::Outbound => &self.published,
        }
    }

    fn check_usable(&self) -> Result<()> {
        self.unusable.clone().map_or(Ok(()), Err)
    }

    fn remember(&mut self, block: Block) {
        self.cache_bytes += block.payload.len();
        self.cache.push_back(block);
        while self.cache_bytes > CACHE_BYTES_MAX
            && let Some(oldest) = self.cache.pop_front()
        {
            self.cache_bytes -= oldest.payload.len();
        }
    }

    fn cached_after(&self, cursor: Cursor) -> Option<Block> {
        let index = self
            .cache
            .binary_search_by_key(&cursor, |block| block.after)
            .ok()?;
        self.cache.get(index).cloned()
    }

    fn forget_cache(&mut self) {
        self.cache.clear();
        self.cache_bytes = 0;
    }
}
