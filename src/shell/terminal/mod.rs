//! Input that someone is typing: numbered prompts, line editing, completion and history.
//!
//! The line editor calls on `helper`, which asks `completion`, `colour` and `history`. A terminal
//! that cannot move its cursor is read by `plain` instead.

mod colour;
mod completion;
mod helper;
mod history;
mod history_file;
mod plain;
mod reminder;

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IsTerminal};

use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{
    Behavior, Cmd, CompletionType, Config, Editor, KeyCode, KeyEvent, Modifiers, config::BellStyle,
};

use super::source::{Event, Source, prompt};
use super::{Batcher, Options, notify};
use crate::error::{Code, Error, Result};
use crate::session::Session;
use helper::Helper;
use history::History;
use reminder::Reminder;

pub struct Terminal {
    editor: Editor<Helper, MemHistory>,
    history: History,
    reminder: Reminder,
    /// The editor returns a pasted or recalled block whole; its lines are handed on one at a time.
    pasted: VecDeque<String>,
}

impl Terminal {
    pub fn open(options: &Options) -> Result<Self> {
        let terminator = options.terminator.as_deref().unwrap_or("go");
        let mut editor = new_editor(options).map_err(terminal_error)?;
        editor.set_helper(Some(Helper::new(terminator)));

        let (history, entries) = History::open(&options.history);
        for entry in entries {
            editor.add_history_entry(entry).map_err(terminal_error)?;
        }
        Ok(Terminal {
            editor,
            history,
            reminder: Reminder::new(terminator, options.rules),
            pasted: VecDeque::new(),
        })
    }

    fn read_block(&mut self, batch: &Batcher) -> rustyline::Result<String> {
        let prompt = prompt(batch.line_count() + 1);
        if plain::is_needed() {
            return plain::read_line(&prompt);
        }
        if let Some(helper) = self.editor.helper_mut() {
            helper.follow(batch);
        }
        self.editor.readline(&prompt)
    }

    /// The batch is cleared, but the up arrow brings it back to be mended.
    fn abandon(&mut self, batch: &Batcher) -> Event {
        if !batch.has_concealed_lines() {
            self.remember(batch.text());
        }
        Event::Interrupted
    }
}

impl Source for Terminal {
    fn begin_batch(&mut self, session: &mut dyn Session) {
        self.history.set_language(session.language());
        if let (Some(helper), Some(names)) = (self.editor.helper_mut(), session.names()) {
            helper.set_names(names);
        }
    }

    fn remember(&mut self, text: &str) {
        if let Some(entry) = self.history.record(text) {
            // A history in memory cannot fail.
            self.editor.add_history_entry(entry).ok();
        }
    }

    fn read(&mut self, batch: &Batcher) -> Result<Event> {
        loop {
            if let Some(line) = self.pasted.pop_front() {
                return Ok(Event::Line(line));
            }
            match self.read_block(batch) {
                Ok(typed) => {
                    if let Some(advice) = self.reminder.after(batch, &typed) {
                        notify(&advice);
                    }
                    if typed.is_empty() {
                        return Ok(Event::Line(typed));
                    }
                    self.pasted.extend(typed.lines().map(str::to_owned));
                }
                Err(ReadlineError::Eof) => return Ok(Event::End),
                Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => {
                    return Ok(self.abandon(batch));
                }
                Err(ReadlineError::Io(cause)) if cause.kind() == ErrorKind::InvalidData => {
                    notify("That line is not UTF-8, so the batch was cleared.");
                    return Ok(self.abandon(batch));
                }
                Err(cause) => return Err(terminal_error(cause)),
            }
        }
    }

    fn discard_ahead(&mut self) {
        self.pasted.clear();
    }
}

fn new_editor(options: &Options) -> rustyline::Result<Editor<Helper, MemHistory>> {
    // When the output goes to a pipe, the prompts must not follow it.
    let behavior = if io::stdout().is_terminal() {
        Behavior::Stdio
    } else {
        Behavior::PreferTerm
    };
    let config = Config::builder()
        .behavior(behavior)
        .bell_style(BellStyle::None)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .max_history_size(options.history.batches_max)?
        .build();

    let history = MemHistory::with_config(&config);
    let mut editor = Editor::with_history(config, history)?;
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    Ok(editor)
}

fn terminal_error(cause: ReadlineError) -> Error {
    Error::new(Code::Io, format!("Could not use the terminal: {cause}."))
}
