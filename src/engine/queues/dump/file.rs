//! Opens the file that a dump is added to. No file but an earlier dump is ever written to.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::db::Url;
use crate::engine::Call;
use crate::error::{Code, Error, Result};

const HEADING: &str = "-- repsh queue dump\n";

/// Creates it if need be.
pub fn open(call: &Call<'_>, path: &Path) -> Result<File> {
    let failed = |cause| Error::io("write", path, cause);
    let foreign = || {
        let text = format!("'{}' is some other file than a queue dump.", path.display());
        Error::new(Code::AlreadyExists, text).with_hint("Name a new file.")
    };
    // Merely opening and closing a database's file would drop this process's locks on it.
    if path.metadata().is_ok_and(|found| !found.is_file()) || is_of_a_database(call, path) {
        return Err(foreign());
    }
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).mode(0o600);
    let mut file = options.open(path).map_err(failed)?;

    let mut start = Vec::new();
    let read = (&file).take(HEADING.len() as u64).read_to_end(&mut start);
    if read.map_err(failed)? == 0 {
        file.write_all(HEADING.as_bytes()).map_err(failed)?;
    } else if start != HEADING.as_bytes() {
        return Err(foreign());
    }
    Ok(file)
}

fn is_of_a_database(call: &Call<'_>, path: &Path) -> bool {
    let resolve = |path: &Path| call.pipeline.disk.resolve(path).ok();
    let path = resolve(path).unwrap_or_else(|| path.to_owned());
    let text = path.to_string_lossy();
    let mut suffixes = ["-wal", "-shm", "-journal"].into_iter();
    let database = suffixes
        .find_map(|it| text.strip_suffix(it))
        .unwrap_or(&text);

    let mut own: Vec<PathBuf> = vec![call.pipeline.home.rssd()];
    for connection in call.contents().connections.values() {
        if let Url::Sqlite(path) = &connection.url {
            own.push(path.clone());
        }
    }
    let database = resolve(Path::new(database));
    database.is_some() && own.iter().any(|path| resolve(path) == database)
}
