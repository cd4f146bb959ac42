//! Rows as compact bytes. A column may be absent, which is not the same as NULL.
//!
//! Each value is a tag and its data. A run of absent columns takes one tag and a count, and
//! absent columns at the end take nothing, so an update of one column is small in any table.

use std::fmt;

use bytes::Bytes;

use super::table::Table;
use super::wire;

const ABSENT: u8 = 0;
const NULL: u8 = 1;
const INTEGER: u8 = 2;
const REAL: u8 = 3;
const TEXT: u8 = 4;
const BLOB: u8 = 5;

/// How much of a long value a message shows.
const SHOWN_BYTES_MAX: usize = 60;

/// Text is bytes, because a database may hold text that is not valid UTF-8.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

/// Identity, not SQL's equality: NULL equals NULL, and 1 is not 1.0.
impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Integer(left), Value::Integer(right)) => left == right,
            (Value::Real(left), Value::Real(right)) => left.to_bits() == right.to_bits(),
            (Value::Text(left), Value::Text(right)) => left == right,
            (Value::Blob(left), Value::Blob(right)) => left == right,
            _ => false,
        }
    }
}

/// For messages: like an SQL literal, but cut short when long.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = match *self {
            Value::Null => return f.write_str("NULL"),
            Value::Integer(number) => return write!(f, "{number}"),
            Value::Real(number) => return write!(f, "{number:?}"),
            Value::Text(bytes) | Value::Blob(bytes) => bytes,
        };
        let shown = &bytes[..bytes.len().min(SHOWN_BYTES_MAX)];
        if matches!(self, Value::Text(_)) {
            write!(
                f,
                "'{}'",
                String::from_utf8_lossy(shown).replace('\'', "''")
            )?;
        } else {
            f.write_str("x'")?;
            shown.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            f.write_str("'")?;
        }
        if shown.len() < bytes.len() {
            write!(f, "... ({} bytes)", bytes.len())?;
        }
        Ok(())
    }
}

/// The default row has every column absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Row(pub(super) Bytes);

impl Row {
    /// Takes what `as_bytes` gave.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Row(Bytes::copy_from_slice(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The columns in order, `None` for an absent one. Never ends: take as many as the table has.
    pub fn cells(&self) -> Cells<'_> {
        Cells {
            rest: &self.0,
            absent_left: 0,
        }
    }

    /// The first `width` columns of a row that has none absent, sharing its memory.
    pub fn first_columns(&self, width: usize) -> Row {
        let mut cells = self.cells();
        cells.by_ref().take(width).for_each(drop);
        Row(self.0.slice(..self.0.len() - cells.rest.len()))
    }

    pub fn to_cells(&self, width: usize) -> Vec<Option<Value<'_>>> {
        let mut cells = Vec::with_capacity(width);
        cells.extend(self.cells().take(width));
        cells
    }
}

impl<'a> FromIterator<Option<Value<'a>>> for Row {
    fn from_iter<I: IntoIterator<Item = Option<Value<'a>>>>(cells: I) -> Self {
        RowBuilder::default().build(cells)
    }
}

pub struct Cells<'a> {
    rest: &'a [u8],
    absent_left: u64,
}

impl<'a> Cells<'a> {
    /// Whether all the remaining columns are absent.
    pub fn is_spent(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    fn take_value(&mut self) -> Option<Value<'a>> {
        let rest = &mut self.rest;
        match wire::take_byte(rest)? {
            NULL => Some(Value::Null),
            INTEGER => wire::take_signed(rest).map(Value::Integer),
            REAL => wire::take_array(rest)
                .map(f64::from_le_bytes)
                .map(Value::Real),
            TEXT => wire::take_bytes(rest).map(Value::Text),
            BLOB => wire::take_bytes(rest).map(Value::Blob),
            _ => {
                self.absent_left = wire::take_number(rest)?.saturating_sub(1);
                None
            }
        }
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Option<Value<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.absent_left > 0 {
            self.absent_left -= 1;
            return Some(None);
        }
        Some(self.take_value())
    }
}

/// Builds rows one after another in a buffer that it reuses.
#[derive(Default)]
pub struct RowBuilder {
    buffer: Vec<u8>,
    absent_run: u64,
}

impl RowBuilder {
    /// A row larger than this is handed over rather than copied, and the buffer starts afresh.
    const REUSED_BYTES_MAX: usize = 64 * 1024;

    #[inline]
    pub fn push(&mut self, cell: Option<Value<'_>>) {
        let Some(value) = cell else {
            self.absent_run += 1;
            return;
        };
        let out = &mut self.buffer;
        if self.absent_run > 0 {
            out.push(ABSENT);
            wire::put_number(out, std::mem::take(&mut self.absent_run));
        }
        match value {
            Value::Null => out.push(NULL),
            Value::Integer(number) => {
                out.push(INTEGER);
                wire::put_signed(out, number);
            }
            Value::Real(number) => {
                out.push(REAL);
                out.extend_from_slice(&number.to_le_bytes());
            }
            Value::Text(bytes) => {
                out.push(TEXT);
                wire::put_bytes(out, bytes);
            }
            Value::Blob(bytes) => {
                out.push(BLOB);
                wire::put_bytes(out, bytes);
            }
        }
    }

    pub fn finish(&mut self) -> Row {
        self.absent_run = 0;
        if self.buffer.len() > Self::REUSED_BYTES_MAX {
            return Row(std::mem::take(&mut self.buffer).into());
        }
        let row = Row(Bytes::copy_from_slice(&self.buffer));
        self.buffer.clear();
        row
    }

    /// Shows the first `width` columns of the row to `look`, and starts afresh.
    pub fn lend<T>(&mut self, width: usize, look: impl FnOnce(&[Option<Value<'_>>]) -> T) -> T {
        let cells = Cells {
            rest: &self.buffer,
            absent_left: 0,
        };
        let mut row = Vec::with_capacity(width);
        row.extend(cells.take(width));
        let outcome = look(&row);
        self.buffer.clear();
        self.absent_run = 0;
        outcome
    }

    pub fn build<'a>(&mut self, cells: impl IntoIterator<Item = Option<Value<'a>>>) -> Row {
        for cell in cells {
            self.push(cell);
        }
        self.finish()
    }

    /// The before and after of an update or delete. Unless `whole`, the first is only what finds
    /// the row, and the second only the columns that changed.
    pub fn images(
        &mut self,
        table: &Table,
        old: &[Option<Value<'_>>],
        new: &[Option<Value<'_>>],
        whole: bool,
    ) -> (Row, Row) {
        let by_key = !whole && table.key_identifies(old);
        let finds_row = |index: usize| !by_key || table.key.contains(&index);
        let before = self.build(
            old.iter()
                .enumerate()
                .map(|(index, old)| old.filter(|_| finds_row(index))),
        );
        let after = self.build(
            old.iter()
                .zip(new)
                .map(|(old, new)| new.filter(|_| whole || old != new)),
        );
        (before, after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_and_absence_reads_back() {
        let cells = vec![
            None,
            None,
            Some(Value::Null),
            Some(Value::Integer(i64::MIN)),
            Some(Value::Integer(i64::MAX)),
            None,
            Some(Value::Real(-0.0)),
            Some(Value::Text(b"nul \0 and \xff")),
            Some(Value::Blob(b"")),
            None,
        ];
        let row: Row = cells.iter().copied().collect();
        assert_eq!(row.to_cells(cells.len()), cells);
    }

    #[test]
    fn one_column_of_a_wide_row_takes_a_few_bytes() {
        let cells = (0..1000).map(|index| (index == 500).then_some(Value::Integer(7)));
        assert_eq!(cells.collect::<Row>().as_bytes().len(), 5);
    }
}
