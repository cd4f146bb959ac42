//! Who may log in, what each login may do, and the record of what it did.

mod passwords;
pub mod permissions;
pub mod users;

use std::net::SocketAddr;

use super::Engine;
use crate::catalog::SERVER;
use crate::catalog::parameters::NUM_CLIENT_CONNECTIONS;
use crate::catalog::secrets::{ADMINISTRATOR, ADMINISTRATOR_ID};
use crate::error::{Code, Error, Result};

/// Whose commands a session runs.
#[derive(Clone)]
pub struct Caller {
    pub(super) id: u64,
    pub(super) name: String,
    /// `None` for a local shell or a schedule.
    peer: Option<SocketAddr>,
}

impl Caller {
    /// Whoever can enter the home owns all that is in it.
    pub(super) fn owner() -> Self {
        Caller {
            id: ADMINISTRATOR_ID,
            name: ADMINISTRATOR.to_owned(),
            peer: None,
        }
    }
}

impl std::fmt::Display for Caller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.peer {
            Some(peer) => write!(f, "User '{}' at {peer}", self.name),
            None => write!(f, "User '{}' (local)", self.name),
        }
    }
}

impl Engine {
    pub fn log_in(&self, name: &str, password: &str, peer: SocketAddr) -> Result<Caller> {
        if !self.takes_logins() {
            let text = "This server takes no logins until sa has a password.";
            return Err(Error::new(Code::LoginRefused, text).with_hint(
                "In a shell on its machine, run: alter user sa set password 'PASSWORD'",
            ));
        }
        let secrets = self.pipeline.secrets.current();
        let user = secrets.find_user(name);
        let user = user.filter(|user| passwords::is_right(user, password));
        let user = user.ok_or_else(|| {
            Error::new(
                Code::LoginRefused,
                format!("Invalid login attempted by user '{name}'."),
            )
        })?;
        Ok(Caller {
            id: user.id,
            name: user.name.clone(),
            peer: Some(peer),
        })
    }

    pub fn takes_logins(&self) -> bool {
        let secrets = self.pipeline.secrets.current();
        let administrator = secrets.user_by_id(ADMINISTRATOR_ID);
        administrator.is_some_and(|user| user.password_hash.is_some())
    }

    pub fn client_limit(&self) -> Result<u64> {
        self.pipeline
            .catalog
            .number(&NUM_CLIENT_CONNECTIONS, SERVER)
    }

    pub fn note_refused_login(&self, error: &Error, peer: SocketAddr) {
        self.pipeline.connection_counters.logins_refused.increment();
        let text = format!("A login from {peer} is refused. {}", error.text);
        self.pipeline.log.warning(&text);
    }
}
