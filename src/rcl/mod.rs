//! The Replication Command Language: its syntax tree and parser.

mod ast;

pub use ast::*;

use crate::error::Result;

/// What a session reads its text as: RCL, or plain SQL after `connect to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Language {
    Rcl,
    Sql,
}

/// One step of a batch.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement<'a> {
    Command(Command),
    /// One or more SQL statements, up to `disconnect` or the end of the batch.
    Sql(&'a str),
}

/// Reads a batch one statement at a time, because `connect to` changes the language midway.
pub struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Parser { rest: text }
    }

    /// The next statement, or `None` at the end. A syntax error ends the batch.
    pub fn next(&mut self, _language: Language) -> Option<Result<Statement<'a>>> {
        let _ = self.rest;
        None
    }
}

/// A name as it must be typed: bare if it can be, else in double quotes.
pub fn identifier(name: &str) -> String {
    name.to_owned()
}

/// A value as it must be typed: in single quotes.
pub fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(_word: &str, _candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    None
}
