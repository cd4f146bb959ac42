//! isql's layout. Monitoring scripts cut it at fixed offsets, so every blank is an interface.
//!
//! Widths come from the declared columns and never from the data, which lets rows stream.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{Format, rows_affected};
use crate::reply::{Cell, Column, ColumnKind};
use crate::shell::{Layout, Output};

/// The room that the tab at the start of a continuation line is taken to use.
const TAB_WIDTH: usize = 8;

pub struct Isql {
    layout: Layout,
    /// Empty between result sets.
    fields: Vec<Field>,
    rows_printed: usize,
}

struct Field {
    heading: String,
    kind: ColumnKind,
    width: usize,
    starts_new_line: bool,
}

impl Isql {
    pub fn new(layout: Layout) -> Self {
        Isql {
            layout,
            fields: Vec::new(),
            rows_printed: 0,
        }
    }

    fn lay_out(&self, output: &Output, columns: Vec<Column>) -> Vec<Field> {
        let separator_width = self.layout.separator.width();
        let mut used = separator_width;
        let mut fields = Vec::with_capacity(columns.len());

        for column in columns {
            let heading = output.value(&column.name).into_owned();
            let width = column.width.max(heading.width());
            let needed = width + separator_width;

            let starts_new_line = !fields.is_empty() && used + needed > self.layout.line_width;
            if starts_new_line {
                used = TAB_WIDTH + separator_width;
            }
            used += needed;
            fields.push(Field {
                heading,
                kind: column.kind,
                width,
                starts_new_line,
            });
        }
        fields
    }

    fn write_headings(&self, output: &mut Output) -> io::Result<()> {
        if !self.layout.headings {
            return Ok(());
        }
        let names = self.fields.iter().map(|field| &field.heading);
        self.write_line(output, names, false)?;
        let dashes = self.fields.iter().map(|field| "-".repeat(field.width));
        self.write_line(output, dashes, false)
    }

    fn write_line(
        &self,
        output: &mut Output,
        texts: impl Iterator<Item = impl AsRef<str>>,
        is_data: bool,
    ) -> io::Result<()> {
        let separator = &self.layout.separator;
        let mut line = separator.clone();

        for (field, text) in self.fields.iter().zip(texts) {
            if field.starts_new_line {
                line.push_str("\n\t");
                line.push_str(separator);
            }
            let text = output.value(text.as_ref());
            let padding = std::iter::repeat_n(' ', field.width.saturating_sub(text.width()));
            if is_data && field.kind == ColumnKind::Number {
                line.extend(padding);
                line.push_str(&text);
            } else {
                line.push_str(&text);
                line.extend(padding);
            }
            line.push_str(separator);
        }
        writeln!(output, "{line}")
    }
}

impl Format for Isql {
    fn columns(&mut self, output: &mut Output, columns: Vec<Column>) -> io::Result<()> {
        self.fields = self.lay_out(output, columns);
        self.rows_printed = 0;
        self.write_headings(output)
    }

    fn row(&mut self, output: &mut Output, cells: Vec<Cell>) -> io::Result<()> {
        if let Some(interval) = self.layout.rows_per_heading
            && self.rows_printed > 0
            && self.rows_printed % interval == 0
        {
            self.write_headings(output)?;
        }
        self.rows_printed += 1;
        self.write_line(output, cells.iter().map(Cell::to_string), true)
    }

    fn done(&mut self, output: &mut Output, count: Option<u64>) -> io::Result<()> {
        let had_result_set = !std::mem::take(&mut self.fields).is_empty();
        let Some(count) = count else {
            return Ok(());
        };
        if had_result_set {
            writeln!(output)?;
        }
        writeln!(output, "{}", rows_affected(count))
    }
}
