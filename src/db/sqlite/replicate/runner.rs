//! Runs the statements of one batch, keeping the last at hand for a run of changes that are alike.

use std::sync::Arc;

use rusqlite::{CachedStatement, Connection};

use crate::change::Value;
use crate::db::Trace;
use crate::db::sqlite::file::to_sqlite;
use crate::error::Result;

pub struct Runner<'a> {
    pub connection: &'a Connection,
    pub statements_run: u64,
    trace: Option<Trace<'a>>,
    /// Found again by the address of its text, which saves hashing that for each row.
    last: Option<(Arc<str>, CachedStatement<'a>)>,
}

impl<'a> Runner<'a> {
    pub fn new(connection: &'a Connection, trace: Option<Trace<'a>>) -> Self {
        Runner {
            connection,
            statements_run: 0,
            trace,
            last: None,
        }
    }

    /// Returns how many rows the statement changed.
    pub fn execute<'v>(
        &mut self,
        sql: &Arc<str>,
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<usize> {
        Ok(self.bound(sql, values)?.raw_execute()?)
    }

    /// For a statement that may give rows, which nobody wants.
    pub fn run<'v>(
        &mut self,
        sql: &Arc<str>,
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<()> {
        let mut rows = self.bound(sql, values)?.raw_query();
        while rows.next()?.is_some() {}
        Ok(())
    }

    /// Returns the first value of the first row.
    pub fn query<'v>(
        &mut self,
        sql: &Arc<str>,
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<Option<i64>> {
        let mut rows = self.bound(sql, values)?.raw_query();
        Ok(rows.next()?.map(|row| row.get(0)).transpose()?)
    }

    fn bound<'v>(
        &mut self,
        sql: &Arc<str>,
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<&mut CachedStatement<'a>> {
        self.last.take_if(|(last, _)| !Arc::ptr_eq(last, sql));
        let (_, statement) = match &mut self.last {
            Some(last) => last,
            none => none.insert((Arc::clone(sql), self.connection.prepare_cached(sql)?)),
        };
        for (number, value) in (1..).zip(values) {
            statement.raw_bind_parameter::<usize, _>(number, to_sqlite(value))?;
        }
        self.statements_run += 1;
        if let Some(trace) = self.trace {
            // SQLite gives nothing if the values make the text too long.
            trace(statement.expanded_sql().as_deref().unwrap_or(sql));
        }
        Ok(statement)
    }
}
