//! The ways by which changes reach a replicate, through any replicates before it.

use std::collections::BTreeSet;

use crate::catalog::{Connection, Contents, Role};
use crate::error::{Code, Error, Result};

/// The ids of a primary and of a replicate that subscribes to it.
pub type Path = (u64, u64);

pub fn threads_on(paths: &[Path], roles: &[Role]) -> Vec<(u64, Role)> {
    let mut threads = Vec::new();
    for &role in roles {
        let ends = paths.iter().map(|&(primary, replicate)| {
            if role == Role::Dsi {
                replicate
            } else {
                primary
            }
        });
        threads.extend(
            ends.collect::<BTreeSet<u64>>()
                .into_iter()
                .map(|connection| (connection, role)),
        );
    }
    threads
}

pub fn all_paths(contents: &Contents) -> Vec<Path> {
    let subscriptions = contents.subscriptions.values();
    let paths = subscriptions.map(|subscription| {
        (
            contents.primary_of(subscription.definition).id,
            subscription.replicate,
        )
    });
    paths.collect::<BTreeSet<Path>>().into_iter().collect()
}

/// Whether the first path ends in the database from which the second begins.
fn feeds_into(contents: &Contents, first: Path, second: Path) -> bool {
    contents.connections[&first.1]
        .url
        .is_same_database(&contents.connections[&second.0].url)
}

pub fn paths_leading_to(
    contents: &Contents,
    all: &[Path],
    replicate: &Connection,
) -> Result<Vec<Path>> {
    let mut chosen: Vec<Path> = all
        .iter()
        .copied()
        .filter(|path| path.1 == replicate.id)
        .collect();
    if chosen.is_empty() {
        let text = format!("Nothing is replicated to {}.", replicate.name);
        return Err(Error::new(Code::UnknownObject, text)
            .with_hint("Name a replicate that has a subscription."));
    }
    while let Some(&earlier) = all.iter().find(|&&path| {
        !chosen.contains(&path)
            && contents.active_beside(path.0) != Some(path.1)
            && chosen
                .iter()
                .any(|&later| feeds_into(contents, path, later))
    }) {
        chosen.push(earlier);
    }
    Ok(chosen)
}

/// How many paths a change can travel one after another. In a circle it visits each at most once.
pub fn longest_chain(contents: &Contents, paths: &[Path]) -> usize {
    let mut frontier = paths.to_vec();
    let mut length = 0;
    while !frontier.is_empty() && length < paths.len() {
        length += 1;
        let follows = |&later: &Path| {
            frontier
                .iter()
                .any(|&earlier| feeds_into(contents, earlier, later))
        };
        frontier = paths.iter().copied().filter(follows).collect();
    }
    length
}
