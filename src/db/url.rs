//! A database's address, and the one place that picks its driver.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Gateway, Owner, Patience, Primary, Replicate, sqlite};
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Url {
    /// An absolute path.
    Sqlite(PathBuf),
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

    /// Fails unless there is a database here.
    pub fn check(&self, patience: Patience) -> Result<()> {
        let Url::Sqlite(path) = self;
        sqlite::check(path, patience)
    }

    /// Makes an empty database here if there is none, and says whether it did.
    pub fn create_if_missing(&self) -> Result<bool> {
        let Url::Sqlite(path) = self;
        sqlite::create_if_missing(path)
    }

    pub fn is_same_database(&self, other: &Url) -> bool {
        let (Url::Sqlite(path), Url::Sqlite(other)) = (self, other);
        sqlite::is_same_file(path, other)
    }

    pub fn open_primary(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Primary>> {
        let Url::Sqlite(path) = self;
        Ok(Box::new(sqlite::SqlitePrimary::open(
            path, owner, patience,
        )?))
    }

    pub fn open_replicate(&self, owner: Owner, patience: Patience) -> Result<Box<dyn Replicate>> {
        let Url::Sqlite(path) = self;
        Ok(Box::new(sqlite::SqliteReplicate::open(
            path, owner, patience,
        )?))
    }

    pub fn open_gateway(&self, patience: Patience) -> Result<Box<dyn Gateway>> {
        let Url::Sqlite(path) = self;
        Ok(Box::new(sqlite::SqliteGateway::open(path, patience)?))
    }

    /// Removes all that any repsh added to the database, and returns the names of what went.
    pub fn detach(&self, patience: Patience) -> Result<Vec<String>> {
        let Url::Sqlite(path) = self;
        sqlite::detach(path, patience)
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Url::Sqlite(path) = self;
        write!(f, "sqlite:{}", path.display())
    }
}
