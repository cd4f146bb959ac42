//! A primary at one commit, for the initial copy.
//!
//! In write-ahead mode that is one long read. In rollback-journal mode a long read would hold up
//! every writer, so the file is first copied, at the speed of the disk, and that copy is read.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OptionalExtension};
use tempfile::TempDir;

use super::file::{Database, from_sqlite};
use super::sql::quote;
use super::{capture, schema};
use crate::change::{Mark, Table};
use crate::db::{RowSink, Snapshot, TableSchema};
use crate::error::{Code, Error, Result};

pub struct SqliteSnapshot {
    connection: Connection,
    mark: Mark,
    tables: Vec<schema::UserTable>,
    _scratch: Option<TempDir>,
}

impl SqliteSnapshot {
    pub fn take(database: Database, generation: u32, scratch: &Path) -> Result<Self> {
        let (connection, scratch) = begin_long_read(database, scratch)?;
        let mark = capture::head(&connection, generation)?;
        let tables = schema::read_user_tables(&connection, &|_| true)?;
        Ok(SqliteSnapshot {
            connection,
            mark,
            tables,
            _scratch: scratch,
        })
    }
}

/// A connection in a read transaction that holds up no writer, and the directory that it needs.
pub fn begin_long_read(
    database: Database,
    scratch: &Path,
) -> Result<(Connection, Option<TempDir>)> {
    let (connection, directory) = if database.is_wal {
        (database.connection, None)
    } else {
        let directory =
            TempDir::new_in(scratch).map_err(|cause| Error::io("write in", scratch, cause))?;
        (
            copy_into(&database.connection, directory.path())?,
            Some(directory),
        )
    };
    connection.execute_batch("begin")?;
    Ok((connection, directory))
}

/// Gives each row of a query that has `width` columns.
pub fn read_rows(
    connection: &Connection,
    query: &str,
    width: usize,
    sink: &mut RowSink<'_>,
) -> Result<()> {
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let mut cells = Vec::with_capacity(width);
        for index in 0..width {
            cells.push(Some(from_sqlite(row.get_ref(index)?)));
        }
        sink(&cells)?;
    }
    Ok(())
}

fn copy_into(source: &Connection, directory: &Path) -> Result<Connection> {
    const ALL_PAGES: i32 = -1;

    let mut copy = Connection::open(directory.join("snapshot.db"))?;
    copy.execute_batch("pragma journal_mode = off; pragma synchronous = off")?;
    if Backup::new(source, &mut copy)?.step(ALL_PAGES)? != StepResult::Done {
        return Err(Error::new(
            Code::Busy,
            "The database is locked, so its copy must wait.",
        ));
    }
    Ok(copy)
}

impl Snapshot for SqliteSnapshot {
    fn mark(&self) -> Mark {
        self.mark
    }

    fn schema(&self, name: &str) -> Result<Option<TableSchema>> {
        let table = self
            .tables
            .iter()
            .find(|table| table.objects.name.eq_ignore_ascii_case(name));
        Ok(table.and_then(|table| table.listed().schema.ok()))
    }

    fn count_rows(&self, table: &Table) -> Result<u64> {
        let query = format!("select count(*) from {}", quote(&table.name));
        let count: i64 = self.connection.query_row(&query, [], |row| row.get(0))?;
        Ok(count.unsigned_abs())
    }

    fn last_generated_key(&self, table: &Table) -> Result<Option<i64>> {
        if !schema::table_exists(&self.connection, "sqlite_sequence")? {
            return Ok(None);
        }
        let query = "select cast(seq as integer) from sqlite_sequence where name = ?1";
        let last = self
            .connection
            .query_row(query, [&table.name], |row| row.get(0));
        Ok(last.optional()?.flatten())
    }

    fn scan(&self, table: &Table, sink: &mut RowSink<'_>) -> Result<()> {
        // NOT INDEXED keeps the rows in their stored order, even where an index covers them all.
        let query = format!("select * from {} not indexed", quote(&table.name));
        read_rows(&self.connection, &query, table.columns.len(), sink)
    }
}
