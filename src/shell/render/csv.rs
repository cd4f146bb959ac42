//! Comma-separated values, quoted as RFC 4180 says.
//!
//! NULL is an empty field and an empty text is `""`. Text that a spreadsheet would take for a
//! formula gets an apostrophe before it, which spreadsheets read as "this is text".

use std::io::{self, Write};

use super::Format;
use crate::reply::{Cell, Column};
use crate::shell::Output;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Some spreadsheets split at a semicolon or a tab, and the next field could be a formula.
const NEEDS_QUOTES: [char; 6] = [',', '"', '\n', '\r', ';', '\t'];

pub struct Csv {
    headings: bool,
    has_written: bool,
}

impl Csv {
    pub fn new(headings: bool) -> Self {
        Csv {
            headings,
            has_written: false,
        }
    }
}

impl Format for Csv {
    fn columns(&mut self, output: &mut Output, columns: Vec<Column>) -> io::Result<()> {
        if !self.headings {
            return Ok(());
        }
        if std::mem::replace(&mut self.has_written, true) {
            writeln!(output)?;
        }
        self.row(
            output,
            columns
                .into_iter()
                .map(|column| Cell::Text(column.name))
                .collect(),
        )
    }

    fn row(&mut self, output: &mut Output, cells: Vec<Cell>) -> io::Result<()> {
        let field = |cell: &Cell| match cell {
            Cell::Null | Cell::Blank => String::new(),
            Cell::Text(text) => text_field(&output.value(text)),
            other => other.to_string(),
        };
        let line = cells.iter().map(field).collect::<Vec<_>>().join(",");
        // Readers skip an empty line, and would lose the row.
        writeln!(output, "{}", if line.is_empty() { "\"\"" } else { &line })
    }

    fn done(&mut self, _output: &mut Output, _rows_affected: Option<u64>) -> io::Result<()> {
        Ok(())
    }
}

fn text_field(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(FORMULA_STARTS) || text.starts_with(['\t', '\r']);
    let guard = if is_formula { "'" } else { "" };
    if text.is_empty() || text.contains(NEEDS_QUOTES) || text.trim() != text {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
