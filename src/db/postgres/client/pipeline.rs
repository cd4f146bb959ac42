//! Prepared statements, queued one after another and answered in one round trip.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend::{self, BindError};

use super::errors::unsendable;
use super::{Client, Row, row_count};
use crate::error::Result;

const STATEMENTS_KEPT_MAX: usize = 1000;

/// How a statement's parameters are written.
#[derive(Clone, Copy)]
pub enum Format {
    Text = 0,
    Binary = 1,
}

#[derive(Default)]
pub(super) struct Prepared {
    /// By their text.
    names: HashMap<Arc<str>, String>,
    /// Those that were sent, and that the server has yet to accept. After an error it skips them.
    unconfirmed: VecDeque<Arc<str>>,
    made: u64,
}

impl Prepared {
    pub fn confirm_next(&mut self) {
        self.unconfirmed.pop_front();
    }

    pub fn forget_unconfirmed(&mut self) {
        for sql in self.unconfirmed.drain(..) {
            self.names.remove(&sql);
        }
    }
}

/// What the statements of a pipeline gave, up to the first that failed.
#[derive(Default)]
pub struct Answers {
    /// For each statement, its count of rows if it has one.
    pub counts: Vec<Option<u64>>,
    pub rows: Vec<Row>,
}

impl Client {
    /// `run_queued` must come before any plain query.
    pub fn queue<'v>(
        &mut self,
        sql: &str,
        format: Format,
        values: impl IntoIterator<Item = Option<&'v [u8]>>,
    ) -> Result<()> {
        if !self.prepared.names.contains_key(sql) {
            self.prepare(sql)?;
        }
        let write = |value: Option<&[u8]>, out: &mut bytes::BytesMut| {
            out.extend_from_slice(value.unwrap_or_default());
            Ok(value.map_or(IsNull::Yes, |_| IsNull::No))
        };
        let (name, out) = (&self.prepared.names[sql], &mut self.output);
        let length_before = out.len();
        if let Err(cause) = frontend::bind("", name, [format as i16], values, write, [], out) {
            out.truncate(length_before);
            return Err(match cause {
                BindError::Conversion(cause) => unsendable(cause),
                BindError::Serialization(cause) => unsendable(cause),
            });
        }
        frontend::execute("", 0, out).map_err(unsendable)
    }

    /// Queues a statement that has no parameters.
    pub fn queue_plain(&mut self, sql: &str) -> Result<()> {
        self.queue(sql, Format::Text, [])
    }

    fn prepare(&mut self, sql: &str) -> Result<()> {
        if sql.contains('\0') {
            return Err(unsendable("a name has a NUL in it"));
        }
        if self.prepared.names.len() >= STATEMENTS_KEPT_MAX {
            self.forget_statements()?;
        }
        self.prepared.made += 1;
        let name = format!("s{}", self.prepared.made);
        frontend::parse(&name, sql, [], &mut self.output).map_err(unsendable)?;
        let sql = Arc::from(sql);
        self.prepared.unconfirmed.push_back(Arc::clone(&sql));
        self.prepared.names.insert(sql, name);
        Ok(())
    }

    fn forget_statements(&mut self) -> Result<()> {
        for (_, name) in self.prepared.names.drain() {
            frontend::close(b'S', &name, &mut self.output).map_err(unsendable)?;
        }
        Ok(())
    }

    /// Lets the server begin on what is queued. Its answers wait for `run_queued`.
    pub fn send_queued(&mut self) -> Result<()> {
        self.flush()
    }

    pub fn run_queued(&mut self) -> (Answers, Result<()>) {
        frontend::sync(&mut self.output);
        let mut answers = Answers::default();
        let outcome = self.flush().and_then(|()| {
            self.read_answer(|tag, body| {
                match tag {
                    b'C' => answers.counts.push(row_count(body)),
                    b'D' => answers.rows.push(Row::parse(body)?),
                    _ => {}
                }
                Ok(())
            })
        });
        (answers, outcome)
    }

    /// Like `run_queued`, where it does not matter which statement failed.
    pub fn answers(&mut self) -> Result<Answers> {
        let (answers, outcome) = self.run_queued();
        outcome.map(|()| answers)
    }
}
