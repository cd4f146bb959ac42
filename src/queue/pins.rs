//! Keeps part of a queue on disk for a reader that looks into it, while the queue's own goes on.

use std::sync::Arc;

use super::{Cursor, Queue, Reader, State};

/// No segment from `from` on is reclaimed while it lives. It does not outlast the process.
pub struct Pin {
    queue: Arc<Queue>,
    from: Cursor,
}

impl Queue {
    /// Pins all that has not been released, and all that is written later.
    pub fn pin(self: &Arc<Self>) -> Pin {
        let mut state = self.state.lock();
        let from = state.released;
        self.pin_from(&mut state, from)
    }

    pub(super) fn pin_from(self: &Arc<Self>, state: &mut State, from: Cursor) -> Pin {
        state.pins.push(from);
        Pin {
            queue: Arc::clone(self),
            from,
        }
    }
}

impl Pin {
    /// It may begin inside a transaction.
    pub fn reader(&self) -> Reader {
        self.queue.reader_at(self.from)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        if let Some(index) = state.pins.iter().position(|&pin| pin == self.from) {
            state.pins.swap_remove(index);
        }
        state.may_reclaim = true;
        self.queue.sync_bell.ring();
    }
}
