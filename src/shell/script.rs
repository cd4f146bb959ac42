//! Input that nobody is typing: a file, a pipe, or text from the command line.
//!
//! Lines are passed on as they arrive, so a program can feed the shell and read each answer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use super::Batcher;
use super::interrupts::{Interrupts, POLL_INTERVAL};
use super::source::{Event, Source};
use crate::error::{Error, Result};

const LINES_AHEAD_MAX: usize = 256;

pub struct Script {
    name: PathBuf,
    reader: Box<dyn Read + Send>,
}

impl Script {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
        Ok(Script::new(path, file))
    }

    pub fn standard_input() -> Self {
        Script::new("standard input", io::stdin())
    }

    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Script::new("the command line", Cursor::new(text.into()))
    }

    fn new(name: impl Into<PathBuf>, reader: impl Read + Send + 'static) -> Self {
        Script {
            name: name.into(),
            reader: Box::new(reader),
        }
    }

    /// Reads on a thread of its own, because a signal does not end a read from a silent pipe.
    pub(super) fn start(self, interrupts: Interrupts) -> Result<impl Source> {
        let Script { name, reader } = self;
        let (sender, lines) = mpsc::sync_channel(LINES_AHEAD_MAX);
        let forward = move || {
            for line in decoded_lines(BufReader::new(reader)) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        };
        thread::Builder::new()
            .name("script reader".to_owned())
            .spawn(forward)
            .map_err(|cause| Error::io("read", &name, cause))?;

        Ok(RunningScript {
            name,
            lines,
            interrupts,
        })
    }
}

struct RunningScript {
    name: PathBuf,
    lines: Receiver<io::Result<String>>,
    interrupts: Interrupts,
}

impl Source for RunningScript {
    fn read(&mut self, _batch: &Batcher) -> Result<Event> {
        while self.interrupts.signal().is_none() {
            match self.lines.recv_timeout(POLL_INTERVAL) {
                Ok(Ok(line)) => return Ok(Event::Line(line)),
                Ok(Err(cause)) => return Err(Error::io("read", &self.name, cause)),
                Err(RecvTimeoutError::Disconnected) => return Ok(Event::End),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(Event::Interrupted)
    }
}

/// The lines of a script as text, whichever line breaks it was saved with.
pub fn decoded_lines(reader: impl BufRead) -> impl Iterator<Item = io::Result<String>> {
    reader.split(b'\n').map(|line| line.map(decode))
}

/// A line that is not UTF-8 is taken as Latin-1, in which any bytes are valid.
fn decode(mut bytes: Vec<u8>) -> String {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

    if bytes.ends_with(b"\r") {
        bytes.pop();
    }
    // Not only on the first line: scripts are often joined with cat.
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect())
}
