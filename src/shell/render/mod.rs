//! Output formats. Each is given a result a piece at a time, so none has to hold a whole one.

mod csv;
mod isql;
mod json;
mod table;
mod vertical;

use std::io::{self, Write};

use super::{FormatName, Layout, Output};
use crate::reply::{Cell, Column};

pub trait Format {
    /// Opens a result set.
    fn columns(&mut self, output: &mut Output, columns: Vec<Column>) -> io::Result<()>;

    fn row(&mut self, output: &mut Output, cells: Vec<Cell>) -> io::Result<()>;

    /// Closes the open result set, if there is one.
    fn done(&mut self, output: &mut Output, rows_affected: Option<u64>) -> io::Result<()>;
}

impl FormatName {
    pub(super) fn open(self, layout: &Layout) -> Box<dyn Format> {
        match self {
            FormatName::Isql => Box::new(isql::Isql::new(layout.clone())),
            FormatName::Table => Box::new(table::Boxed::new(layout.clone())),
            FormatName::Vertical => Box::new(vertical::Vertical::default()),
            FormatName::Csv => Box::new(csv::Csv::new(layout.headings)),
            FormatName::Json => Box::new(json::Json::default()),
        }
    }

    /// Whether a program reads the output, which must then hold nothing but rows.
    pub(super) fn is_for_programs(self) -> bool {
        matches!(self, FormatName::Csv | FormatName::Json)
    }
}

pub fn rows_affected(count: u64) -> String {
    let noun = if count == 1 { "row" } else { "rows" };
    format!("({count} {noun} affected)")
}

/// The footer of the formats that people read. `rows` is `None` when there was no result set.
fn write_count(output: &mut Output, rows: Option<u64>, affected: Option<u64>) -> io::Result<()> {
    match (rows, affected) {
        (Some(0), _) => writeln!(output, "(no rows)"),
        (Some(1), Some(_)) => writeln!(output, "(1 row)"),
        (Some(rows), Some(_)) => writeln!(output, "({rows} rows)"),
        (None, Some(count)) => writeln!(output, "{}", rows_affected(count)),
        (_, None) => Ok(()),
    }
}
