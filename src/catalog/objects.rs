//! The things that the catalog holds. The types that derive `Serialize` are stored as JSON, so
//! their field and variant names are part of the RSSD's format.

use serde::{Deserialize, Serialize};

use super::Upstream;
use crate::change::{Mark, Position};
use crate::db::{Owner, Url};
use crate::error::{Code, Error, Result};
use crate::rcl::{ColumnType, Condition, DatabaseName};

#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    /// From 101, as `admin who` shows it.
    pub id: u64,
    /// Random, and stored in the databases: the origin of this primary's changes.
    pub identity: u64,
    pub name: DatabaseName,
    pub url: Url,
    pub username: Option<String>,
    pub log_transfer: bool,
    pub agent: Switch,
    pub distributor: Switch,
    pub dsi: Switch,
    /// Where the primary's current generation began.
    pub capture_start: Mark,
    /// Only for a primary that arrives by a route.
    pub upstream: Option<Upstream>,
}

/// Whether one of a connection's threads is meant to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Switch {
    Running,
    Suspended,
    Failed(Error),
}

/// The threads of a connection that commands can suspend and resume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Agent,
    Distributor,
    Dsi,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub id: u64,
    pub name: String,
    pub primary: u64,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    Table(TableScope),
    Only(Vec<String>),
    AllBut(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableScope {
    /// Of a program's table, if the definition names one.
    #[serde(default)]
    pub owner: Option<String>,
    pub primary_table: String,
    pub replicate_table: String,
    /// The owner that the definition gives it, which at PostgreSQL is its schema.
    pub replicate_schema: Option<String>,
    /// Each column's name at the primary and at the replicate. Empty for all the table has.
    pub columns: Vec<(String, String)>,
    /// As declared for those columns. They count only where there is no database to ask.
    pub types: Vec<Option<ColumnType>>,
    /// Empty for the table's own key.
    pub key: Vec<String>,
    pub all_columns: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subscription {
    pub id: u64,
    pub name: String,
    pub definition: u64,
    pub replicate: u64,
    pub filter: Option<Condition>,

    /// It takes the changes after this.
    pub start: Position,
}

/// One table flowing to one replicate. The subscriptions of one definition share their feeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Feed {
    /// Random, and stored at the replicate.
    pub id: u64,
    pub definition: u64,
    pub replicate: u64,
    pub source: String,
    pub target: String,
    pub state: FeedState,
    /// The copy that the replicate must hold, or must be given.
    pub copy_number: u64,
    /// The version of the primary's table that the feed is in step with.
    pub table_version: u64,
    /// The record of the primary's log at which the replicate's rows were taken.
    pub witness: Mark,
    /// The primary has no such table at present.
    pub gone: bool,
    /// The replicate finds rows by the key that the table has at the primary.
    pub uses_own_key: bool,
    /// The target holds only rows that were copied or applied for present subscriptions, so the
    /// engine may copy it afresh without being asked.
    pub is_replaceable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FeedState {
    /// To be copied into a table that is empty or missing.
    Copy,
    /// To be copied in place of the rows that the table has.
    Replace,
    /// To be taken as it stands at the replicate.
    Adopt,
    Live,
    /// Live for now: a delayed replicate has yet to reach the place where it becomes stale.
    Postponed(Break),
    /// Something was missed, for this reason, and only the DBA may order the copy.
    Stale(String),
}

/// The place in a primary's history after which a table cannot be kept current.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Break {
    pub reason: String,
    pub after: Position,
    /// Microseconds since 1970.
    pub noticed_at: i64,
}

impl Connection {
    pub fn new(id: u64, name: DatabaseName, url: Url) -> Self {
        Connection {
            id,
            identity: random_identity(),
            name,
            url,
            username: None,
            log_transfer: false,
            agent: Switch::Running,
            distributor: Switch::Running,
            dsi: Switch::Running,
            capture_start: Mark::default(),
            upstream: None,
        }
    }

    /// Fails if the thread is suspended or has failed.
    pub fn check_running(&self, role: Role) -> Result<()> {
        match self.switch(role) {
            Switch::Running => Ok(()),
            Switch::Failed(error) => Err(error.clone()),
            Switch::Suspended => {
                let text = format!("The {} for {} is suspended.", role.thread_name(), self.name);
                let hint = format!("Run: {}", role.resume_command(&self.name));
                Err(Error::new(Code::Halted, text).with_hint(hint))
            }
        }
    }

    pub fn owner(&self) -> Owner {
        Owner {
            identity: self.identity,
            name: format!("connection {}", self.name),
        }
    }

    pub fn switch(&self, role: Role) -> &Switch {
        match role {
            Role::Agent => &self.agent,
            Role::Distributor => &self.distributor,
            Role::Dsi => &self.dsi,
        }
    }

    pub fn set_switch(&mut self, role: Role, switch: Switch) {
        match role {
            Role::Agent => self.agent = switch,
            Role::Distributor => self.distributor = switch,
            Role::Dsi => self.dsi = switch,
        }
    }

    pub fn generation(&self) -> u32 {
        self.capture_start.position.generation
    }
}

impl Role {
    pub const ALL: [Role; 3] = [Role::Agent, Role::Distributor, Role::Dsi];

    pub fn thread_name(self) -> &'static str {
        match self {
            Role::Agent => "REP AGENT",
            Role::Distributor => "DIST",
            Role::Dsi => "DSI",
        }
    }

    pub fn resume_command(self, connection: &DatabaseName) -> String {
        match self {
            Role::Agent => format!("resume log transfer from {connection}"),
            Role::Distributor => format!("resume distributor {connection}"),
            Role::Dsi => format!("resume connection to {connection}"),
        }
    }
}

impl Definition {
    pub fn table_scope(&self) -> Option<&TableScope> {
        match &self.scope {
            Scope::Table(scope) => Some(scope),
            Scope::Only(_) | Scope::AllBut(_) => None,
        }
    }

    pub fn covers(&self, table: &str) -> bool {
        let is_table = |name: &String| name.eq_ignore_ascii_case(table);
        match &self.scope {
            Scope::Table(scope) => is_table(&scope.primary_table),
            Scope::Only(tables) => tables.iter().any(is_table),
            Scope::AllBut(tables) => !tables.iter().any(is_table),
        }
    }
}

impl TableScope {
    /// The table's name at this replicate.
    pub fn target_at(&self, replicate: &Connection) -> String {
        match self
            .replicate_schema
            .as_ref()
            .filter(|_| replicate.url.is_server())
        {
            Some(schema) => format!("{schema}.{}", self.replicate_table),
            None => self.replicate_table.clone(),
        }
    }
}

impl Feed {
    pub fn is_waiting_for_copy(&self) -> bool {
        !self.gone
            && matches!(
                self.state,
                FeedState::Copy | FeedState::Replace | FeedState::Adopt
            )
    }

    pub fn shares_target_with(&self, other: &Feed) -> bool {
        self.replicate == other.replicate && self.target.eq_ignore_ascii_case(&other.target)
    }

    /// Gives it a new copy number, so that a copy already under way does not count.
    pub fn restart(&mut self, state: FeedState) {
        self.state = state;
        self.copy_number += 1;
    }
}

/// An identity that no other home or connection will have. It fits a signed database integer.
pub fn random_identity() -> u64 {
    use std::hash::BuildHasher;

    // The standard hasher is keyed from the system's source of randomness.
    std::hash::RandomState::new().hash_one(std::time::SystemTime::now()) >> 1
}
