//! Logical connections: each names an active database and its standby.

use rusqlite::Row;
use rusqlite::types::Value as Sql;

use super::rows::{Stored, id, number};
use crate::error::Result;

pub(super) const CREATE_TABLES: &str = "
    create table rs_logical_connections (ldbid integer primary key);";

#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    pub id: u64,
}

impl Stored for Pair {
    const TABLE: &'static str = "rs_logical_connections";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![number(self.id)])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Pair { id: id(row, 0)? })
    }
}

impl super::Contents {
    /// The active connection of the logical connection of this name.
    pub fn active_for(
        &self,
        _name: &crate::rcl::DatabaseName,
    ) -> Option<&std::sync::Arc<super::Connection>> {
        None
    }

    /// How commands name this connection in a definition or a subscription.
    pub fn name_in_commands(&self, connection: u64) -> &crate::rcl::DatabaseName {
        &self.connections[&connection].name
    }
}
