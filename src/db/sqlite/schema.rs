//! Reads a database's tables, columns, unique keys and triggers from its catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::sql::{self, quote};
use crate::change::{Collation, Table, TableColumn, TypeClass};
use crate::db::{Listed, TableSchema};
use crate::error::{Code, Result};

pub const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

/// All that capture depends on in a table. A primary stores one for each version of the table.
///
/// A row's *image* is its columns in order, then its rowid if no column stands for that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub sql: String,
    pub columns: Vec<Column>,
    /// The name that reaches the rowid, when that is the last value of the image.
    pub hidden_rowid: Option<String>,
    pub without_rowid: bool,
    /// With `has_locator`, the first is the one that SQLite stores rows by.
    pub keys: Vec<UniqueKey>,
    /// False only when ordinary columns have taken all three names of the rowid.
    pub has_locator: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub declared_type: String,
    pub class: TypeClass,
    pub collation: String,
    pub not_null: bool,
    pub default: Option<String>,
    pub generated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UniqueKey {
    pub terms: Vec<Term>,
    pub is_primary: bool,
    /// The WHERE of a partial index.
    pub predicate: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub operand: Operand,
    pub collation: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operand {
    /// An index into the image.
    Value(usize),
    Expression(Expression),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expression {
    pub sql: String,
    /// The values of the image that it reads.
    pub inputs: Vec<usize>,
}

/// A row of `sqlite_master`.
#[derive(Clone)]
pub struct Object {
    pub name: String,
    pub sql: String,
}

#[derive(Default)]
pub struct TableObjects {
    pub name: String,
    pub sql: String,
    pub indexes: Vec<Object>,
    /// Oldest first. The newest fires first.
    pub triggers: Vec<Object>,
    is_table: bool,
}

/// Every table with its indexes and triggers, by name in lower case.
pub fn read_objects(connection: &Connection) -> Result<BTreeMap<String, TableObjects>> {
    let query = "select type, name, tbl_name, sql from main.sqlite_master \
                 where sql is not null order by rowid";
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query([])?;
    let mut tables = BTreeMap::<String, TableObjects>::new();
    while let Some(row) = rows.next()? {
        let object = Object {
            name: row.get(1)?,
            sql: row.get(3)?,
        };
        let table = tables
            .entry(row.get::<_, String>(2)?.to_ascii_lowercase())
            .or_default();
        match row.get::<_, String>(0)?.as_str() {
            "table" => (table.name, table.sql, table.is_table) = (object.name, object.sql, true),
            "index" => table.indexes.push(object),
            "trigger" => table.triggers.push(object),
            _ => {}
        }
    }
    tables.retain(|_, table| table.is_table);
    Ok(tables)
}

pub fn table_exists(connection: &Connection, name: &str) -> Result<bool> {
    let query =
        "select 1 from main.sqlite_master where type = 'table' and name = ?1 collate nocase";
    Ok(connection.prepare_cached(query)?.exists([name])?)
}

pub fn version(connection: &Connection) -> Result<i64> {
    let mut statement = connection.prepare_cached("pragma main.schema_version")?;
    Ok(statement.query_row([], |row| row.get(0))?)
}

/// Drops those of `names` that exist, and returns them.
pub fn drop_tables(connection: &Connection, names: &[&str]) -> Result<Vec<String>> {
    let mut dropped = Vec::new();
    for &name in names {
        if table_exists(connection, name)? {
            connection.execute_batch(&format!("drop table main.{name}"))?;
            dropped.push(name.to_owned());
        }
    }
    Ok(dropped)
}

/// One of the application's tables, with its shape or the reason why it cannot be replicated.
pub struct UserTable {
    pub objects: TableObjects,
    pub shape: std::result::Result<Shape, String>,
}

pub fn read_user_tables(
    connection: &Connection,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<UserTable>> {
    let query = "select name, type from pragma_table_list where schema = 'main'";
    let kinds: BTreeMap<String, String> = connection
        .prepare(query)?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<rusqlite::Result<_>>()?;
    let trial = Connection::open_in_memory()?;

    let mut tables = Vec::new();
    for (lower_name, objects) in read_objects(connection)? {
        if lower_name.starts_with("sqlite_")
            || super::is_own_table(&lower_name)
            || !wanted(&objects.name)
        {
            continue;
        }
        let shape = match kinds.get(&objects.name).map(String::as_str) {
            Some("virtual") => Err("it is a virtual table, which takes no triggers".to_owned()),
            Some("shadow") => Err("it is the storage of a virtual table".to_owned()),
            _ => match try_creating(&trial, &objects)? {
                Some(refusal) => Err(refusal),
                None => Ok(Shape::read(connection, &objects)?),
            },
        };
        tables.push(UserTable { objects, shape });
    }
    Ok(tables)
}

/// Why we could not make this table ourselves: it may use the application's own functions.
fn try_creating(trial: &Connection, table: &TableObjects) -> Result<Option<String>> {
    trial.execute_batch("begin")?;
    let created = table
        .statements()
        .iter()
        .try_for_each(|statement| trial.execute(statement, []).map(drop));
    trial.execute_batch("rollback")?;
    match created.map_err(|cause| super::sql_error(&cause)) {
        Ok(()) => Ok(None),
        Err(error) if error.is(Code::Database) => {
            let message = error.text.trim_end_matches('.');
            Ok(Some(format!(
                "its definition works only inside the application ({message})"
            )))
        }
        Err(error) => Err(error),
    }
}

impl TableObjects {
    /// A table with no separate indexes and no triggers.
    pub fn bare(name: &str, sql: &str) -> Self {
        TableObjects {
            name: name.to_owned(),
            sql: sql.to_owned(),
            is_table: true,
            ..TableObjects::default()
        }
    }

    fn statements(&self) -> Vec<String> {
        let indexes = self.indexes.iter().map(|index| index.sql.clone());
        std::iter::once(self.sql.clone()).chain(indexes).collect()
    }
}

impl UserTable {
    pub fn listed(&self) -> Listed {
        let schema = |shape: &Shape| TableSchema {
            description: shape.describe(),
            statements: self.objects.statements(),
        };
        Listed {
            name: self.objects.name.clone(),
            schema: self.shape.as_ref().map(schema).map_err(String::clone),
        }
    }
}

impl Shape {
    pub fn read(connection: &Connection, table: &TableObjects) -> Result<Self> {
        let query = "select wr, strict from pragma_table_list(?1) where schema = 'main'";
        let (without_rowid, strict): (bool, bool) =
            connection.query_row(query, [&table.name], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (columns, primary_columns) = read_columns(connection, &table.name, strict)?;
        let mut shape = Shape {
            name: table.name.clone(),
            sql: table.sql.clone(),
            columns,
            hidden_rowid: None,
            without_rowid,
            keys: Vec::new(),
            has_locator: true,
        };
        shape.keys = shape.read_unique_indexes(connection, table)?;
        if !without_rowid {
            shape.add_rowid_key(&primary_columns);
        }
        Ok(shape)
    }

    /// A primary key with no index of its own is the rowid under another name.
    fn add_rowid_key(&mut self, primary_columns: &[usize]) {
        let has_primary_index = self.keys.iter().any(|key| key.is_primary);
        let alias = primary_columns
            .first()
            .filter(|_| !has_primary_index)
            .copied();
        if alias.is_none() {
            let is_free = |name: &&str| {
                !self
                    .columns
                    .iter()
                    .any(|column| column.name.eq_ignore_ascii_case(name))
            };
            self.hidden_rowid = ROWID_NAMES.into_iter().find(is_free).map(str::to_owned);
            self.has_locator = self.hidden_rowid.is_some();
        }
        if self.has_locator {
            let operand = Operand::Value(alias.unwrap_or(self.columns.len()));
            let terms = vec![Term {
                operand,
                collation: "BINARY".to_owned(),
            }];
            self.keys.insert(
                0,
                UniqueKey {
                    terms,
                    is_primary: alias.is_some(),
                    predicate: None,
                },
            );
        }
    }

    fn read_unique_indexes(
        &self,
        connection: &Connection,
        table: &TableObjects,
    ) -> Result<Vec<UniqueKey>> {
        let query = "select name, origin = 'pk' from pragma_index_list(?1, 'main') \
                     where \"unique\" order by origin <> 'pk', name";
        let indexes: Vec<(String, bool)> = connection
            .prepare(query)?
            .query_map([&table.name], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<rusqlite::Result<_>>()?;

        let mut keys = Vec::new();
        for (name, is_primary) in indexes {
            let index = table.indexes.iter().find(|index| index.name == name);
            let text = index.map_or("", |index| &index.sql);
            let tokens = sql::tokenize(text);
            let list = sql::first_list(&tokens);

            let query =
                "select cid, coll from pragma_index_xinfo(?1, 'main') where key order by seqno";
            let mut statement = connection.prepare(query)?;
            let mut rows = statement.query([&name])?;
            let mut terms = Vec::new();
            while let Some(row) = rows.next()? {
                let operand = match usize::try_from(row.get::<_, i64>(0)?) {
                    Ok(column) => Operand::Value(column),
                    Err(_) => {
                        let item = list.items.get(terms.len()).copied().unwrap_or_default();
                        let ordered = item
                            .last()
                            .is_some_and(|last| last.is("asc") || last.is("desc"));
                        Operand::Expression(
                            self.expression(text, &item[..item.len() - usize::from(ordered)]),
                        )
                    }
                };
                terms.push(Term {
                    operand,
                    collation: row.get(1)?,
                });
            }
            let predicate = list
                .rest
                .split_first()
                .map(|(_where, tokens)| self.expression(text, tokens));
            keys.push(UniqueKey {
                terms,
                is_primary,
                predicate,
            });
        }
        Ok(keys)
    }

    fn expression(&self, text: &str, tokens: &[sql::Token<'_>]) -> Expression {
        let is_read = |&index: &usize| sql::mentions(tokens, &self.columns[index].name);
        Expression {
            sql: sql::unqualified(text, tokens),
            inputs: (0..self.columns.len()).filter(is_read).collect(),
        }
    }

    pub fn image_width(&self) -> usize {
        self.columns.len() + usize::from(self.hidden_rowid.is_some())
    }

    /// The quoted name of a value of the image.
    pub fn value_name(&self, index: usize) -> String {
        match self.columns.get(index) {
            Some(column) => quote(&column.name),
            None => self.hidden_rowid.clone().unwrap_or_default(),
        }
    }

    pub fn locator(&self) -> Option<&UniqueKey> {
        self.keys.first().filter(|_| self.has_locator)
    }

    /// The column that is the rowid under another name.
    pub fn rowid_column(&self) -> Option<usize> {
        let locator = self
            .locator()
            .filter(|key| key.is_primary && !self.without_rowid)?;
        locator.inputs().first().copied()
    }

    /// VACUUM renumbers the rows of a table that has neither a rowid column nor an index.
    pub fn has_stable_locator(&self) -> bool {
        self.hidden_rowid.is_none() || self.keys.len() > 1
    }

    pub fn describe(&self) -> Arc<Table> {
        let column = |column: &Column| TableColumn {
            name: column.name.clone(),
            class: column.class,
            collation: collation(&column.collation),
        };
        let columns = self.columns.iter().map(column).collect();
        Arc::new(Table {
            name: self.name.clone(),
            columns,
            key: self.best_key(),
            feed: None,
        })
    }

    /// The primary key, or else the shortest unique key, preferring those that hold no NULL.
    fn best_key(&self) -> Vec<usize> {
        let is_stored = |&index: &usize| {
            self.columns
                .get(index)
                .is_some_and(|column| !column.generated)
        };
        let usable = self.keys.iter().filter_map(|key| {
            let columns = key
                .plain_values()
                .filter(|values| values.iter().all(is_stored))?;
            let nullable = columns.iter().any(|&index| !self.columns[index].not_null);
            Some((!key.is_primary, nullable, columns.len(), columns))
        });
        usable
            .min()
            .map(|(.., columns)| columns)
            .unwrap_or_default()
    }
}

impl UniqueKey {
    /// The values that make up the key, unless it is partial or has an expression in it.
    pub fn plain_values(&self) -> Option<Vec<usize>> {
        let value = |term: &Term| match term.operand {
            Operand::Value(index) if self.predicate.is_none() => Some(index),
            _ => None,
        };
        self.terms.iter().map(value).collect()
    }

    /// The values of the image that decide the key's value.
    pub fn inputs(&self) -> Vec<usize> {
        let mut inputs = Vec::new();
        for term in &self.terms {
            match &term.operand {
                Operand::Value(index) => inputs.push(*index),
                Operand::Expression(expression) => inputs.extend(&expression.inputs),
            }
        }
        inputs
    }
}

pub fn collation(name: &str) -> Collation {
    match name.to_ascii_uppercase().as_str() {
        "NOCASE" => Collation::NoCase,
        "RTRIM" => Collation::RightTrim,
        _ => Collation::Binary,
    }
}

/// The columns, and which of them make up the primary key.
fn read_columns(
    connection: &Connection,
    table: &str,
    strict: bool,
) -> Result<(Vec<Column>, Vec<usize>)> {
    let query = "select name, type, \"notnull\", dflt_value, pk, hidden \
                 from pragma_table_xinfo(?1, 'main') order by cid";
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query([table])?;
    let (mut columns, mut primary) = (Vec::new(), Vec::new());
    while let Some(row) = rows.next()? {
        let name: String = row.get(0)?;
        let declared_type: String = row.get(1)?;
        let (_, collation, ..) = connection.column_metadata(Some("main"), table, name.as_str())?;
        if row.get::<_, i64>(4)? > 0 {
            primary.push(columns.len());
        }
        columns.push(Column {
            name,
            class: type_class(&declared_type, strict),
            declared_type,
            collation: collation
                .map_or("BINARY".into(), |name| name.to_string_lossy().into_owned()),
            not_null: row.get(2)?,
            default: row.get(3)?,
            generated: row.get::<_, i64>(5)? > 1,
        });
    }
    Ok((columns, primary))
}

/// SQLite's rules of type affinity.
fn type_class(declared_type: &str, strict: bool) -> TypeClass {
    let declared = declared_type.to_ascii_uppercase();
    if declared.contains("INT") {
        TypeClass::Number
    } else if ["CHAR", "CLOB", "TEXT"]
        .iter()
        .any(|part| declared.contains(part))
    {
        TypeClass::Text
    } else if declared.is_empty() || declared.contains("BLOB") || (strict && declared == "ANY") {
        TypeClass::Any
    } else {
        TypeClass::Number
    }
}
