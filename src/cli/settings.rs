//! The user's settings file: defaults for the shell, and names for servers.
//!
//! A fault in it is an error, because a mistyped name could send commands to the wrong home.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};
use serde::Deserialize;
use toml::Spanned;

use crate::error::{Code, Error, Result};
use crate::shell::{FormatName, decoded_lines};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub format: Option<FormatName>,
    pub width: Option<NonZeroUsize>,
    #[serde(default)]
    pub timing: bool,
    pub pager: Option<String>,
    pub editor: Option<String>,
    pub history_size: Option<usize>,
    home: Option<HomePath>,
    #[serde(default)]
    servers: BTreeMap<Spanned<String>, Server>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a home")]
struct Server {
    home: HomePath,
}

/// A path that is the same from whichever directory the shell is started.
#[derive(Deserialize)]
#[serde(try_from = "PathBuf")]
struct HomePath(PathBuf);

impl TryFrom<PathBuf> for HomePath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> std::result::Result<Self, Self::Error> {
        if path.is_absolute() {
            return Ok(HomePath(path));
        }
        match (path.strip_prefix("~"), BaseDirs::new()) {
            (Ok(below), Some(user)) => Ok(HomePath(user.home_dir().join(below))),
            _ => Err("a home must start with / or ~/"),
        }
    }
}

pub fn user_directories() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "repsh")
}

impl Settings {
    pub fn path() -> Option<PathBuf> {
        Some(user_directories()?.config_dir().join("settings.toml"))
    }

    /// The defaults, if the user has no settings file.
    pub fn load() -> Result<Self> {
        let Some(path) = Settings::path() else {
            return Ok(Settings::default());
        };
        match read_text(&path) {
            Ok(text) => Settings::parse(&text, &path),
            Err(cause) if is_absent(&path, &cause) => Ok(Settings::default()),
            Err(cause) => Err(Error::io("read", &path, cause)),
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        // Only the message is shown: the line itself might hold a password.
        let fault = |offset: usize, message: &str| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n');
            let place = format!("{}:{}", path.display(), line.count() + 1);
            Error::new(Code::BadValue, format!("{place}: {message}."))
        };
        let settings: Settings = toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            fault(offset, error.message())
        })?;

        for name in settings.servers.keys() {
            let is_same = |other: &&str| other.eq_ignore_ascii_case(name.get_ref());
            if settings.server_names().filter(is_same).count() > 1 {
                let message = format!("the server '{}' is named twice", name.get_ref());
                return Err(fault(name.span().start, &message));
            }
        }
        Ok(settings)
    }

    pub fn default_home(&self) -> Option<&Path> {
        self.home.as_ref().map(|home| home.0.as_path())
    }

    pub fn home_of(&self, server_name: &str) -> Option<&Path> {
        self.servers
            .iter()
            .find(|(name, _)| name.get_ref().eq_ignore_ascii_case(server_name))
            .map(|(_, server)| server.home.0.as_path())
    }

    pub fn server_names(&self) -> impl Iterator<Item = &str> {
        self.servers.keys().map(|name| name.get_ref().as_str())
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let lines = decoded_lines(BufReader::new(File::open(path)?));
    Ok(lines.collect::<io::Result<Vec<_>>>()?.join("\n"))
}

/// After `su`, `$HOME` is often a directory that cannot be entered. That is not this user's file.
fn is_absent(path: &Path, cause: &io::Error) -> bool {
    cause.kind() == ErrorKind::NotFound || path.symlink_metadata().is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_in_the_manual_is_valid() {
        let page = include_str!("../../docs/scripts.md");
        let (_, from_example) = page.split_once("```toml").unwrap();
        let (example, _) = from_example.split_once("```").unwrap();

        let settings = Settings::parse(example, Path::new("example")).unwrap();
        let home = settings.home_of("prod_rs");
        assert_eq!(home, Some(Path::new("/srv/repsh/prod")));
    }
}
