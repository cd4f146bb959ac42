//! The places that hold the stable queues.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::Row;
use rusqlite::types::Value as Sql;

use super::rows::{Stored, id, number};
use super::{Contents, unknown};
use crate::error::{Code, Error, Result};
use crate::rcl::string_literal;

pub(super) const CREATE_TABLES: &str = "
    create table rs_diskpartitions (
        id integer primary key, identity integer not null, logical_name text not null,
        name text not null, directory text not null, num_segs integer not null,
        is_dropped integer not null
    );";

#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub id: u64,
    /// Random, so that no other partition, of this home or another, has the same directory.
    pub identity: u64,
    pub name: String,
    /// The place that the DBA named.
    pub path: String,
    /// Our own, in that place. Nothing outside it is ever changed.
    pub directory: PathBuf,
    pub megabytes: u64,
    /// It takes no new segment, and is forgotten once the queues have left it.
    pub is_dropped: bool,
}

impl Contents {
    pub fn find_partition(&self, name: &str) -> Option<&Arc<Partition>> {
        let mut partitions = self.partitions.values();
        partitions.find(|partition| partition.name.eq_ignore_ascii_case(name))
    }

    pub fn partition(&self, name: &str) -> Result<&Arc<Partition>> {
        self.find_partition(name).ok_or_else(|| {
            let names = self.partitions.values().map(|it| it.name.clone());
            let remedy = "Create it first, with: create partition";
            unknown("Partition", name, names.collect(), remedy)
        })
    }

    pub fn edit_partition(&mut self, id: u64, edit: impl FnOnce(&mut Partition)) {
        if let Some(partition) = self.partitions.get_mut(&id) {
            edit(Arc::make_mut(partition));
        }
    }

    /// Fails while the server hibernates.
    pub fn check_awake(&self) -> Result<()> {
        let Some(tag) = &self.hibernation else {
            return Ok(());
        };
        let text = format!("Server '{}' is hibernating.", self.server_name());
        let hint = match tag.is_empty() {
            true => "Run: sysadmin hibernate_off".to_owned(),
            false => format!("Run: sysadmin hibernate_off, {}", string_literal(tag)),
        };
        Err(Error::new(Code::Hibernating, text).with_hint(hint))
    }
}

impl Stored for Partition {
    const TABLE: &'static str = "rs_diskpartitions";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            number(self.identity),
            self.name.clone().into(),
            self.path.clone().into(),
            self.directory.display().to_string().into(),
            number(self.megabytes),
            self.is_dropped.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Partition {
            id: id(row, 0)?,
            identity: id(row, 1)?,
            name: row.get(2)?,
            path: row.get(3)?,
            directory: row.get::<_, String>(4)?.into(),
            megabytes: id(row, 5)?,
            is_dropped: row.get(6)?,
        })
    }
}
