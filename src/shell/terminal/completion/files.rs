//! The paths that go on from one that is partly typed.

use std::fs;

/// Sorted. A directory ends in `/`, and a hidden file is there only once its dot is typed.
pub fn starting_with(typed: &str) -> Vec<String> {
    let (directory, prefix) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let listed = fs::read_dir(if directory.is_empty() { "." } else { directory });

    let mut paths = Vec::new();
    for entry in listed.into_iter().flatten().flatten() {
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        let is_hidden = name.starts_with('.') && prefix.is_empty();
        if name.starts_with(prefix) && !is_hidden {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            paths.push(format!("{directory}{name}{slash}"));
        }
    }
    paths.sort();
    paths
}

/// The last part of `path`, which is all that a list needs to show.
pub fn label(path: &str) -> String {
    let parent = path.trim_end_matches('/').rfind('/');
    path[parent.map_or(0, |slash| slash + 1)..].to_owned()
}
