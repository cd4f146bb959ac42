//! Output formats. Each is given a result a piece at a time, so none has to hold a whole one.

mod isql;

use std::io;

pub use isql::Isql;

use super::Output;
use crate::error::Error;
use crate::reply::{Cell, Column};

pub trait Format {
    /// Opens a result set.
    fn columns(&mut self, output: &mut Output, columns: Vec<Column>) -> io::Result<()>;

    fn row(&mut self, output: &mut Output, cells: &[Cell]) -> io::Result<()>;

    /// Closes the open result set, if there is one.
    fn done(&mut self, output: &mut Output, rows_affected: Option<u64>) -> io::Result<()>;

    fn message(&mut self, output: &mut Output, text: &str) -> io::Result<()>;

    fn error(&mut self, output: &mut Output, server: &str, error: &Error) -> io::Result<()>;
}
