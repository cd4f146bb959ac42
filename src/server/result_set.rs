//! Holds a result until its last row has shown which type each column needs.
//!
//! TDS declares one type for a column, ahead of its rows, while a cell may hold any. A large result
//! waits in a file.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use tempfile::SpooledTempFile;

use crate::cancel::Cancel;
use crate::reply::{Cell, Column, ColumnKind};
use crate::session::extension;
use crate::tds::response::{Datum, Described, Dialect, Responder, Storage};
use crate::tds::token::tag;
use crate::tds::wire::Encoder;

const MEMORY_BYTES_MAX: usize = 256 * 1024;
/// Every integer up to this is exact as a float.
const EXACT_IN_FLOAT_MAX: u64 = 1 << 53;
/// The most that encoding adds to a cell's own bytes.
const CELL_OVERHEAD_BYTES: usize = 11;

/// What has been seen in one column.
#[derive(Clone, Default)]
struct Survey {
    /// The largest magnitude among its integers.
    integers: Option<u64>,
    has_reals: bool,
    has_binary: bool,
    has_text: bool,
    /// TDS 5.0 has no way to send these.
    has_empty: bool,
    /// The most bytes that a value takes as text, and as it is.
    text_bytes: usize,
    own_bytes: usize,
}

#[derive(Clone, Copy)]
struct Plan {
    storage: Storage,
    has_cells: bool,
}

pub struct ResultSet {
    columns: Vec<Column>,
    surveys: Vec<Survey>,
    rows: BufWriter<SpooledTempFile>,
    row_count: u64,
}

impl ResultSet {
    pub fn new(columns: Vec<Column>, scratch: PathBuf) -> Self {
        ResultSet {
            surveys: vec![Survey::default(); columns.len()],
            columns,
            rows: BufWriter::new(SpooledTempFile::new_in(MEMORY_BYTES_MAX, scratch)),
            row_count: 0,
        }
    }

    pub fn push(&mut self, cells: &[Cell], dialect: &Dialect) -> io::Result<()> {
        for (survey, cell) in self.surveys.iter_mut().zip(cells) {
            survey.note(cell, dialect);
        }
        let row = postcard::to_stdvec(cells).map_err(io::Error::other)?;
        self.rows.write_all(&row.len().to_ne_bytes())?;
        self.rows.write_all(&row)?;
        self.row_count += 1;
        Ok(())
    }

    pub fn write(
        self,
        responder: &mut Responder,
        is_ours: bool,
        cancel: &Cancel,
    ) -> io::Result<()> {
        let (mut plans, mut described) = (Vec::new(), Vec::new());
        for (column, survey) in self.columns.iter().zip(&self.surveys) {
            let plan = survey.plan(column, responder, is_ours);
            let user_type = match is_ours {
                true => extension::user_type(column, plan.has_cells),
                false => 0,
            };
            described.push(Described {
                name: &column.name,
                user_type,
                storage: plan.storage,
            });
            plans.push(plan);
        }
        responder.write(|dialect, out| dialect.columns(out, &described))?;

        let mut file = self.rows.into_inner()?;
        file.rewind()?;
        let mut rows = BufReader::new(file);
        for _ in (0..self.row_count).take_while(|_| !cancel.is_requested()) {
            let mut length = 0_usize.to_ne_bytes();
            rows.read_exact(&mut length)?;
            let mut row = vec![0; usize::from_ne_bytes(length)];
            rows.read_exact(&mut row)?;
            let cells: Vec<Cell> = postcard::from_bytes(&row).map_err(io::Error::other)?;
            responder.write(|dialect, out| {
                out.u8(tag::ROW);
                for (plan, cell) in plans.iter().zip(&cells) {
                    plan.write(cell, dialect, out);
                }
            })?;
        }
        Ok(())
    }
}

impl Survey {
    fn note(&mut self, cell: &Cell, dialect: &Dialect) {
        match cell {
            Cell::Null => return,
            Cell::Integer(value) => self.integers = self.integers.max(Some(value.unsigned_abs())),
            Cell::Real(_) => self.has_reals = true,
            Cell::Binary(_) => self.has_binary = true,
            Cell::Blank | Cell::Text(_) | Cell::Decimal(_) => self.has_text = true,
        }
        let text = cell.to_string();
        let own_bytes = match cell {
            Cell::Binary(bytes) => bytes.len(),
            _ => text.len(),
        };
        self.has_empty |= own_bytes == 0;
        self.own_bytes = self.own_bytes.max(own_bytes);
        self.text_bytes = self.text_bytes.max(dialect.encode(&text).len());
    }

    fn plan(&self, column: &Column, responder: &Responder, is_ours: bool) -> Plan {
        let kinds = [
            self.integers.is_some(),
            self.has_reals,
            self.has_binary,
            self.has_text,
        ];
        let kind_count = kinds.into_iter().filter(|&is_seen| is_seen).count();
        if is_ours && (kind_count > 1 || self.has_empty) {
            return Plan {
                storage: Storage::Binary(self.own_bytes + CELL_OVERHEAD_BYTES),
                has_cells: true,
            };
        }

        let largest = self.integers.unwrap_or(0);
        let keeps_types = is_ours || !responder.wants_values_spelled;
        let storage = match kinds {
            [false, false, true, false] if keeps_types => Storage::Binary(self.own_bytes),
            [_, true, false, false] if keeps_types && largest <= EXACT_IN_FLOAT_MAX => {
                Storage::Float
            }
            [has_integers, false, false, false]
                if has_integers || column.kind == ColumnKind::Number =>
            {
                Storage::Integer(if largest > i32::MAX as u64 { 8 } else { 4 })
            }
            // Other clients take their layout from the declared length.
            _ => {
                let declared_bytes = column.width * responder.dialect.encode(" ").len();
                Storage::Text(self.text_bytes.max(declared_bytes))
            }
        };
        Plan {
            storage,
            has_cells: false,
        }
    }
}

impl Plan {
    fn write(self, cell: &Cell, dialect: &Dialect, out: &mut Encoder) {
        let encoded;
        let datum = match (cell, self.storage) {
            (Cell::Null, _) => Datum::Null,
            _ if self.has_cells => {
                encoded = postcard::to_stdvec(cell).unwrap_or_default();
                Datum::Bytes(&encoded)
            }
            (Cell::Integer(value), Storage::Integer(_)) => Datum::Integer(*value),
            (Cell::Integer(value), Storage::Float) => Datum::Float(*value as f64),
            (Cell::Real(value), Storage::Float) => Datum::Float(*value),
            (Cell::Binary(bytes), Storage::Binary(_)) => Datum::Bytes(bytes),
            _ => {
                encoded = dialect.encode(&cell.to_string());
                Datum::Bytes(&encoded)
            }
        };
        dialect.value(out, self.storage, datum);
    }
}
