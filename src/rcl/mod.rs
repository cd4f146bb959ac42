//! The Replication Command Language: its syntax tree and parser.
//!
//! `grammar/rcl.ebnf` is the specification. `lexer` cuts text into tokens, `tokens` turns them
//! into nom parsers that note what they expected, `commands` builds the grammar from those, and
//! `parser` walks a batch. `scanner` tells the shell where a batch may end without parsing it.

mod ast;
mod commands;
mod condition;
mod diagnosis;
#[cfg(test)]
mod grammar_tests;
mod input;
mod lexer;
mod parser;
#[cfg(test)]
mod sample_tests;
mod scanner;
mod secrets;
mod spelling;
#[cfg(test)]
mod tests;
mod tokens;
mod typography;

pub use ast::*;
pub use lexer::is_blank;
pub use parser::Parser;
pub use scanner::Scanner;
pub use secrets::mask_passwords;
pub use spelling::{identifier, nearest, string_literal};
pub use typography::plain_sql;

/// What a session reads its text as: RCL, or plain SQL after `connect to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Language {
    Rcl,
    Sql,
}

/// One step of a batch.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "only one is held at a time")]
pub enum Statement<'a> {
    Command(Command),
    /// One or more SQL statements, up to `disconnect` or the end of the batch.
    Sql(&'a str),
}
