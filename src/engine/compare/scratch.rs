//! The file in which a round keeps its rows, so that no table's size shows in memory.
//!
//! Every query on it follows an index, since a sort would spill outside the home.

use std::path::Path;

use rusqlite::Connection;
use tempfile::TempDir;

use crate::change::Row;
use crate::error::{Error, Result};

const SET_UP: &str = "
    pragma journal_mode = off; pragma synchronous = off; pragma locking_mode = exclusive;
    pragma cache_size = -8192";

pub struct Scratch {
    pub database: Connection,
    _directory: TempDir,
}

impl Scratch {
    pub fn create(parent: &Path, tables: &[&str]) -> Result<Self> {
        const STATEMENTS_CACHED_MAX: usize = 32;

        let directory =
            TempDir::new_in(parent).map_err(|cause| Error::io("write in", parent, cause))?;
        let database = Connection::open(directory.path().join("compare.db"))?;
        database.set_prepared_statement_cache_capacity(STATEMENTS_CACHED_MAX);
        database.execute_batch(SET_UP)?;
        for statements in tables {
            database.execute_batch(statements)?;
        }
        // Never committed, so pages are written only when the cache is full.
        database.execute_batch("begin")?;
        Ok(Scratch {
            database,
            _directory: directory,
        })
    }
}

/// The row in a column of a result. NULL gives one with every column absent.
pub fn row_at(result: &rusqlite::Row<'_>, index: usize) -> rusqlite::Result<Row> {
    let bytes = result.get_ref(index)?.as_blob_or_null()?;
    Ok(Row::from_bytes(bytes.unwrap_or_default()))
}

/// Counts what is gathered to be sent in one go.
#[derive(Default)]
pub struct Batch {
    rows: usize,
    bytes: usize,
}

impl Batch {
    const ROWS_MAX: usize = 500;
    const BYTES_MAX: usize = 1024 * 1024;

    /// Says whether the batch is full with these, and if so begins the next.
    pub fn is_filled_by(&mut self, rows: &[&Row]) -> bool {
        self.rows += 1;
        self.bytes += rows.iter().map(|row| row.as_bytes().len()).sum::<usize>();
        let is_full = self.rows >= Self::ROWS_MAX || self.bytes >= Self::BYTES_MAX;
        if is_full {
            *self = Batch::default();
        }
        is_full
    }
}
