//! Input that nobody is typing: a file, a pipe, or text from the command line.
//!
//! Lines are passed on as they arrive, so a program can feed the shell and read each answer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use super::Batcher;
use super::decode::Lines;
use super::interrupts::{Interrupts, POLL_INTERVAL};
use super::source::{Event, Source};
use crate::charset::Charset;
use crate::error::{Error, Result};
use crate::rcl::{Language, Parser, is_blank};

const LINES_AHEAD_MAX: usize = 256;

pub struct Script {
    name: PathBuf,
    lines: Lines<BufReader<Box<dyn Read + Send>>>,
    starts_with_password: bool,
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
            lines: Lines::new(BufReader::new(Box::new(reader)), Charset::default()),
            starts_with_password: false,
        }
    }

    pub fn in_charset(mut self, charset: Charset) -> Self {
        self.lines.charset = charset;
        self
    }

    /// Takes the first line as a password, and waits for it.
    pub fn read_password(&mut self) -> Result<String> {
        read_password(&mut self.lines).map_err(|cause| Error::io("read", &self.name, cause))
    }

    /// The first line answers isql's question for a password, and never reaches the shell.
    pub fn after_password(self) -> Self {
        Script {
            starts_with_password: true,
            ..self
        }
    }

    /// Reads on a thread of its own, because a signal does not end a read from a silent pipe.
    pub(super) fn start(self, interrupts: Interrupts) -> Result<impl Source> {
        let name = self.name;
        let (sender, lines) = mpsc::sync_channel(LINES_AHEAD_MAX);
        let forward = move || {
            let mut lines = self.lines;
            if self.starts_with_password
                && let Err(cause) = read_password(&mut lines)
            {
                sender.send(Err(cause)).ok();
                return;
            }
            for line in lines {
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

/// A script that has no password line would lose its first command, and must not go on without it.
fn read_password(lines: &mut Lines<impl BufRead>) -> io::Result<String> {
    let line = lines.free_text()?.unwrap_or_default();
    if is_script_text(without_prompt(&line)) {
        return Err(io::Error::other(
            "without -P its first line is the password, but that line is a command; add -P ''",
        ));
    }
    Ok(line)
}

fn is_script_text(line: &str) -> bool {
    // Losing the start of a comment would run the commands inside it.
    const OPENINGS: [&str; 4] = ["/*", ":r ", ":R ", "!! "];

    let statement = Parser::new(line).next(Language::Rcl);
    matches!(statement, Some(Ok(_)))
        || OPENINGS
            .iter()
            .any(|opening| line.trim_start().starts_with(opening))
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

/// `line` without what a copy from a screen or a web page leaves in front of it: isql's numbered
/// prompts, and characters that cannot be seen. Not for a line that continues a string.
pub fn without_prompt(line: &str) -> &str {
    let mut rest = line;
    while let Some(after) = after_prompt(rest) {
        rest = after;
    }
    let text = rest.trim_start_matches(is_blank);
    let is_plainly_indented = text.len() == rest.trim_start().len();
    if is_plainly_indented { rest } else { text }
}

pub fn after_prompt(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(is_blank);
    let after_number = numbered.trim_start_matches(|digit: char| digit.is_ascii_digit());
    if after_number.len() == numbered.len() || numbered.starts_with('0') {
        return None;
    }
    match after_number.strip_prefix('>')? {
        "" => Some(""),
        text => text.strip_prefix(is_blank),
    }
}

#[cfg(test)]
mod tests {
    use super::without_prompt;

    #[test]
    fn prompts_and_unseen_characters_are_dropped() {
        for (pasted, meant) in [
            ("1> admin who", "admin who"),
            ("  12>   go", "  go"),
            ("1> 2> go", "go"),
            ("2>\u{a0}go", "go"),
            ("3>", ""),
            ("\u{feff}go", "go"),
            (" \u{200b} go", "go"),
        ] {
            assert_eq!(without_prompt(pasted), meant);
        }
    }

    #[test]
    fn comparisons_and_indentation_are_kept() {
        for line in ["1>=a", "10>price", "1 > a", "0> a", "> a", "  go", "a 1> b"] {
            assert_eq!(without_prompt(line), line);
        }
    }
}
