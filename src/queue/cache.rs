//! What a queue keeps in memory for a reader that keeps up. The files always have it too.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Cursor;
use super::segment::Block;
use crate::change::{Record, Table};
use crate::memory::Share;

const BLOCK_BYTES_MAX: usize = 2 * 1024 * 1024;

/// A block's records as its writer had them, which need no decoding.
#[derive(Default)]
pub struct Parsed {
    /// The end of the block before it, and its own.
    pub after: Cursor,
    pub end: Cursor,
    /// The tables that the block describes, which later blocks of its segment refer to.
    pub descriptions: Vec<Arc<Table>>,
    pub records: VecDeque<Record>,
    pub bytes: usize,
}

/// Why something was not kept.
#[derive(PartialEq, Eq)]
pub enum Refusal {
    CacheFull,
    NoMemory,
}

pub struct Cache {
    /// The newest blocks.
    blocks: VecDeque<Block>,
    block_bytes: usize,
    /// The oldest unread ones, since each can be taken only once.
    parsed: VecDeque<Parsed>,
    parsed_bytes: usize,
    share: Share,
}

impl Cache {
    pub fn new(share: Share) -> Self {
        Cache {
            blocks: VecDeque::new(),
            block_bytes: 0,
            parsed: VecDeque::new(),
            parsed_bytes: 0,
            share,
        }
    }

    pub fn keep_block(&mut self, block: Block) -> Result<(), Refusal> {
        self.block_bytes += block.payload.len();
        self.blocks.push_back(block);
        while self.block_bytes > BLOCK_BYTES_MAX {
            self.drop_oldest_block();
        }

        let mut outcome = Ok(());
        while !self.fit_share() && !self.blocks.is_empty() {
            self.drop_oldest_block();
            outcome = Err(Refusal::NoMemory);
        }
        outcome
    }

    pub fn keep_parsed(&mut self, parsed: Parsed, bytes_max: usize) -> Result<(), Refusal> {
        let bytes = self.parsed_bytes + parsed.bytes;
        if bytes > bytes_max {
            return Err(Refusal::CacheFull);
        }
        if !self.share.resize(self.block_bytes + bytes) {
            return Err(Refusal::NoMemory);
        }
        self.parsed_bytes = bytes;
        self.parsed.push_back(parsed);
        Ok(())
    }

    pub fn block_after(&self, cursor: Cursor) -> Option<Block> {
        let found = self
            .blocks
            .binary_search_by_key(&cursor, |block| block.after);
        self.blocks.get(found.ok()?).cloned()
    }

    pub fn take_parsed_after(&mut self, cursor: Cursor) -> Option<Parsed> {
        while self.parsed.front()?.after <= cursor {
            let parsed = self.parsed.pop_front()?;
            self.parsed_bytes -= parsed.bytes;
            self.fit_share();
            if parsed.after == cursor {
                return Some(parsed);
            }
        }
        None
    }

    /// Lets go of the blocks that have been delivered, so that an idle queue holds no memory.
    pub fn forget_before(&mut self, cursor: Cursor) {
        while self.blocks.front().is_some_and(|block| block.end <= cursor) {
            self.drop_oldest_block();
        }
        self.fit_share();
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.parsed.clear();
        (self.block_bytes, self.parsed_bytes) = (0, 0);
        self.fit_share();
    }

    fn drop_oldest_block(&mut self) {
        if let Some(oldest) = self.blocks.pop_front() {
            self.block_bytes -= oldest.payload.len();
        }
    }

    fn fit_share(&mut self) -> bool {
        self.share.resize(self.block_bytes + self.parsed_bytes)
    }
}
