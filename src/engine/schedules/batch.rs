//! Checks and runs the text of `for rcl`, in a session of its own that stops at the first error.

use std::sync::Arc;

use super::transcript::Transcript;
use crate::cancel::Cancel;
use crate::engine::{Conversation, Engine, ROLLED_BACK, Request};
use crate::error::{Code, Error, Result};
use crate::rcl::{Command, Language, Parser, Statement, Task};
use crate::reply::{Reply, Sink};

pub struct Ending {
    pub outcome: Result<()>,
    pub wants_shutdown: bool,
}

/// Refuses now what could only fail when nobody is watching.
pub fn check(text: &str) -> Result<()> {
    let mut parser = Parser::new(text);
    let mut language = Language::Rcl;
    let mut is_empty = true;

    while let Some(statement) = parser.next(language) {
        is_empty = false;
        match statement.map_err(not_rcl)? {
            Statement::Command(Command::Connect(_)) => language = Language::Sql,
            Statement::Command(Command::Disconnect) => language = Language::Rcl,
            Statement::Command(Command::Unsupported(what)) => {
                return Err(crate::engine::not_supported(&what));
            }
            Statement::Command(_) | Statement::Sql(_) => {}
        }
    }
    if is_empty {
        return Err(Error::new(Code::BadValue, "'for rcl' needs a command.")
            .with_hint("For example: for rcl 'suspend connection to DS.db'"));
    }
    Ok(())
}

/// The error's place is left behind: it is in the string, not in the batch that holds the string.
fn not_rcl(error: Error) -> Error {
    let hint = error.hint.as_deref();
    let detail = [Some(error.text.as_str()), error.detail.as_deref()];
    Error::new(Code::BadValue, "The text after 'for rcl' is not valid RCL.")
        .with_detail(Vec::from_iter(detail.into_iter().flatten()).join(" "))
        .with_hint(hint.unwrap_or("Inside the text, write each quote twice, and leave out 'go'."))
}

pub fn run(
    engine: &Arc<Engine>,
    task: &Task,
    cancel: &Cancel,
    transcript: &mut Transcript<'_>,
) -> Ending {
    let mut conversation = Conversation::new(Arc::clone(engine), engine.pipeline.home.scripts());
    let request = Request {
        text: &task.text,
        answered: 0,
        stop_at_error: true,
        wants_data: false,
    };
    let mut sink = LogSink {
        transcript,
        has_secret: task.without_secrets() != task.text,
        error: None,
    };
    conversation.run(&request, cancel, &mut sink);

    let standing = conversation.standing();
    if standing.has_open_transaction {
        sink.error
            .get_or_insert(Error::new(Code::Database, ROLLED_BACK));
    }
    Ending {
        outcome: sink.error.map_or(Ok(()), Err),
        wants_shutdown: standing.wants_shutdown,
    }
}

struct LogSink<'a, 'log> {
    transcript: &'a mut Transcript<'log>,
    /// The engine's own words never repeat a password, but rows and a database's errors may.
    has_secret: bool,
    error: Option<Error>,
}

impl Sink for LogSink<'_, '_> {
    fn send(&mut self, reply: Reply) {
        match reply {
            Reply::Columns(_) | Reply::Row(_) if self.has_secret => {}
            Reply::Columns(columns) => {
                let names: Vec<String> = columns.into_iter().map(|column| column.name).collect();
                self.transcript.write_line(&names.join(" | "));
            }
            Reply::Row(cells) => {
                let values: Vec<String> = cells.iter().map(ToString::to_string).collect();
                self.transcript.write_line(&values.join(" | "));
            }
            Reply::Message(text) => self.transcript.write_line(&text),
            Reply::Error(error) if self.has_secret && error.is(Code::Database) => {
                let text = "A database refused a statement. Its words may hold a password, and \
                    are not kept.";
                self.error = Some(Error::new(Code::Database, text));
            }
            Reply::Error(error) => self.error = Some(error),
            Reply::Done { .. } | Reply::Progress(_) | Reply::BeginReport | Reply::EndReport => {}
        }
    }
}
