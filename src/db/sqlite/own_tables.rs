//! The tables that repsh adds to a database. A comment in their definition marks them as ours,
//! so that an application's table of the same name is never read, written or dropped by mistake.

use rusqlite::{Connection, OptionalExtension};

use super::{capture, replicate};
use crate::error::{Code, Error, Result};

const MARK: &str = "/* repsh */";

pub fn is_reserved_name(name: &str) -> bool {
    let mut reserved = capture::TABLES.iter().chain(replicate::TABLES);
    reserved.any(|table| table.eq_ignore_ascii_case(name))
}

pub fn is_ours(name: &str, sql: &str) -> bool {
    is_reserved_name(name) && sql.contains(MARK)
}

pub fn exists(connection: &Connection, name: &str) -> Result<bool> {
    Ok(definition(connection, name)?.is_some_and(|sql| is_ours(name, &sql)))
}

/// Does nothing if we have made the table already. `options` follow the columns.
pub fn create(connection: &Connection, name: &str, columns: &str, options: &str) -> Result<()> {
    match definition(connection, name)? {
        Some(sql) if is_ours(name, &sql) => Ok(()),
        Some(_) => {
            let text =
                format!("The database has a table '{name}' of its own, and repsh needs that name.");
            Err(Error::new(Code::AlreadyExists, text).with_hint("Rename that table."))
        }
        None => Ok(connection.execute_batch(&format!(
            "create table main.{name} ({MARK} {columns}) {options}"
        ))?),
    }
}

/// Drops those of `names` that exist, and returns them.
pub fn drop_all(connection: &Connection, names: &[&str]) -> Result<Vec<String>> {
    let mut dropped = Vec::new();
    for &name in names {
        if exists(connection, name)? {
            connection.execute_batch(&format!("drop table main.{name}"))?;
            dropped.push(name.to_owned());
        }
    }
    Ok(dropped)
}

fn definition(connection: &Connection, name: &str) -> Result<Option<String>> {
    let query =
        "select sql from main.sqlite_master where type = 'table' and name = ?1 collate nocase";
    Ok(connection
        .prepare_cached(query)?
        .query_row([name], |row| row.get(0))
        .optional()?)
}
