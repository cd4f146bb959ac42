//! The RSSD: the SQLite database in the home that stores the catalog.

use std::collections::BTreeMap;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use rusqlite::hooks::Action;
use rusqlite::types::Value as Sql;
use rusqlite::{OpenFlags, OptionalExtension, Row, params, params_from_iter};

use super::contents::{Contents, DEFAULT_SERVER_NAME, SERVER_NAME_SETTING};
use super::objects::{Connection, Definition, Feed, Subscription};
use super::parameters;
use crate::counters::{MODULES, StsCounters, status};
use crate::db::Url;
use crate::error::{Code, Error, Result};
use crate::json::{from_text, to_text};
use crate::rcl::DatabaseName;

const FORMAT_VERSION: i64 = 1;

const CREATE_TABLES: &str = "
    create table rs_config (
        dbid integer, optionname text, charvalue text not null, primary key (dbid, optionname)
    );
    create table rs_databases (
        dbid integer primary key, identity integer not null, dsname text not null, dbname text not null,
        url text not null, username text, log_transfer integer not null,
        agent_status text not null, dist_status text not null, dsi_status text not null,
        capture_start text not null
    );
    create table rs_objects (
        objid integer primary key, objname text not null,
        dbid integer not null references rs_databases deferrable initially deferred,
        scope text not null
    );
    create table rs_subscriptions (
        subid integer primary key, subname text not null,
        objid integer not null references rs_objects deferrable initially deferred,
        dbid integer not null references rs_databases deferrable initially deferred,
        filter text, start text not null
    );
    create table rs_feeds (
        feedid integer primary key,
        objid integer not null references rs_objects deferrable initially deferred,
        dbid integer not null references rs_databases deferrable initially deferred,
        primary_table text not null, replicate_table text not null, state text not null,
        copy_number integer not null, table_version integer not null, witness text not null,
        gone integer not null, uses_own_key integer not null, is_replaceable integer not null
    );
    create table rs_statcounters (
        counter_id integer primary key, counter_name text, module_name text, display_name text,
        counter_type integer, counter_status integer, description text
    );";

/// The name of the server whose RSSD is at `path`, if there is one. Its engine may be running.
pub fn stored_server_name(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    let database = rusqlite::Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    Ok(server_name(&database)?.or(Some(DEFAULT_SERVER_NAME.to_owned())))
}

fn server_name(database: &rusqlite::Connection) -> Result<Option<String>> {
    let query = "select charvalue from rs_config where optionname = ?";
    let name = database.query_row(query, [SERVER_NAME_SETTING], |row| row.get(0));
    Ok(name.optional()?)
}

pub struct Rssd {
    database: rusqlite::Connection,
    counters: Arc<StsCounters>,
}

impl Rssd {
    pub fn open(path: &Path, counters: Arc<StsCounters>) -> Result<Self> {
        if !path.exists() {
            let mut options = std::fs::OpenOptions::new();
            let created = options.write(true).create_new(true).mode(0o600).open(path);
            created.map_err(|cause| Error::io("create", path, cause))?;
        }
        let mut database = Self::prepare(path).map_err(|error| match error.detail {
            None => error.with_detail(format!("The RSSD is '{}'.", path.display())),
            Some(_) => error,
        })?;
        count_writes(&mut database, &counters)?;
        Ok(Rssd { database, counters })
    }

    fn prepare(path: &Path) -> Result<rusqlite::Connection> {
        let mut database = rusqlite::Connection::open(path)?;
        let version: i64 = database.query_row("pragma user_version", [], |row| row.get(0))?;
        if version > FORMAT_VERSION {
            return Err(Error::newer_format("The RSSD", version, FORMAT_VERSION));
        }
        database.execute_batch(
            "pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on",
        )?;

        let transaction = database.transaction()?;
        if version == 0 {
            transaction.execute_batch(CREATE_TABLES)?;
            transaction.execute_batch(super::history::CREATE_TABLES)?;
            transaction.execute_batch(super::schedules::CREATE_TABLES)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        list_counters(&transaction)?;
        for parameter in parameters::all().filter(|parameter| parameter.is_transient()) {
            transaction.execute(
                "delete from rs_config where optionname = ?1",
                [parameter.name],
            )?;
        }
        if transaction
            .prepare("pragma foreign_key_check")?
            .exists([])?
        {
            let error = Error::new(
                Code::Database,
                "The RSSD refers to objects that it does not hold.",
            );
            return Err(error.with_hint("It was edited by hand. Put back a copy of the home."));
        }
        transaction.commit()?;
        Ok(database)
    }

    pub fn transaction<T>(
        &mut self,
        work: impl FnOnce(&rusqlite::Connection) -> Result<T>,
    ) -> Result<T> {
        let transaction = self.database.transaction()?;
        let outcome = work(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub fn load(&self) -> Result<Contents> {
        Ok(Contents {
            server_name: server_name(&self.database)?,
            connections: self.load_all()?,
            definitions: self.load_all()?,
            subscriptions: self.load_all()?,
            feeds: self.load_all()?,
            ..Contents::default()
        })
    }

    fn load_all<T: Stored>(&self) -> Result<BTreeMap<u64, Arc<T>>> {
        self.counters.selects.increment();
        let mut statement = self
            .database
            .prepare(&format!("select * from {}", T::TABLE))?;
        let objects =
            statement.query_and_then([], |row| Ok((id(row, 0)?, Arc::new(T::from_row(row)?))))?;
        objects.collect()
    }

    /// Stores what differs, in one transaction, and says whether anything did.
    pub fn store_difference(&mut self, before: &Contents, after: &Contents) -> Result<bool> {
        let changes_before = self.database.total_changes();
        let transaction = self.database.transaction()?;
        store_settings(&transaction, before, after)?;
        store_all(&transaction, &before.connections, &after.connections)?;
        store_all(&transaction, &before.definitions, &after.definitions)?;
        store_all(&transaction, &before.subscriptions, &after.subscriptions)?;
        store_all(&transaction, &before.feeds, &after.feeds)?;
        transaction.commit()?;
        Ok(self.database.total_changes() != changes_before)
    }
}

fn count_writes(database: &mut rusqlite::Connection, counters: &Arc<StsCounters>) -> Result<()> {
    let of_rows = Arc::clone(counters);
    database.update_hook(Some(move |action, _: &str, _: &str, _| match action {
        Action::SQLITE_INSERT => of_rows.inserts.increment(),
        Action::SQLITE_UPDATE => of_rows.updates.increment(),
        Action::SQLITE_DELETE => of_rows.deletes.increment(),
        _ => {}
    }))?;
    let of_commits = Arc::clone(counters);
    database.commit_hook(Some(move || {
        of_commits.commits.increment();
        false
    }))?;
    Ok(())
}

fn list_counters(database: &rusqlite::Connection) -> Result<()> {
    database.execute("delete from rs_statcounters", [])?;
    let mut insert =
        database.prepare("insert into rs_statcounters values (?1, ?2, ?3, ?4, ?5, ?6, ?7)")?;
    for module in MODULES {
        for counter in module.counters {
            if !counter.has(status::INTERNAL) {
                insert.execute(params![
                    counter.id,
                    module.full_name(counter),
                    module.name,
                    counter.name,
                    counter.kind as i64,
                    counter.status,
                    counter.description
                ])?;
            }
        }
    }
    Ok(())
}

fn store_settings(
    database: &rusqlite::Connection,
    before: &Contents,
    after: &Contents,
) -> Result<()> {
    for ((owner, name), value) in &after.new_settings {
        database.execute(
            "insert into rs_config values (?1, ?2, ?3) on conflict do update set charvalue = ?3",
            params![*owner as i64, name, value],
        )?;
    }
    for id in before.connections.keys() {
        if !after.connections.contains_key(id) {
            database.execute("delete from rs_config where dbid = ?1", [*id as i64])?;
        }
    }
    Ok(())
}

fn store_all<T: Stored>(
    database: &rusqlite::Connection,
    before: &BTreeMap<u64, Arc<T>>,
    after: &BTreeMap<u64, Arc<T>>,
) -> Result<()> {
    for id in before.keys().filter(|id| !after.contains_key(id)) {
        database.execute(
            &format!("delete from {} where rowid = ?1", T::TABLE),
            [*id as i64],
        )?;
    }
    for (id, object) in after {
        if !before
            .get(id)
            .is_some_and(|old| Arc::ptr_eq(old, object) || old == object)
        {
            database
                .prepare_cached(&upsert(database, T::TABLE)?)?
                .execute(params_from_iter(object.to_row()?))?;
        }
    }
    Ok(())
}

/// The statement that inserts a row of `table`, or updates the one with its id.
fn upsert(database: &rusqlite::Connection, table: &str) -> Result<String> {
    let all = database.prepare_cached(&format!("select * from {table}"))?;
    let columns: Vec<&str> = all.column_names().collect();
    let marks: Vec<String> = (1..=columns.len()).map(|n| format!("?{n}")).collect();
    let (columns, marks) = (columns.join(", "), marks.join(", "));
    Ok(format!(
        "insert into {table} values ({marks}) on conflict do update set ({columns}) = ({marks})"
    ))
}

/// An object that is one row of one table, with its id first.
trait Stored: PartialEq + Sized {
    const TABLE: &'static str;

    fn to_row(&self) -> Result<Vec<Sql>>;

    fn from_row(row: &Row<'_>) -> Result<Self>;
}

fn id(row: &Row<'_>, index: usize) -> rusqlite::Result<u64> {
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
            url: Url::parse(&row.get::<_, String>(4)?, Path::new("/"))?,
            username: row.get(5)?,
            log_transfer: row.get(6)?,
            agent: json(row, 7)?,
            distributor: json(row, 8)?,
            dsi: json(row, 9)?,
            capture_start: json(row, 10)?,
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
