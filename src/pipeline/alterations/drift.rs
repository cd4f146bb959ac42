//! Follows a table that has only gained columns. `renames` and `feeds` deal with other changes.
//!
//! Nothing was missed but the values of those columns. So a replicate's table can be given them
//! whoever made it, and one whose rows must be kept can have them filled in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{awaits_reshaping, renames};
use crate::catalog::{Chore, Contents, Feed, FeedState, Task, Waypoint};
use crate::db::{Arrangement, CapturedTable};
use crate::pipeline::{Delays, Projection, feeds};

/// Brings a primary's feeds in line with what it now captures, and returns what changed.
pub fn reconcile(
    draft: &mut Contents,
    primary: u64,
    arrangement: &Arrangement,
    delays: &Delays,
) -> Vec<String> {
    let tables = arrangement.tables.iter();
    let captured =
        BTreeMap::from_iter(tables.map(|it| (it.description.name.to_ascii_lowercase(), it)));
    draft.drop_spent_waypoints();

    let mut findings = renames::follow(draft, primary, arrangement, delays);
    let mut to_widen = Vec::new();
    for feed in Vec::from_iter(draft.feeds_from(primary).cloned()) {
        let Some(table) = captured.get(&feed.source.to_ascii_lowercase()) else {
            // A route stops carrying it before the replicate has had its last changes.
            if draft.tasks_of(&feed).any(|(_, task)| *task == Task::Leave) {
                draft.edit_feed(feed.id, |feed| feed.gone = true);
            }
            continue;
        };
        follow_key(draft, &feed, table);
        let Some(lacking) = lacking_columns(draft, &feed, table) else {
            continue;
        };
        draft.edit_feed(feed.id, |feed| {
            feed.table_version = table.version;
            feed.table_width = table.description.columns.len();
        });
        if lacking.is_empty() {
            continue;
        }
        if must_keep_rows(draft, &feed, table, delays) {
            findings.push(widen_in_place(draft, &feed, lacking, arrangement));
        } else {
            to_widen.extend(has_only_gained(draft, &feed).then_some(feed.id));
            findings.push(feeds::distrust(draft, &feed, &table.reason, delays));
        }
    }
    findings.extend(feeds::reconcile(draft, primary, arrangement, delays));

    for id in to_widen {
        if let Some(feed) = draft.feeds.get(&id).cloned()
            && (feed.is_waiting_for_copy() || feed.is_out_of_service())
        {
            let chore = Chore::new(&feed, Task::WidenForCopy);
            draft.add_waypoint(feed.definition, Waypoint::at_once(vec![chore]));
        }
    }
    findings
}

/// An alter may change the key, and the earlier one counts until its changes have passed.
fn follow_key(draft: &mut Contents, feed: &Feed, table: &CapturedTable) {
    let definition = &draft.definitions[&feed.definition];
    if !definition.history.alterations.is_empty() {
        let uses_own_key = Projection::uses_own_key(definition, &table.description);
        draft.edit_feed(feed.id, |feed| feed.uses_own_key = uses_own_key);
    }
}

/// The new columns that the feed takes, and that no alter is about to give it.
///
/// `None` if the table has not changed, or if `feeds` has something to say about the change.
fn lacking_columns(contents: &Contents, feed: &Feed, table: &CapturedTable) -> Option<Vec<String>> {
    let is_unbroken = !feed.gone && table.unbroken_since <= feed.table_version;
    if feed.table_version == table.version || !is_unbroken {
        return None;
    }
    let projection = Projection::new(contents, feed, &table.description).ok()?;
    let columns = &table.description.columns;
    let taken = projection.source_columns.iter();
    let new = taken.filter(|&&index| index >= feed.table_width);
    let mut lacking = Vec::from_iter(new.map(|&index| columns[index].name.clone()));
    if lacking.is_empty() && columns.len() > feed.table_width {
        return None;
    }

    let alterations = &contents.definitions[&feed.definition].history.alterations;
    for (waypoint, task) in contents.tasks_of(feed) {
        if let (Some(index), Task::Reshape { .. }) = (waypoint.alteration, task) {
            let added = &alterations[index].difference.added;
            lacking.retain(|name| !added.iter().any(|it| it.source.eq_ignore_ascii_case(name)));
        }
    }
    Some(lacking)
}

/// Whether the target may not be replaced, and can flow on with more columns.
fn must_keep_rows(
    contents: &Contents,
    feed: &Feed,
    table: &CapturedTable,
    delays: &Delays,
) -> bool {
    let layout = Projection::layout(&contents.definitions[&feed.definition], &table.description);
    matches!(feed.state, FeedState::Live | FeedState::Adopt)
        && !feeds::target_is_replaceable(contents, feed)
        && !feeds::flows_back(contents, feed)
        && !delays.cover(feed.replicate)
        && !awaits_reshaping(contents, feed)
        && layout.is_ok_and(|(target, _)| !target.key.is_empty())
}

/// After any other change, a column that the replicate lacks may be one that it has under another
/// name.
fn has_only_gained(contents: &Contents, feed: &Feed) -> bool {
    let mut tasks = contents.tasks_of(feed);
    matches!(feed.state, FeedState::Live | FeedState::Copy)
        || feed.is_out_of_service()
        || tasks.any(|(_, task)| *task == Task::WidenForCopy)
}

fn widen_in_place(
    draft: &mut Contents,
    feed: &Arc<Feed>,
    columns: Vec<String>,
    arrangement: &Arrangement,
) -> String {
    let finding = format!(
        "{} gained the column(s) '{}'. They are added at {}, where its rows stay.",
        feeds::describe(draft, feed),
        columns.join("', '"),
        draft.connections[&feed.replicate].name
    );
    let widen = Chore::new(feed, Task::Widen);
    draft.add_waypoint(feed.definition, Waypoint::at_once(vec![widen]));

    // Up to the head, a row may have been logged without them.
    let attempts = 0;
    let fill = vec![Chore::new(feed, Task::Fill { columns, attempts })];
    let waypoint = match draft.primary_of(feed.definition).can_copy() {
        true => Waypoint::at(arrangement.head, fill),
        false => Waypoint::at_once(fill),
    };
    draft.add_waypoint(feed.definition, waypoint);
    finding
}
