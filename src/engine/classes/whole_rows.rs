//! Has the primaries send whole rows from the moment that a command makes a replicate need them.

use std::collections::BTreeSet;

use crate::engine::Call;
use crate::error::Result;
use crate::pipeline::feeds;
use crate::pipeline::source::{self, Order};

/// Runs a command that changes the configuration, and then sees to the primaries. Their agents
/// would notice too, but only after the application's next update might have been captured.
pub fn following(
    call: &mut Call<'_>,
    command: impl FnOnce(&mut Call<'_>) -> Result<()>,
) -> Result<()> {
    call.reconfigure(|call| {
        let before = needy_feeds(call)?;
        command(call)?;

        let contents = call.contents();
        for &replicate in contents.connections.keys() {
            feeds::protect_rewritten(&call.pipeline.catalog, replicate)?;
        }
        let after = needy_feeds(call)?;
        let feeds = after
            .difference(&before)
            .filter_map(|id| contents.feeds.get(id));
        for id in BTreeSet::from_iter(feeds.map(|feed| contents.primary_of(feed.definition).id)) {
            let primary = &contents.connections[&id];
            if !primary.can_copy() {
                continue;
            }
            let order = Order::for_present_subscriptions(call.pipeline, id)?;
            call.say(
                match source::arrange(call.pipeline, id, &order, call.patience()) {
                    Ok(_) => format!("{} sends whole rows for this from now on.", primary.name),
                    Err(error) => format!(
                        "{} will send whole rows once it can be told. {}",
                        primary.name, error.text
                    ),
                },
            );
        }
        Ok(())
    })
}

fn needy_feeds(call: &Call<'_>) -> Result<BTreeSet<u64>> {
    let (catalog, contents) = (&call.pipeline.catalog, call.contents());
    let mut needy = BTreeSet::new();
    for &replicate in contents.connections.keys() {
        if !catalog.may_rewrite(&contents, replicate)? {
            continue;
        }
        for feed in contents.feeds_to(replicate) {
            if catalog.needs_whole_rows(&contents, feed)? {
                needy.insert(feed.id);
            }
        }
    }
    Ok(needy)
}
