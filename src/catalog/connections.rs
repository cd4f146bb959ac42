//! Connections and their switches. The types that derive `Serialize` are stored as JSON, so
//! their field and variant names are part of the RSSD's format.

use serde::{Deserialize, Serialize};

use super::Upstream;
use crate::change::Mark;
use crate::db::{Owner, Url};
use crate::error::{Code, Error, Result};
use crate::rcl::DatabaseName;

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

/// An identity that no other home or connection will have. It fits a signed database integer.
pub fn random_identity() -> u64 {
    use std::hash::BuildHasher;

    // The standard hasher is keyed from the system's source of randomness.
    std::hash::RandomState::new().hash_one(std::time::SystemTime::now()) >> 1
}
