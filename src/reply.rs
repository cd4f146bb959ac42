//! What a command answers with: typed result sets and messages, streamed one piece at a time.
//!
//! The engine never prints. It sends these to a [`Sink`], and the shell renders them.

use serde::{Deserialize, Serialize};

use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Opens a result set.
    Columns(Vec<Column>),
    Row(Vec<Cell>),
    /// Closes the open result set, if any. A count prints as "(N rows affected)".
    Done {
        rows_affected: Option<u64>,
    },
    Message(String),
    /// A command failed. Closes the open result set, if any.
    Error(Error),
    /// Shown on a terminal only, until the next reply or the end of the batch.
    Progress(Progress),
    /// What comes up to `EndReport` is read as one piece, so a terminal pages it as one.
    BeginReport,
    EndReport,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: ColumnKind,
    /// The declared display width. A longer value is printed whole, never cut.
    pub width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    /// Right-aligned.
    Number,
    /// Left-aligned.
    Text,
}

/// One value. SQLite lets a column hold values of any type, so a cell carries its own.
///
/// Its encoding crosses the network between releases, so a new variant goes last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    Null,
    /// No value, printed as blanks where `Null` prints as NULL: the Spid of a stopped thread.
    Blank,
    Integer(i64),
    Real(f64),
    Text(String),
    Binary(Vec<u8>),
    /// An exact number that neither of the other two can hold, in digits.
    Decimal(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub label: String,
    pub done: u64,
    pub total: u64,
}

/// Takes replies as they are made. A sink that can take no more cancels the batch.
pub trait Sink {
    fn send(&mut self, reply: Reply);

    /// Says that the next reply may be long in coming.
    fn flush(&mut self) {}

    /// Says which server the replies that follow come from. A session may learn it only now.
    fn set_server_name(&mut self, _name: &str) {}
}

impl Sink for Vec<Reply> {
    fn send(&mut self, reply: Reply) {
        self.push(reply);
    }
}

impl Column {
    pub fn text(name: &str, width: usize) -> Self {
        Column {
            name: name.to_owned(),
            kind: ColumnKind::Text,
            width,
        }
    }

    pub fn number(name: &str, width: usize) -> Self {
        Column {
            name: name.to_owned(),
            kind: ColumnKind::Number,
            width,
        }
    }

    /// As wide as isql makes an `int`.
    pub fn int(name: &str) -> Self {
        Column::number(name, 11)
    }
}

impl Cell {
    /// An integer if the value is whole.
    pub fn number(value: f64) -> Self {
        if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
            Cell::Integer(value as i64)
        } else {
            Cell::Real(value)
        }
    }
}

/// The value as text, before any escaping or padding.
impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Cell::Null => f.write_str("NULL"),
            Cell::Blank => Ok(()),
            Cell::Integer(number) => write!(f, "{number}"),
            // Debug keeps the ".0" and switches to an exponent; both forms read back exactly.
            Cell::Real(number) => write!(f, "{number:?}"),
            Cell::Text(text) | Cell::Decimal(text) => f.write_str(text),
            Cell::Binary(bytes) => {
                f.write_str("0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Cell::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Cell::Text(text)
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Cell::Integer(i64::try_from(number).unwrap_or(i64::MAX))
    }
}
