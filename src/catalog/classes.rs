//! Error classes and function string classes. All but their names is stored as JSON.
//!
//! A stock class, whose name begins with `rs_`, exists with no row until something is put in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::Row;
use rusqlite::types::Value as Sql;
use serde::{Deserialize, Serialize};

use super::Contents;
use super::rows::{Stored, id, json, number};
use crate::change::Operation;
use crate::error::{Error, Native, Result};
use crate::json::to_text;
use crate::rcl::{Action, ClassKind};

const STOCK_PREFIX: &str = "rs_";

pub(super) const CREATE_TABLES: &str = "
    create table rs_classes (
        classid integer primary key, classname text not null, classtype text not null,
        parent text, actions text not null, strings text not null
    );";

#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub id: u64,
    pub name: String,
    pub kind: ClassKind,
    pub parent: Option<String>,
    /// By SQLSTATE, SQLite code or message number.
    pub actions: BTreeMap<String, Action>,
    /// By definition.
    pub strings: BTreeMap<u64, FunctionStrings>,
}

/// One table's templates, by the name of their function. `None` is the default statement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionStrings(pub BTreeMap<String, Option<String>>);

pub fn function_for(operation: Operation) -> &'static str {
    match operation {
        Operation::Insert => "rs_insert",
        Operation::Update => "rs_update",
        Operation::Delete => "rs_delete",
        Operation::Truncate => "rs_truncate",
    }
}

pub fn is_stock_class(name: &str) -> bool {
    name.to_ascii_lowercase().starts_with(STOCK_PREFIX)
}

/// The database's own code, then the family of that, then our message's number.
fn codes_of(refusal: &Error) -> Vec<String> {
    let mut codes = match &refusal.native {
        Some(Native::State(state)) => vec![state.clone(), format!("{:.2}000", state)],
        Some(Native::Sqlite(extended)) => vec![extended.to_string(), (extended & 0xff).to_string()],
        None => Vec::new(),
    };
    codes.push(refusal.number.to_string());
    codes
}

impl Class {
    pub fn new(contents: &Contents, kind: ClassKind, name: &str) -> Self {
        Class {
            id: Contents::next_id(&contents.classes),
            name: name.to_owned(),
            kind,
            parent: None,
            actions: BTreeMap::new(),
            strings: BTreeMap::new(),
        }
    }
}

impl Contents {
    /// What the replicate's classes say is to follow a refusal. The nearest code wins.
    pub fn action_for(&self, replicate: u64, refusal: &Error) -> Action {
        let treatment = self.treatment(replicate);
        let classes = [&treatment.server_error_class, &treatment.error_class]
            .map(|name| self.find_class(ClassKind::Error, name));
        let assigned = |code: &String| {
            classes
                .iter()
                .flatten()
                .find_map(|class| class.actions.get(code))
        };
        let found = codes_of(refusal).iter().find_map(assigned);
        found.copied().unwrap_or(Action::StopReplication)
    }

    /// Whether any error has an action at this replicate.
    pub fn has_actions(&self, replicate: u64) -> bool {
        let treatment = self.treatment(replicate);
        [&treatment.server_error_class, &treatment.error_class]
            .into_iter()
            .filter_map(|name| self.find_class(ClassKind::Error, name))
            .any(|class| !class.actions.is_empty())
    }

    pub fn find_class(&self, kind: ClassKind, name: &str) -> Option<&Arc<Class>> {
        let mut classes = self.classes.values();
        classes.find(|class| class.kind == kind && class.name.eq_ignore_ascii_case(name))
    }

    /// A function string class, and then each of its ancestors.
    pub fn lineage<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Arc<Class>> + use<'a> {
        let find = |name: &str| self.find_class(ClassKind::FunctionString, name);
        let lineage = std::iter::successors(find(name), move |class| find(class.parent.as_ref()?));
        lineage.take(self.classes.len())
    }
}

impl Stored for Class {
    const TABLE: &'static str = "rs_classes";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![
            number(self.id),
            self.name.clone().into(),
            to_text(&self.kind)?.into(),
            self.parent.clone().into(),
            to_text(&self.actions)?.into(),
            to_text(&self.strings)?.into(),
        ])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Class {
            id: id(row, 0)?,
            name: row.get(1)?,
            kind: json(row, 2)?,
            parent: row.get(3)?,
            actions: json(row, 4)?,
            strings: json(row, 5)?,
        })
    }
}
