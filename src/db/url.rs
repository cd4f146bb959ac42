//! A database's address, and the one place that picks its driver.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Gateway, Owner, Patience, Primary, Replicate, sqlite};
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Url {
    /// An absolute path.
    Sqlite(PathBuf),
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
            "postgres" | "postgresql" | "nats" | "null" => {
                let text = format!("Connections to '{scheme}:' are not supported.");
                Err(Error::new(Code::NotSupported, text).with_hint("Use 'sqlite:PATH'."))
            }
            // The text is not quoted back, because a URL may hold a password.
            _ => Err(Error::new(
                Code::BadValue,
                "The url does not start with a known scheme.",
            )
            .with_hint("For a SQLite file, write 'sqlite:PATH'.")),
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
        matches!(self, Url::Sqlite(_))
    }

    fn path(&self) -> Result<&Path> {
        let text = match self {
            Url::Sqlite(path) => return Ok(path),
            Url::Route(server) => format!("Only server '{server}' can open that database."),
            Url::Program => {
                "That connection takes LTL from a program, and has no database to open.".to_owned()
            }
        };
        Err(Error::new(Code::BadValue, text))
    }

    /// Fails unless there is a database here.
    pub fn check(&self, patience: Patience) -> Result<()> {
        let path = self.path()?;
        sqlite::check(path, patience)
    }

    /// Makes an empty database here if there is none, and says whether it did.
    pub fn create_if_missing(&self) -> Result<bool> {
        let path = self.path()?;
        sqlite::create_if_missing(path)
    }

    pub fn is_same_database(&self, other: &Url) -> bool {
        match (self, other) {
            (Url::Sqlite(path), Url::Sqlite(other)) => sqlite::is_same_file(path, other),
            _ => false,
        }
    }

    pub fn open_primary(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Primary>> {
        let path = self.path()?;
        Ok(Box::new(sqlite::SqlitePrimary::open(
            path, owner, patience,
        )?))
    }

    pub fn open_replicate(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Replicate>> {
        let path = self.path()?;
        Ok(Box::new(sqlite::SqliteReplicate::open(
            path, owner, patience,
        )?))
    }

    pub fn open_gateway(&self, patience: Patience) -> Result<Box<dyn Gateway>> {
        let path = self.path()?;
        Ok(Box::new(sqlite::SqliteGateway::open(path, patience)?))
    }

    /// Removes all that any repsh added to the database, and returns the names of what went.
    pub fn detach(&self, patience: Patience) -> Result<Vec<String>> {
        let path = self.path()?;
        sqlite::detach(path, patience)
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Url::Sqlite(path) => write!(f, "sqlite:{}", path.display()),
            Url::Route(server) => write!(f, "route:{server}"),
            Url::Program => f.write_str("ltl:"),
        }
    }
}
