//! How an object of the catalog is stored as a row of the RSSD.

use rusqlite::Row;
use rusqlite::types::Value as Sql;

use super::{Connection, Demand, Route};
use crate::db::Url;
use crate::error::Result;
use crate::json::{from_text, to_text};
use crate::rcl::DatabaseName;

/// An object that is one row of one table, with its id first.
pub trait Stored: PartialEq + Sized {
    const TABLE: &'static str;

    fn to_row(&self) -> Result<Vec<Sql>>;

    fn from_row(row: &Row<'_>) -> Result<Self>;
}

pub fn id(row: &Row<'_>, index: usize) -> rusqlite::Result<u64> {
    row.get::<_, i64>(index).map(|number| number as u64)
}

pub fn number(value: u64) -> Sql {
    Sql::Integer(value as i64)
}

pub fn json<T: serde::de::DeserializeOwned>(row: &Row<'_>, index: usize) -> Result<T> {
    from_text(&row.get::<_, String>(index)?)
}

impl Stored for Connection {
    const TABLE: &'static str = "rs_databases";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            number(self.identity),
            self.name.server.clone().into(),
            self.name.database.clone().into(),
            self.url.to_string().into(),
            self.username.clone().into(),
            self.log_transfer.into(),
            to_text(&self.agent)?.into(),
            to_text(&self.distributor)?.into(),
            to_text(&self.dsi)?.into(),
            to_text(&self.capture_start)?.into(),
            to_text(&self.upstream)?.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Connection {
            id: id(row, 0)?,
            identity: id(row, 1)?,
            name: DatabaseName {
                server: row.get(2)?,
                database: row.get(3)?,
            },
            url: Url::from_stored(&row.get::<_, String>(4)?)?,
            username: row.get(5)?,
            log_transfer: row.get(6)?,
            agent: json(row, 7)?,
            distributor: json(row, 8)?,
            dsi: json(row, 9)?,
            capture_start: json(row, 10)?,
            upstream: json(row, 11)?,
        })
    }
}

impl Stored for Route {
    const TABLE: &'static str = "rs_routes";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            number(self.identity),
            self.name.clone().into(),
            to_text(&self.way)?.into(),
            self.is_suspended.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Route {
            id: id(row, 0)?,
            identity: id(row, 1)?,
            name: row.get(2)?,
            way: json(row, 3)?,
            is_suspended: row.get(4)?,
        })
    }
}

impl Stored for Demand {
    const TABLE: &'static str = "rs_demands";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            number(self.route),
            number(self.primary),
            to_text(&self.terms)?.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Demand {
            id: id(row, 0)?,
            route: id(row, 1)?,
            primary: id(row, 2)?,
            terms: json(row, 3)?,
        })
    }
}
