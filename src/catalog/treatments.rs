//! What the DBA has said about how changes are applied at one replicate. It is stored as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use rusqlite::Row;
use rusqlite::types::Value as Sql;
use serde::{Deserialize, Serialize};

use super::rows::{Stored, id, json, number};
use super::{Contents, Feed, FunctionStrings};
use crate::change::{Commit, Position};
use crate::error::{Error, Result};
use crate::json::to_text;

pub(super) const CREATE_TABLES: &str = "
    create table rs_treatments (
        dbid integer primary key references rs_databases deferrable initially deferred,
        treatment text not null
    );";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Treatment {
    #[serde(skip)]
    pub replicate: u64,
    pub error_class: String,
    /// Asked first, about the errors that repsh itself finds.
    pub server_error_class: String,
    pub function_class: String,
    /// Definitions.
    pub autocorrected: BTreeSet<u64>,
    /// These two are by the replicate table's name, in lower case.
    pub conversions: BTreeMap<String, String>,
    pub strings: BTreeMap<String, FunctionStrings>,
    /// The last transaction that the replicate refused.
    pub refused: Option<Refused>,
    /// By origin.
    pub skips: BTreeMap<u64, Skip>,
    pub until: Option<Until>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub origin: u64,
    pub position: Position,
    pub error: Error,
}

/// A run of one origin's transactions that are not to be applied. Of a cut, only the changes that
/// fail are left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub first: Position,
    pub last: Position,
    /// Otherwise by an error's action, which covers only the errors that it is assigned to.
    pub is_by_command: bool,
}

/// `resume connection ... until`. Both are microseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Until {
    pub time: i64,
    /// What was committed before this does not wait for `dsi_timer`.
    pub ordered_at: i64,
}

impl Default for Treatment {
    fn default() -> Self {
        Treatment {
            replicate: 0,
            error_class: "rs_sqlserver_error_class".to_owned(),
            server_error_class: "rs_repserver_error_class".to_owned(),
            function_class: "rs_sqlserver_function_class".to_owned(),
            autocorrected: BTreeSet::new(),
            conversions: BTreeMap::new(),
            strings: BTreeMap::new(),
            refused: None,
            skips: BTreeMap::new(),
            until: None,
        }
    }
}

impl Treatment {
    pub fn skip_of(&self, commit: &Commit) -> Option<&Skip> {
        let skip = self.skips.get(&commit.origin)?;
        (skip.first..=skip.last)
            .contains(&commit.mark.position)
            .then_some(skip)
    }

    pub fn lifts_delay_of(&self, commit: &Commit) -> bool {
        self.until
            .is_some_and(|until| commit.committed_at < until.time.min(until.ordered_at))
    }
}

impl Contents {
    pub fn treatment(&self, replicate: u64) -> &Treatment {
        static USUAL: LazyLock<Treatment> = LazyLock::new(Treatment::default);

        self.treatments.get(&replicate).map_or(&USUAL, Arc::as_ref)
    }

    pub fn edit_treatment<T>(
        &mut self,
        replicate: u64,
        edit: impl FnOnce(&mut Treatment) -> T,
    ) -> T {
        let usual = || {
            Arc::new(Treatment {
                replicate,
                ..Treatment::default()
            })
        };
        edit(Arc::make_mut(
            self.treatments.entry(replicate).or_insert_with(usual),
        ))
    }

    /// Gives a feed's table the rules that it has now under a new name too.
    pub fn carry_rules(&mut self, feed: &Feed, new_name: &str) {
        if !self.treatments.contains_key(&feed.replicate) {
            return;
        }
        let (old, new) = (
            feed.target.to_ascii_lowercase(),
            new_name.to_ascii_lowercase(),
        );
        self.edit_treatment(feed.replicate, |treatment| {
            if let Some(conversions) = treatment.conversions.get(&old).cloned() {
                treatment
                    .conversions
                    .entry(new.clone())
                    .or_insert(conversions);
            }
            if let Some(strings) = treatment.strings.get(&old).cloned() {
                treatment.strings.entry(new).or_insert(strings);
            }
        });
    }

    /// Ids are used again, so nothing may go on naming a connection or a definition that is gone.
    pub(super) fn drop_void_treatments(&mut self) {
        let (connections, definitions) = (&self.connections, &self.definitions);
        self.treatments.retain(|id, _| connections.contains_key(id));
        for treatment in self.treatments.values_mut().map(Arc::make_mut) {
            treatment
                .autocorrected
                .retain(|id| definitions.contains_key(id));
        }
        for class in self.classes.values_mut().map(Arc::make_mut) {
            class.strings.retain(|id, _| definitions.contains_key(id));
        }
    }
}

impl Stored for Treatment {
    const TABLE: &'static str = "rs_treatments";

    fn to_row(&self) -> Result<Vec<Sql>> {
        Ok(vec![number(self.replicate), to_text(self)?.into()])
    }

    fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Treatment {
            replicate: id(row, 0)?,
            ..json(row, 1)?
        })
    }
}
