//! Where results and notices go, and what keeps data from giving orders to a terminal.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use crate::error::{Error, Result};

pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
}

impl Output {
    pub fn standard() -> Self {
        Output::new(io::stdout(), io::stdout().is_terminal())
    }

    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).map_err(|cause| Error::io("write", path, cause))?;
        let is_terminal = file.is_terminal();
        Ok(Output::new(file, is_terminal))
    }

    pub(super) fn new(writer: impl Write + 'static, is_terminal: bool) -> Self {
        Output {
            writer: BufWriter::new(Box::new(writer)),
            is_terminal,
        }
    }

    pub(super) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// A value as it may be written here. Files and pipes get it unchanged.
    pub(super) fn value<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_terminal {
            escape(text, &[])
        } else {
            Cow::Borrowed(text)
        }
    }

    /// Writes prose, which may run over several lines, and ends the line.
    pub(super) fn line(&mut self, text: &str) -> io::Result<()> {
        if self.is_terminal {
            writeln!(self.writer, "{}", printable(text))
        } else {
            writeln!(self.writer, "{text}")
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Prints a notice on standard error. If that is closed, there is nobody left to tell.
pub fn notify(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// `text` with its control characters spelled out, apart from line breaks and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'])
}

fn escape<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let must_escape = |character: char| character.is_control() && !kept.contains(&character);
    if !text.contains(must_escape) {
        return Cow::Borrowed(text);
    }

    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !must_escape(character) => escaped.push(character),
            '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            _ => escaped.push_str(&format!("\\x{:02x}", u32::from(character))),
        }
    }
    Cow::Owned(escaped)
}
