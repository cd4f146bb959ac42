//! SQLite as a primary, by triggers that write to a log table, and as a replicate.

mod capture;
mod dialect;
mod file;
mod gateway;
mod own_tables;
mod replicate;
mod schema;
mod snapshot;
mod sql;

use std::path::Path;

pub use capture::SqlitePrimary;
#[cfg(test)]
pub use file::from_sqlite;
pub use file::{check, create_if_missing, is_same_file, parse_path, sql_error};
pub use gateway::SqliteGateway;
pub use replicate::SqliteReplicate;

use super::Patience;
use crate::error::Result;

/// The version of the tables and triggers that repsh adds to a database.
const FORMAT_VERSION: i64 = 1;

pub fn detach(path: &Path, patience: Patience) -> Result<Vec<String>> {
    let database = file::Database::open(path, patience)?;
    database.write(|connection| {
        let mut removed = capture::remove_all(connection)?;
        removed.extend(own_tables::drop_all(connection, replicate::TABLES)?);
        Ok(removed)
    })
}
