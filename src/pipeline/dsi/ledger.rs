//! What a replicate holds, set against what the catalog and the queue say that it should.
//!
//! A table has every change up to the later of two positions: that of its copy, and that of the
//! last transaction applied from its primary. Anything sent beyond that and not applied is a gap.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::catalog::{Contents, Feed, FeedState, Role};
use crate::change::Position;
use crate::db::Progress;
use crate::error::{Code, Error, Result};
use crate::pipeline::feeds;

pub struct Ledger {
    pub contents: Arc<Contents>,
    pub progress: Progress,
    replicate: u64,
    /// The position of each feed's copy.
    copied_at: HashMap<u64, Position>,
    /// For each origin, the feed with the oldest copy.
    oldest_copies: BTreeMap<u64, (Position, Arc<Feed>)>,
}

impl Ledger {
    /// Fails if a feed is stale, or if the replicate lacks a copy that it was given.
    pub fn new(contents: Arc<Contents>, replicate: u64, progress: Progress) -> Result<Self> {
        let mut ledger = Ledger {
            contents,
            progress,
            replicate,
            copied_at: HashMap::default(),
            oldest_copies: BTreeMap::new(),
        };
        let contents = Arc::clone(&ledger.contents);
        for feed in contents.feeds_to(replicate) {
            if let FeedState::Stale(reason) = &feed.state {
                return Err(stale(&contents, feed, reason));
            }
            let copy = ledger
                .progress
                .copies
                .get(&feed.id)
                .filter(|copy| copy.number == feed.copy_number);
            let Some(&copy) = copy else {
                if feed.gone {
                    continue;
                }
                return Err(ledger.behind(
                    feed,
                    &format!("It has no record of the copy of table '{}'.", feed.target),
                ));
            };
            ledger.copied_at.insert(feed.id, copy.position);

            let origin = contents.primary_of(feed.definition).identity;
            let is_oldest = ledger
                .oldest_copies
                .get(&origin)
                .is_none_or(|(oldest, _)| copy.position < *oldest);
            if is_oldest && !feed.gone {
                ledger
                    .oldest_copies
                    .insert(origin, (copy.position, Arc::clone(feed)));
            }
        }
        Ok(ledger)
    }

    pub fn applied(&self, origin: u64) -> Position {
        self.progress
            .commits
            .get(&origin)
            .copied()
            .unwrap_or_default()
    }

    /// `None` for a feed that no longer exists.
    pub fn copied_at(&self, feed: Option<u64>) -> Option<Position> {
        self.copied_at.get(&feed?).copied()
    }

    /// Fails unless every table has all that `origin` sent up to `position`.
    pub fn check_has(&self, origin: u64, position: Position) -> Result<()> {
        let applied = self.applied(origin);
        match self.oldest_copies.get(&origin) {
            Some((copied_at, feed)) if applied.max(*copied_at) < position => {
                let (table, has) = (&feed.target, applied.max(*copied_at));
                let evidence =
                    format!("Table '{table}' is at position {has}, and it had reached {position}.");
                Err(self.behind(feed, &evidence))
            }
            _ => Ok(()),
        }
    }

    fn behind(&self, feed: &Feed, evidence: &str) -> Error {
        let name = &self.contents.connections[&self.replicate].name;
        let text = format!(
            "Replicate {name} lacks changes that it was given: it was replaced, or put back from an older copy."
        );
        let (resume, resync) = (
            Role::Dsi.resume_command(name),
            self.contents.resync_command(feed, false),
        );
        Error::new(Code::ReplicateBehind, text)
            .with_detail(evidence)
            .with_hint(format!(
                "If the right file can be put back, do that and run: {resume}\n\
             Otherwise replace its rows with the primary's: {resync}"
            ))
    }
}

pub fn stale(contents: &Contents, feed: &Feed, reason: &str) -> Error {
    let replicate = &contents.connections[&feed.replicate].name;
    let text = format!(
        "{} needs a fresh copy at {replicate}, because {reason}.",
        feeds::describe(contents, feed)
    );
    let is_stale = |other: &&Arc<Feed>| matches!(other.state, FeedState::Stale(_));
    let is_alone = contents
        .feeds_of(feed.definition, feed.replicate)
        .filter(is_stale)
        .count()
        == 1;
    let hint = format!(
        "Replace the replicate's rows with the primary's: {}\n\
         Or drop the subscription, and create it again as it should now be.",
        contents.resync_command(feed, is_alone)
    );
    Error::new(Code::CopyNeeded, text).with_hint(hint)
}
