//! A database's address, and the one place that picks its driver.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Gateway, Owner, Patience, Primary, Replicate, postgres, sqlite};
use crate::error::{Code, Error, Result};

const FORMS: &str = "Write 'sqlite:PATH', or 'postgres://USER@HOST:PORT/DATABASE'.";

/// `Display` never shows a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Url {
    /// An absolute path.
    Sqlite(PathBuf),
    Postgres(Box<postgres::Address>),
    /// A primary that this server, by its name, manages and sends down a route.
    Route(String),
    /// A primary whose changes a program sends as LTL.
    Program,
}

impl Url {
    /// Reads a URL, fixing a relative path against `directory`.
    pub fn parse(text: &str, directory: &Path) -> Result<Self> {
        let (scheme, rest) = text.split_once(':').unwrap_or(("", text));
        match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => sqlite::parse_path(rest, directory).map(Url::Sqlite),
            "postgres" | "postgresql" => {
                postgres::Address::parse(rest, directory).map(|it| Url::Postgres(Box::new(it)))
            }
            "nats" | "null" => {
                let text = format!("Connections to '{scheme}:' are not supported.");
                Err(Error::new(Code::NotSupported, text).with_hint(FORMS))
            }
            // The text is not quoted back, because a URL may hold a password.
            _ => Err(Error::new(
                Code::BadValue,
                "The url does not start with a known scheme.",
            )
            .with_hint(FORMS)),
        }
    }

    /// Reads what `Display` wrote.
    pub fn from_stored(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("route", server)) => Ok(Url::Route(server.to_owned())),
            Some(("ltl", "")) => Ok(Url::Program),
            _ => Url::parse(text, Path::new("/")),
        }
    }

    /// Whether this server can open it.
    pub fn is_database(&self) -> bool {
        matches!(self, Url::Sqlite(_) | Url::Postgres(_))
    }

    /// Whether it takes several writers at once, and has schemas.
    pub fn is_server(&self) -> bool {
        matches!(self, Url::Postgres(_))
    }

    /// Removes the password that was written in it.
    pub fn take_password(&mut self) -> Option<String> {
        match self {
            Url::Postgres(address) => address.password.take(),
            _ => None,
        }
    }

    /// `user` comes before the URL's own, and the URL's own password before `password`.
    pub fn with_login(mut self, user: Option<&String>, password: Option<&String>) -> Self {
        if let Url::Postgres(address) = &mut self {
            address.user = user.cloned().or(address.user.take());
            address.password = address.password.take().or(password.cloned());
        }
        self
    }

    fn not_a_database(&self) -> Error {
        let text = match self {
            Url::Route(server) => format!("Only server '{server}' can open that database."),
            _ => {
                "That connection takes LTL from a program, and has no database to open.".to_owned()
            }
        };
        Error::new(Code::BadValue, text)
    }

    /// Fails unless there is a database here.
    pub fn check(&self, patience: Patience) -> Result<()> {
        match self {
            Url::Sqlite(path) => sqlite::check(path, patience),
            Url::Postgres(address) => postgres::check(address, patience),
            _ => Err(self.not_a_database()),
        }
    }

    /// Makes an empty file here if there is none, and says whether it did.
    pub fn create_if_missing(&self) -> Result<bool> {
        match self {
            Url::Sqlite(path) => sqlite::create_if_missing(path),
            Url::Postgres(_) => Ok(false),
            _ => Err(self.not_a_database()),
        }
    }

    pub fn is_same_database(&self, other: &Url) -> bool {
        match (self, other) {
            (Url::Sqlite(path), Url::Sqlite(other)) => sqlite::is_same_file(path, other),
            (Url::Postgres(address), Url::Postgres(other)) => address.is_same_database(other),
            _ => false,
        }
    }

    pub fn open_primary(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Primary>> {
        Ok(match self {
            Url::Sqlite(path) => Box::new(sqlite::SqlitePrimary::open(path, owner, patience)?),
            Url::Postgres(it) => Box::new(postgres::PostgresPrimary::open(it, owner, patience)?),
            _ => return Err(self.not_a_database()),
        })
    }

    pub fn open_replicate(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Replicate>> {
        Ok(match self {
            Url::Sqlite(path) => Box::new(sqlite::SqliteReplicate::open(path, owner, patience)?),
            Url::Postgres(it) => Box::new(postgres::PostgresReplicate::open(it, owner, patience)?),
            _ => return Err(self.not_a_database()),
        })
    }

    pub fn open_gateway(&self, patience: Patience) -> Result<Box<dyn Gateway>> {
        Ok(match self {
            Url::Sqlite(path) => Box::new(sqlite::SqliteGateway::open(path, patience)?),
            Url::Postgres(it) => Box::new(postgres::PostgresGateway::open(it, patience)?),
            _ => return Err(self.not_a_database()),
        })
    }

    /// Removes all that any repsh added to the database, and returns the names of what went.
    pub fn detach(&self, patience: Patience) -> Result<Vec<String>> {
        match self {
            Url::Sqlite(path) => sqlite::detach(path, patience),
            Url::Postgres(address) => postgres::detach(address, patience),
            _ => Err(self.not_a_database()),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Url::Sqlite(path) => write!(f, "sqlite:{}", path.display()),
            Url::Postgres(address) => address.fmt(f),
            Url::Route(server) => write!(f, "route:{server}"),
            Url::Program => f.write_str("ltl:"),
        }
    }
}
