//! Input that someone is typing: numbered prompts and line editing.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IsTerminal};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::source::{Event, Source, prompt};
use super::{Batcher, Options, notify};
use crate::error::{Code, Error, Result};
use crate::rcl::mask_passwords;

pub struct Terminal {
    editor: DefaultEditor,
    /// The editor returns a pasted block whole; its lines are handed on one at a time.
    pasted: VecDeque<String>,
}

impl Terminal {
    pub fn open(_options: &Options) -> Result<Self> {
        // When the output goes to a pipe, the prompts must not follow it.
        let behavior = if io::stdout().is_terminal() {
            Behavior::Stdio
        } else {
            Behavior::PreferTerm
        };
        let config = Config::builder().behavior(behavior).build();
        Ok(Terminal {
            editor: DefaultEditor::with_config(config).map_err(terminal_error)?,
            pasted: VecDeque::new(),
        })
    }

    /// Keeps `typed` for the arrow keys, unless a password has come up in its batch.
    fn remember_line(&mut self, batch: &Batcher, typed: &str) -> Result<()> {
        let text = format!("{}{typed}", batch.text());
        if mask_passwords(&text) == text {
            self.editor
                .add_history_entry(typed)
                .map_err(terminal_error)?;
        }
        Ok(())
    }
}

impl Source for Terminal {
    fn read(&mut self, batch: &Batcher) -> Result<Event> {
        loop {
            if let Some(line) = self.pasted.pop_front() {
                return Ok(Event::Line(line));
            }
            match self.editor.readline(&prompt(batch.line_count() + 1)) {
                Ok(typed) if typed.is_empty() => return Ok(Event::Line(typed)),
                Ok(typed) => {
                    self.remember_line(batch, &typed)?;
                    self.pasted.extend(typed.lines().map(str::to_owned));
                }
                Err(ReadlineError::Eof) => return Ok(Event::End),
                Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => {
                    return Ok(Event::Interrupted);
                }
                Err(ReadlineError::Io(cause)) if cause.kind() == ErrorKind::InvalidData => {
                    notify("That line is not UTF-8, so the batch was cleared.");
                    return Ok(Event::Interrupted);
                }
                Err(cause) => return Err(terminal_error(cause)),
            }
        }
    }

    fn discard_ahead(&mut self) {
        self.pasted.clear();
    }
}

fn terminal_error(cause: ReadlineError) -> Error {
    Error::new(Code::Io, format!("Could not use the terminal: {cause}."))
}
