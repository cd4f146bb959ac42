//! Where the shell's lines come from: a script, or someone typing.

use super::Batcher;
use crate::error::Result;
use crate::session::Session;

pub enum Event {
    /// Without its line break.
    Line(String),
    /// Ctrl-C, or a signal, came instead of a line.
    Interrupted,
    End,
}

pub trait Source {
    /// Called before the first line of each batch.
    fn begin_batch(&mut self, _session: &mut dyn Session) {}

    /// Called with a batch that is about to be sent, or with a line that spoke to the shell.
    fn remember(&mut self, _text: &str) {}

    /// Waits for the line that continues `batch`.
    fn read(&mut self, batch: &Batcher) -> Result<Event>;

    /// Drops the lines that were entered but not yet read, as Ctrl-C must after a paste.
    fn discard_ahead(&mut self) {}
}

/// The prompt for a line of a batch, counted from 1.
pub fn prompt(line_number: usize) -> String {
    format!("{line_number}> ")
}
