//! Follows a table that was renamed under a database subscription.
//!
//! Otherwise it would count as dropped, and readers of the old name would get old rows for ever.

use crate::catalog::{Chore, Contents, Feed, FeedState, Task, Waypoint};
use crate::db::{Arrangement, CapturedTable};
use crate::pipeline::{Delays, feeds};

/// Turns each such feed to the new name, and returns what changed.
pub fn follow(
    draft: &mut Contents,
    primary: u64,
    arrangement: &Arrangement,
    delays: &Delays,
) -> Vec<String> {
    let mut findings = Vec::new();
    for table in &arrangement.tables {
        let mut names = arrangement.tables.iter().map(|it| &it.description.name);
        let Some(former) = table.former_name() else {
            continue;
        };
        if names.any(|name| name.eq_ignore_ascii_case(former)) {
            continue;
        }
        let feeds = draft.feeds_from(primary);
        let of_former = feeds.filter(|it| it.source.eq_ignore_ascii_case(former));
        for feed in Vec::from_iter(of_former.cloned()) {
            if !feed.gone && draft.definitions[&feed.definition].table_scope().is_none() {
                draft.carry_rules(&feed, &table.description.name);
            }
            if !can_follow(draft, &feed, table) || delays.cover(feed.replicate) {
                continue;
            }
            let name = &table.description.name;
            let was = feeds::describe(draft, &feed);
            findings.push(format!("{was} was renamed to '{name}'."));
            draft.edit_feed(feed.id, |feed| {
                feed.source.clone_from(name);
                feed.table_version = table.version;
                feed.table_width = table.description.columns.len();
            });
            let chore = Chore::new(&feed, Task::Rename);
            draft.add_waypoint(feed.definition, Waypoint::at_once(vec![chore]));
        }
    }
    findings
}

/// It needs a fresh copy too, since capture of it began again.
fn can_follow(contents: &Contents, feed: &Feed, table: &CapturedTable) -> bool {
    let (definition, name) = (
        &contents.definitions[&feed.definition],
        &table.description.name,
    );
    let is_in_the_way = |other: &Feed| {
        other.source.eq_ignore_ascii_case(name) || other.target.eq_ignore_ascii_case(name)
    };
    feed.state == FeedState::Live
        && !feed.gone
        && definition.table_scope().is_none()
        && definition.covers(name)
        && feeds::target_is_replaceable(contents, feed)
        && !contents.shares_target(feed)
        && !contents
            .feeds_to(feed.replicate)
            .any(|it| is_in_the_way(it))
}
