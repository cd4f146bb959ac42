//! The places that hold the stable queues.

use rusqlite::Row;
use rusqlite::types::Value as Sql;

use super::rows::{Stored, id, number};
use crate::error::Result;

pub(super) const CREATE_TABLES: &str = "
    create table rs_diskpartitions (id integer primary key);";

#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub id: u64,
}

impl Stored for Partition {
    const TABLE: &'static str = "rs_diskpartitions";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![number(self.id)])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Partition { id: id(row, 0)? })
    }
}
