//! What keeps the members of a pair from changing places.

use std::collections::BTreeSet;

use super::reversal::Reversal;
use super::{Members, own, strays};
use crate::catalog::{Contents, Feed, FeedState, Task};
use crate::db::CapturedTable;
use crate::engine::subscription;
use crate::error::{Code, Error, Result};
use crate::pipeline::{self, feeds};

/// Fails if something that names the active database could not go over to the standby.
pub fn check_can_follow(contents: &Contents, members: &Members) -> Result<()> {
    let (active, standby) = (&members.active, &members.standby);
    for it in own::others(contents) {
        let primary = contents.primary_of(it.definition);
        let replicate = &contents.connections[&it.replicate];
        let is_at_active = replicate.url.is_same_database(&active.url);
        let is_at_standby = replicate.url.is_same_database(&standby.url);
        let mut twins = contents.subscriptions_of(it.definition, standby.id);
        let obstacle = if members.pair.has_member(primary.id) && (is_at_active || is_at_standby) {
            "A pair cannot switch while the way between its members"
        } else if is_at_active && replicate.id != active.id {
            "A pair cannot switch while an alternate connection to its active database"
        } else if is_at_active && twins.next().is_some() {
            "A pair cannot switch while a definition that also feeds its standby"
        } else {
            continue;
        };
        return Err(subscription::in_use(contents, obstacle, it));
    }

    let all = || contents.definitions.values();
    let for_database = |id| all().filter(move |it| it.primary == id && it.table_scope().is_none());
    for definition in for_database(active.id) {
        let name = &definition.name;
        if for_database(standby.id).any(|other| other.name.eq_ignore_ascii_case(name)) {
            let text = format!("Both members have a database replication definition '{name}'.");
            return Err(Error::new(Code::AlreadyExists, text).with_hint(format!(
                "First run: drop database replication definition {} with primary at {}",
                crate::rcl::identifier(name),
                standby.name
            )));
        }
    }
    Ok(())
}

/// Those that must follow a change of schema at a place in a stream that the switch would end.
pub fn replicates_with_chores(contents: &Contents, members: &Members) -> BTreeSet<u64> {
    let active = members.active.id;
    let feeds = contents.feeds_from(active).chain(contents.feeds_to(active));
    feeds
        .filter(|feed| has_chores(contents, feed))
        .map(|feed| feed.replicate)
        .collect()
}

pub fn has_chores(contents: &Contents, feed: &Feed) -> bool {
    let mut tasks = contents.tasks_of(feed);
    !feed.is_waiting_for_copy() && tasks.any(|(_, task)| *task != Task::WidenForCopy)
}

pub fn is_incomplete(feed: &Feed) -> bool {
    !feed.gone && (feed.is_dormant() || (feed.is_flowing() && feed.discarded.is_some()))
}

impl Reversal<'_> {
    /// The standby must be whole, and no copy may have been taken beyond the cut.
    pub(super) fn check_feeds(&self, draft: &Contents) -> Result<()> {
        for feed in draft.feeds_from(self.members.active.id) {
            let is_own = self.members.pair.own.feed_standby(feed.definition);
            if is_own && !feed.gone {
                self.check_is_whole(draft, feed)?;
            }
            let is_as_before = self.before.feeds.get(&feed.id) == Some(feed);
            let is_restarted = !is_own && subscription::is_being_copied(feed);
            if !is_as_before && !is_restarted {
                let text = format!("{} changed just now.", feeds::describe(draft, feed));
                return Err(Error::new(Code::Moved, text));
            }
        }
        Ok(())
    }

    fn check_is_whole(&self, draft: &Contents, feed: &Feed) -> Result<()> {
        let (table, standby) = (&feed.target, &self.members.standby.name);
        let reason = match (&feed.state, &feed.discarded) {
            (FeedState::Live, None) => None,
            // A standby that lacks a little is better than no database at all.
            _ if self.outage.is_some() && is_incomplete(feed) => return Ok(()),
            (FeedState::Live, Some(reason)) => {
                let error = pipeline::stale(draft, feed, reason);
                let repair = strays::compare_command(self.members);
                return Err(error.with_hint(format!("Mend what differs: {repair}, repair")));
            }
            (FeedState::Stale(reason), _) => Some(reason.as_str()),
            _ if feed.is_waiting_for_copy() => {
                let text = format!("Table '{table}' is still being copied to {standby}.");
                return Err(Error::new(Code::Moved, text));
            }
            _ => {
                let resume = draft.command_for_table("resume", feed);
                let error = pipeline::stale(draft, feed, "it is offline there");
                return Err(error.with_hint(format!("Bring it back first: {resume}")));
            }
        };
        if let Some(reason) = reason {
            return Err(pipeline::stale(draft, feed, reason));
        }
        if let Some(found) = self.table_at_standby(table) {
            return self.check_is_no_wider(draft, feed, found);
        }
        let text = format!("Table '{table}' is missing at {standby}, or cannot be captured there.");
        Err(Error::new(Code::CannotCapture, text).with_hint(format!(
            "Copy it afresh: {}",
            draft.resync_command(feed, true)
        )))
    }

    /// The old active database would refuse the first row that has a column which it lacks.
    fn check_is_no_wider(
        &self,
        draft: &Contents,
        feed: &Feed,
        at_standby: &CapturedTable,
    ) -> Result<()> {
        let scope = draft.definitions[&feed.definition].table_scope();
        let lists_columns = scope.is_some_and(|it| !it.columns.is_empty());
        let is_wider = at_standby.description.columns.len() > feed.table_width;
        if !is_wider || lists_columns || self.outage.is_some() {
            return Ok(());
        }
        let (active, standby) = (&self.members.active.name, &self.members.standby.name);
        let text = format!(
            "Table '{}' has more columns at {standby} than at {active}.",
            feed.target
        );
        Err(Error::new(Code::BadValue, text).with_hint(format!(
            "Drop those at {standby} that were dropped at {active}, or add them there, and switch again."
        )))
    }
}
