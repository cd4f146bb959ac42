//! Deletes the rows that a filter picks. It is ours and not SQL, so it agrees with the stream.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use crate::db::sqlite::file::from_sqlite;
use crate::db::sqlite::schema;
use crate::db::sqlite::sql::quote;
use crate::db::staging::RowChoice;
use crate::error::Result;

const FUNCTION: &str = "rs_is_purged";
const ANY_NUMBER_OF_ARGUMENTS: i32 = -1;

pub fn delete_rows(connection: &Connection, table: &str, choice: Option<RowChoice>) -> Result<u64> {
    if !schema::table_exists(connection, table)? {
        return Ok(0);
    }
    let table = quote(table);
    let mut statement = format!("delete from main.{table}");
    if let Some(RowChoice { columns, picks }) = choice {
        let flags = FunctionFlags::SQLITE_UTF8;
        connection.create_scalar_function(
            FUNCTION,
            ANY_NUMBER_OF_ARGUMENTS,
            flags,
            move |call| {
                let cells = (0..call.len()).map(|index| Some(from_sqlite(call.get_raw(index))));
                Ok(picks(&Vec::from_iter(cells)))
            },
        )?;
        // Unless it is qualified, a quoted name that is no column's reads as a string.
        let columns = columns.iter().map(|it| format!("{table}.{}", quote(it)));
        let columns = Vec::from_iter(columns).join(", ");
        statement.push_str(&format!(" where {FUNCTION}({columns})"));
    }
    Ok(connection.execute(&statement, [])? as u64)
}
