//! Keeps a primary's triggers in step with its tables, and notes when they were not.
//!
//! Each time a table changes shape or loses its triggers it gets a new *version*, in the same
//! transaction that mends them. The engine compares versions to learn what needs a fresh copy,
//! so a crash at any point cannot make it forget.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, OptionalExtension, params};

use super::log::{self, Source, Surroundings};
use super::triggers::{self, Flavour, TRIGGER_PREFIX};
use crate::db::sqlite::schema::{self, Object, Shape, TableObjects, UserTable};
use crate::db::sqlite::sql::{self, quote};
use crate::db::sqlite::{FORMAT_VERSION, own_tables};
use crate::db::{Arrangement, CapturedTable, Owner};
use crate::error::{Error, Result};

pub const TABLES: &[&str] = &["rs_capture", "rs_capture_tables", "rs_capture_log"];

const IDENTITY_COLUMNS: &str = "format integer, identity integer, owner text, path text";
const VERSION_COLUMNS: &str = "version integer primary key, is_current integer, unbroken_since integer, reason text, shape text";

/// A view that is made after our triggers. One of them that is newer than it was dropped and put
/// back, as bulk loads and table rebuilds do, and has missed what was written in between.
const SEAL: &str = "rs_capture_seal";

/// Who captures a database.
pub struct Identity {
    pub identity: u64,
    pub owner: String,
    /// Where the database was when it was last captured.
    pub path: String,
}

pub struct Request<'a> {
    pub owner: &'a Owner,
    pub path: String,
    pub generation: u32,
    pub wanted: &'a dyn Fn(&str) -> bool,
}

pub struct Installed {
    pub arrangement: Arrangement,
    pub sources: Vec<Source>,
    pub schema_version: i64,
}

/// A row of `rs_capture_tables`.
struct Version {
    number: u64,
    is_current: bool,
    unbroken_since: u64,
    reason: String,
    shape: Shape,
}

enum Finding {
    Right,
    /// Nothing was missed, but the triggers must be made anew so that they fire first again.
    Outranked,
    NewVersion {
        reason: &'static str,
        unbroken_since: Option<u64>,
    },
}

pub fn read_identity(connection: &Connection) -> Result<Option<Identity>> {
    if !own_tables::exists(connection, "rs_capture")? {
        return Ok(None);
    }
    let format = connection.query_row("select format from rs_capture", [], |row| {
        row.get::<_, i64>(0)
    });
    if let Some(format) = format.optional()?.filter(|&format| format > FORMAT_VERSION) {
        return Err(Error::newer_format(
            "The primary's table rs_capture",
            format,
            FORMAT_VERSION,
        ));
    }
    let identity =
        connection.query_row("select identity, owner, path from rs_capture", [], |row| {
            Ok(Identity {
                identity: row.get::<_, i64>(0)? as u64,
                owner: row.get(1)?,
                path: row.get(2)?,
            })
        });
    Ok(identity.optional()?)
}

pub fn check_installed(connection: &Connection) -> Result<()> {
    for table in TABLES {
        if !own_tables::exists(connection, table)? {
            return Err(log::gap(&format!("Its table {table} is gone.")));
        }
    }
    Ok(())
}

/// The state of capture if it is all as it should be, or `None` if it needs `repair`.
pub fn look(connection: &Connection, request: &Request<'_>) -> Result<Option<Installed>> {
    let is_here = read_identity(connection)?.is_some_and(|found| found.path == request.path);
    if !is_here || check_installed(connection).is_err() {
        return Ok(None);
    }
    let survey = Survey::take(connection, request)?;
    let all_right = survey
        .findings()
        .all(|(_, _, finding)| matches!(finding, Finding::Right));
    if !all_right || survey.findings().count() != survey.current.len() {
        return Ok(None);
    }
    survey.into_installed(connection, request, None).map(Some)
}

/// Must run in a write transaction.
pub fn repair(connection: &Connection, request: &Request<'_>) -> Result<Installed> {
    let was_installed = check_installed(connection).is_ok();
    if !was_installed {
        remove_all(connection)?;
    }
    for (name, columns) in TABLES
        .iter()
        .zip([IDENTITY_COLUMNS, VERSION_COLUMNS, &log::columns()])
    {
        own_tables::create(connection, name, columns, "")?;
    }
    connection.execute_batch("delete from rs_capture")?;
    connection.execute(
        "insert into rs_capture values (?1, ?2, ?3, ?4)",
        params![
            FORMAT_VERSION,
            request.owner.identity as i64,
            request.owner.name,
            request.path
        ],
    )?;
    log::write_anchor(connection)?;

    let survey = Survey::take(connection, request)?;
    let mut kept = BTreeSet::new();
    let mut to_create = Vec::new();
    let mut new_tables = 0;
    connection.execute_batch("update rs_capture_tables set is_current = 0 where is_current")?;
    for (shape, current, finding) in survey.findings() {
        let version = match finding {
            Finding::NewVersion {
                reason,
                unbroken_since,
            } => add_version(connection, shape, reason, unbroken_since)?,
            _ => current.map_or(0, |version| version.number),
        };
        connection.execute(
            "update rs_capture_tables set is_current = 1 where version = ?1",
            [version as i64],
        )?;
        new_tables += usize::from(current.is_none());

        let triggers = triggers::for_table(shape, version, Flavour::Permanent);
        if matches!(finding, Finding::Right) {
            kept.extend(triggers.into_iter().map(|trigger| trigger.name));
        } else {
            to_create.extend(triggers);
        }
    }
    remove_triggers(connection, &|_, trigger| !kept.contains(trigger))?;
    for trigger in to_create {
        connection.execute(&trigger.sql, [])?;
    }

    connection.execute_batch(&format!(
        "drop view if exists main.{SEAL}; create view main.{SEAL} as select 1"
    ))?;

    let added = describe_additions(was_installed, new_tables);
    Survey::take(connection, request)?.into_installed(connection, request, added)
}

fn describe_additions(was_installed: bool, new_tables: usize) -> Option<String> {
    let noun = if new_tables == 1 { "table" } else { "tables" };
    let triggers = format!("{TRIGGER_PREFIX}* triggers on {new_tables} {noun}");
    if was_installed {
        return (new_tables > 0).then_some(triggers);
    }
    Some(format!(
        "tables {}, view {SEAL}, and {triggers}",
        TABLES.join(", ")
    ))
}

/// An anchor's number is the version, so a restored primary cannot repeat one unnoticed.
fn add_version(
    connection: &Connection,
    shape: &Shape,
    reason: &str,
    unbroken_since: Option<u64>,
) -> Result<u64> {
    let version = log::write_anchor(connection)?;
    connection.execute(
        "insert into rs_capture_tables values (?1, 1, ?2, ?3, ?4)",
        params![
            version as i64,
            unbroken_since.unwrap_or(version) as i64,
            reason,
            crate::json::to_text(shape)?
        ],
    )?;
    Ok(version)
}

fn read_versions(connection: &Connection) -> Result<Vec<Version>> {
    let query = "select version, is_current, unbroken_since, reason, shape from rs_capture_tables";
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query([])?;
    let mut versions = Vec::new();
    while let Some(row) = rows.next()? {
        versions.push(Version {
            number: row.get::<_, i64>(0)?.unsigned_abs(),
            is_current: row.get(1)?,
            unbroken_since: row.get::<_, i64>(2)?.unsigned_abs(),
            reason: row.get(3)?,
            shape: crate::json::from_text(&row.get::<_, String>(4)?)?,
        });
    }
    Ok(versions)
}

/// Drops our triggers for which `chosen(table, trigger)` holds, and returns their names.
pub fn remove_triggers(
    connection: &Connection,
    chosen: &dyn Fn(&str, &str) -> bool,
) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for table in schema::read_objects(connection)?.into_values() {
        for trigger in table.triggers.into_iter().filter(is_ours) {
            if chosen(&table.name, &trigger.name) {
                connection.execute_batch(&format!("drop trigger main.{}", quote(&trigger.name)))?;
                removed.push(trigger.name);
            }
        }
    }
    Ok(removed)
}

pub fn remove_all(connection: &Connection) -> Result<Vec<String>> {
    let mut removed = remove_triggers(connection, &|_, _| true)?;
    if seal_order(connection)?.is_some() {
        connection.execute_batch(&format!("drop view main.{SEAL}"))?;
        removed.push(SEAL.to_owned());
    }
    removed.extend(own_tables::drop_all(connection, TABLES)?);
    Ok(removed)
}

/// Makes this connection's own writes reach the log, although stored triggers are off for it.
pub fn mirror_triggers(connection: &Connection) -> Result<()> {
    let stale: Vec<String> = connection
        .prepare("select name from temp.sqlite_master where type = 'trigger'")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    for name in stale {
        connection.execute_batch(&format!("drop trigger if exists temp.{}", quote(&name)))?;
    }
    if check_installed(connection).is_err() {
        return Ok(());
    }

    let tables = schema::read_objects(connection)?;
    for version in read_versions(connection)?
        .iter()
        .filter(|version| version.is_current)
    {
        // A table whose own triggers are out of order will be copied afresh in any case.
        let table = tables.get(&version.shape.name.to_ascii_lowercase());
        if table.is_some_and(|table| has_triggers_of(table, version)) {
            for trigger in triggers::for_table(&version.shape, version.number, Flavour::Mirror) {
                connection.execute(&trigger.sql, [])?;
            }
        }
    }
    Ok(())
}

fn seal_order(connection: &Connection) -> Result<Option<i64>> {
    let query = "select rowid from main.sqlite_master where type = 'view' and name = ?1";
    Ok(connection
        .query_row(query, [SEAL], |row| row.get(0))
        .optional()?)
}

fn is_ours(trigger: &Object) -> bool {
    trigger.name.starts_with(TRIGGER_PREFIX)
}

fn has_triggers_of(table: &TableObjects, version: &Version) -> bool {
    let expected = triggers::for_table(&version.shape, version.number, Flavour::Permanent);
    expected
        .iter()
        .all(|expected| table.triggers.iter().any(|found| found.sql == expected.sql))
}

/// Whether a trigger fires after the write. The word follows its name, in "CREATE TRIGGER name".
fn fires_after(trigger: &Object) -> bool {
    sql::tokenize(&trigger.sql)
        .get(3)
        .is_some_and(|token| token.is("after"))
}

/// Whether a trigger can end a statement and keep its changes, so that later triggers never run.
fn can_cut_short(trigger: &Object) -> bool {
    let tokens = sql::tokenize(&trigger.sql);
    tokens
        .windows(3)
        .any(|call| call[0].is("raise") && (call[2].is("ignore") || call[2].is("fail")))
}

/// The wanted tables as they are, beside the versions that the primary has stored.
struct Survey {
    tables: Vec<UserTable>,
    versions: Vec<Version>,
    /// Indexes into `versions`, by table name in lower case.
    current: BTreeMap<String, usize>,
    seal: Option<i64>,
}

impl Survey {
    fn take(connection: &Connection, request: &Request<'_>) -> Result<Self> {
        let versions = read_versions(connection)?;
        let numbered = versions
            .iter()
            .enumerate()
            .filter(|(_, version)| version.is_current);
        let current = numbered
            .map(|(index, version)| (version.shape.name.to_ascii_lowercase(), index))
            .collect();
        Ok(Survey {
            tables: schema::read_user_tables(connection, request.wanted)?,
            versions,
            current,
            seal: seal_order(connection)?,
        })
    }

    fn findings(&self) -> impl Iterator<Item = (&Shape, Option<&Version>, Finding)> {
        self.tables.iter().filter_map(|table| {
            let shape = table.shape.as_ref().ok()?;
            let current = self
                .current
                .get(&shape.name.to_ascii_lowercase())
                .map(|&index| &self.versions[index]);
            Some((
                shape,
                current,
                examine(&table.objects, shape, current, self.seal),
            ))
        })
    }

    fn into_installed(
        self,
        connection: &Connection,
        request: &Request<'_>,
        added: Option<String>,
    ) -> Result<Installed> {
        let is_before_trigger = |trigger: &Object| !is_ours(trigger) && !fires_after(trigger);
        let with_before_triggers: BTreeSet<&str> = self
            .tables
            .iter()
            .filter(|table| table.objects.triggers.iter().any(is_before_trigger))
            .map(|table| table.objects.name.as_str())
            .collect();

        let with_cascades = schema::cascading_parents(connection)?;

        let (mut sources, mut tables) = (Vec::new(), Vec::new());
        for version in self.versions {
            let surroundings = Surroundings {
                has_before_triggers: with_before_triggers.contains(version.shape.name.as_str()),
                has_cascades: with_cascades.contains(&version.shape.name.to_ascii_lowercase()),
            };
            let source = Source::new(version.number, version.shape, surroundings);
            if version.is_current {
                tables.push(CapturedTable {
                    description: source.description.clone(),
                    version: version.number,
                    unbroken_since: version.unbroken_since,
                    reason: version.reason,
                });
            }
            sources.push(source);
        }
        let left_out = self
            .tables
            .iter()
            .filter(|table| table.shape.is_err())
            .map(UserTable::listed)
            .collect();
        let arrangement = Arrangement {
            head: log::head(connection, request.generation)?,
            tables,
            left_out,
            added,
        };
        Ok(Installed {
            arrangement,
            sources,
            schema_version: schema::version(connection)?,
        })
    }
}

fn examine(
    table: &TableObjects,
    shape: &Shape,
    current: Option<&Version>,
    seal: Option<i64>,
) -> Finding {
    let broken = |reason| Finding::NewVersion {
        reason,
        unbroken_since: None,
    };
    let Some(current) = current else {
        return broken("it was not captured for a time");
    };
    let is_sealed = |trigger: &Object| !is_ours(trigger) || Some(trigger.order) < seal;
    let has_triggers = has_triggers_of(table, current) && table.triggers.iter().all(is_sealed);
    if *shape != current.shape && !(has_triggers && only_gained_columns(&current.shape, shape)) {
        return broken("its definition or its unique keys changed");
    }
    if !has_triggers {
        return broken("its capture triggers were dropped or altered");
    }

    let oldest_of_ours = table.triggers.iter().position(is_ours).unwrap_or(0);
    let is_outranking = |trigger: &&Object| !is_ours(trigger) && fires_after(trigger);
    let outranking: Vec<&Object> = table.triggers[oldest_of_ours..]
        .iter()
        .filter(is_outranking)
        .collect();
    if outranking.iter().any(|trigger| can_cut_short(trigger)) {
        broken("a new trigger could keep the capture triggers from firing")
    } else if *shape != current.shape {
        Finding::NewVersion {
            reason: "it gained a column",
            unbroken_since: Some(current.unbroken_since),
        }
    } else if outranking.is_empty() {
        Finding::Right
    } else {
        Finding::Outranked
    }
}

fn only_gained_columns(old: &Shape, new: &Shape) -> bool {
    // A hidden rowid follows the columns in the image, so its key moves when they grow.
    let keys = |shape: &Shape| shape.keys[usize::from(shape.hidden_rowid.is_some())..].to_vec();
    new.columns.len() > old.columns.len()
        && new.columns.starts_with(&old.columns)
        && new.hidden_rowid == old.hidden_rowid
        && keys(new) == keys(old)
}
