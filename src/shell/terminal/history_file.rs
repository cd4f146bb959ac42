//! The history on disk: one JSON string a line, oldest first, readable by its owner only.
//!
//! Each use takes the file's lock, so any number of shells can share it. A line that is no entry,
//! such as one cut short by a crash, is passed over and left as it is.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

use crate::error::{Error, Result};

const PRIVATE_FILE: u32 = 0o600;
const PRIVATE_DIRECTORY: u32 = 0o700;

pub struct HistoryFile {
    path: PathBuf,
    entries_max: usize,
}

impl HistoryFile {
    pub fn new(path: PathBuf, entries_max: usize) -> Self {
        HistoryFile { path, entries_max }
    }

    /// The newest entries. The older ones are removed from the file once they outnumber those.
    pub fn load(&self) -> Result<Vec<String>> {
        self.with_lock(|mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let mut entries: Vec<String> = lines(&bytes).filter_map(decode).collect();

            let surplus = entries.len().saturating_sub(self.entries_max);
            if surplus > self.entries_max {
                file.set_len(0)?;
                file.write_all(&without_oldest(&bytes, surplus))?;
            }
            Ok(entries.split_off(surplus))
        })
    }

    pub fn append(&self, entry: &str) -> Result<()> {
        self.with_lock(|mut file| {
            let lead = if ends_mid_line(file)? { "\n" } else { "" };
            let line = format!("{lead}{}\n", serde_json::to_string(entry)?);
            file.write_all(line.as_bytes())
        })
    }

    fn with_lock<T: Default>(&self, action: impl FnOnce(&File) -> io::Result<T>) -> Result<T> {
        let outcome = self.open().and_then(|file| {
            // `/dev/null` is the usual way to ask for no history.
            if !file.metadata()?.is_file() {
                return Ok(T::default());
            }
            file.set_permissions(Permissions::from_mode(PRIVATE_FILE))?;
            file.lock()?;
            action(&file)
        });
        outcome.map_err(|cause| Error::io("keep the history in", &self.path, cause))
    }

    fn open(&self) -> io::Result<File> {
        if let Some(directory) = self.path.parent() {
            DirBuilder::new()
                .recursive(true)
                .mode(PRIVATE_DIRECTORY)
                .create(directory)?;
        }
        OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(PRIVATE_FILE)
            .open(&self.path)
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn decode(line: &[u8]) -> Option<String> {
    serde_json::from_slice(line).ok()
}

fn without_oldest(bytes: &[u8], mut count: usize) -> Vec<u8> {
    let mut kept = Vec::new();
    for line in lines(bytes) {
        if count > 0 && decode(line).is_some() {
            count -= 1;
        } else {
            kept.extend_from_slice(line);
        }
    }
    kept
}

fn ends_mid_line(file: &File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else {
        return Ok(false);
    };
    let mut byte = [0];
    file.read_exact_at(&mut byte, last)?;
    Ok(byte != *b"\n")
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;

    #[test]
    fn trimming_keeps_the_newest_entries_and_every_foreign_line() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("history");
        fs::write(&path, b"not ours \xff\n\"cut sho").unwrap();

        let file = HistoryFile::new(path.clone(), 2);
        for entry in ["a", "b", "c", "d", "two\nlines"] {
            file.append(entry).unwrap();
        }
        assert_eq!(file.load().unwrap(), ["d", "two\nlines"]);
        assert_eq!(
            fs::read(&path).unwrap(),
            b"not ours \xff\n\"cut sho\n\"d\"\n\"two\\nlines\"\n"
        );
    }

    #[test]
    fn writers_at_the_same_time_lose_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let file = HistoryFile::new(directory.path().join("new/history"), 1000);
        thread::scope(|scope| {
            for writer in 0..4 {
                let file = &file;
                scope.spawn(move || {
                    for number in 0..50 {
                        file.append(&format!("{writer} {number}")).unwrap();
                    }
                });
            }
        });
        assert_eq!(file.load().unwrap().len(), 200);
    }
}
