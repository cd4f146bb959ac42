//! How each of the catalog's objects is stored as a row of the RSSD.

use rusqlite::Row;
use rusqlite::types::Value as Sql;

use super::{Connection, Definition, Demand, Feed, Route, Subscription};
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

fn number(value: u64) -> Sql {
    Sql::Integer(value as i64)
}

fn json<T: serde::de::DeserializeOwned>(row: &Row<'_>, index: usize) -> Result<T> {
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

impl Stored for Definition {
    const TABLE: &'static str = "rs_objects";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            self.name.clone().into(),
            number(self.primary),
            to_text(&self.scope)?.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Definition {
            id: id(row, 0)?,
            name: row.get(1)?,
            primary: id(row, 2)?,
            scope: json(row, 3)?,
        })
    }
}

impl Stored for Subscription {
    const TABLE: &'static str = "rs_subscriptions";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            self.name.clone().into(),
            number(self.definition),
            number(self.replicate),
            self.filter.as_ref().map(ToString::to_string).into(),
            to_text(&self.start)?.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Subscription {
            id: id(row, 0)?,
            name: row.get(1)?,
            definition: id(row, 2)?,
            replicate: id(row, 3)?,
            filter: row
                .get::<_, Option<String>>(4)?
                .map(|text| text.parse())
                .transpose()?,
            start: json(row, 5)?,
        })
    }
}

impl Stored for Feed {
    const TABLE: &'static str = "rs_feeds";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            number(self.definition),
            number(self.replicate),
            self.source.clone().into(),
            self.target.clone().into(),
            to_text(&self.state)?.into(),
            number(self.copy_number),
            number(self.table_version),
            to_text(&self.witness)?.into(),
            self.gone.into(),
            self.uses_own_key.into(),
            self.is_replaceable.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Feed {
            id: id(row, 0)?,
            definition: id(row, 1)?,
            replicate: id(row, 2)?,
            source: row.get(3)?,
            target: row.get(4)?,
            state: json(row, 5)?,
            copy_number: id(row, 6)?,
            table_version: id(row, 7)?,
            witness: json(row, 8)?,
            gone: row.get(9)?,
            uses_own_key: row.get(10)?,
            is_replaceable: row.get(11)?,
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
