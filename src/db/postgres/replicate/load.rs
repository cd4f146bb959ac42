//! Streams rows into a table with COPY.

use super::shape::Shape;
use crate::change::Value;
use crate::db::postgres::client::Client;
use crate::db::postgres::sql;
use crate::error::{Code, Error, Result};

const PIECE_BYTES: usize = 64 * 1024;

pub struct Load {
    pub statement: String,
    written: Vec<usize>,
    lines: Vec<u8>,
    rows: u64,
}

impl Load {
    /// Every row is to give values to just the `written` columns. A table that was made or
    /// truncated in this transaction `is_fresh`, and its rows need never be vacuumed.
    pub fn begin(
        client: &mut Client,
        shape: &Shape,
        written: Vec<usize>,
        is_fresh: bool,
    ) -> Result<Self> {
        let names = sql::list(written.iter().map(|&index| &shape.columns[index].quoted));
        let freezes = is_fresh && !shape.relation.is_partitioned;
        let options = if freezes { " (freeze)" } else { "" };
        let statement = format!(
            "copy {} ({names}) from stdin{options}",
            shape.relation.quoted()
        );
        client.begin_stream(&statement)?;
        Ok(Load {
            statement,
            written,
            lines: Vec::with_capacity(2 * PIECE_BYTES),
            rows: 0,
        })
    }

    /// After an error the load must still be finished, for the connection to be of further use.
    pub fn push(
        &mut self,
        client: &mut Client,
        shape: &Shape,
        row: &[Option<Value<'_>>],
    ) -> Result<()> {
        let start = self.lines.len();
        for &index in &self.written {
            let value = row[index].unwrap_or(Value::Null);
            let written = shape.columns[index].write_field(value, &mut self.lines);
            written.inspect_err(|_| self.lines.truncate(start))?;
            self.lines.push(b'\t');
        }
        self.lines.pop();
        self.lines.push(b'\n');
        self.rows += 1;

        if self.lines.len() >= PIECE_BYTES {
            client.send_data(&self.lines)?;
            self.lines.clear();
        }
        Ok(())
    }

    pub fn finish(self, client: &mut Client) -> Result<()> {
        client.send_data(&self.lines)?;
        let taken = client.end_copy()?;
        if taken != self.rows {
            let text = format!(
                "A trigger at the replicate kept {taken} of {} rows.",
                self.rows
            );
            return Err(Error::new(Code::Database, text));
        }
        Ok(())
    }
}
