//! A copy of a directory, held in memory so that nothing is left behind when the tests end.

use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

pub struct Image {
    /// Each directory comes before what it holds.
    entries: Vec<Entry>,
}

struct Entry {
    relative_path: PathBuf,
    metadata: Metadata,
    /// `None` for a directory.
    contents: Option<Vec<u8>>,
}

impl Image {
    /// Nothing may be writing to the directory. Sockets are left out.
    pub fn of(root: &Path) -> Self {
        let mut entries = Vec::new();
        let mut pending = vec![root.to_owned()];

        while let Some(path) = pending.pop() {
            let metadata = fs::metadata(&path).unwrap();
            let contents = if metadata.is_dir() {
                let children = fs::read_dir(&path).unwrap();
                pending.extend(children.map(|child| child.unwrap().path()));
                None
            } else if metadata.is_file() {
                Some(fs::read(&path).unwrap())
            } else {
                continue;
            };
            entries.push(Entry {
                relative_path: path.strip_prefix(root).unwrap().to_owned(),
                metadata,
                contents,
            });
        }
        Image { entries }
    }

    /// Replaces whatever is at `root`, keeping the owners and modes of the original.
    pub fn restore(&self, root: &Path) {
        if root.exists() {
            fs::remove_dir_all(root).unwrap();
        }
        for entry in &self.entries {
            let path = root.join(&entry.relative_path);
            match &entry.contents {
                Some(contents) => fs::write(&path, contents).unwrap(),
                None => fs::create_dir(&path).unwrap(),
            }
            let metadata = &entry.metadata;
            fs::set_permissions(&path, metadata.permissions()).unwrap();
            chown(&path, Some(metadata.uid()), Some(metadata.gid())).unwrap();
        }
    }

    pub fn files_holding(&self, text: &str) -> Vec<&Path> {
        let holds_it = |entry: &&Entry| {
            let contents = entry.contents.as_deref().unwrap_or_default();
            String::from_utf8_lossy(contents).contains(text)
        };
        let found = self.entries.iter().filter(holds_it);
        found.map(|entry| entry.relative_path.as_path()).collect()
    }
}
