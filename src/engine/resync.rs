//! `resync subscription`: the way out of every gap.
//!
//! It replaces the replicate's rows with a fresh copy. If the primary's history broke or a queue
//! is damaged it starts those afresh too, and marks as stale whatever else depended on them.

use std::sync::Arc;

use super::{Call, definition};
use crate::catalog::parameters::DSI_TIMER;
use crate::catalog::{Connection, Feed, FeedState, Role, unknown};
use crate::error::{Code, Error, Result};
use crate::pipeline::source::{self, Order};
use crate::pipeline::{Delays, Projection, feeds};
use crate::queue::Direction;
use crate::rcl::SubscriptionName;

pub fn run(call: &mut Call<'_>, name: &SubscriptionName, table: Option<&str>) -> Result<()> {
    let contents = call.contents();
    let subscription = contents.subscription(name)?;
    let (primary, replicate) = (
        contents.primary_of(subscription.definition),
        &contents.connections[&subscription.replicate],
    );
    let is_chosen = |feed: &Feed| {
        feed.definition == subscription.definition
            && feed.replicate == replicate.id
            && table.is_none_or(|table| feed.source.eq_ignore_ascii_case(table))
    };
    if let Some(table) = table.filter(|_| !contents.feeds.values().any(|feed| is_chosen(feed))) {
        let names = contents
            .feeds_of(subscription.definition, replicate.id)
            .map(|feed| feed.source.clone());
        return Err(unknown(
            "Subscribed table",
            table,
            names.collect(),
            "The subscription has no tables.",
        ));
    }

    if !primary.can_copy() {
        return Err(nothing_to_copy(primary));
    }

    source::hold(call.pipeline, primary);
    call.pipeline.pause(replicate.id, Role::Dsi);
    if let Some(scope) = contents.definitions[&subscription.definition].table_scope() {
        let tables = definition::list_tables(call, primary)?;
        let schema = definition::find_table(&tables, &scope.primary_table, primary)?;
        for feed in contents.feeds.values().filter(|feed| is_chosen(feed)) {
            Projection::new(&contents, feed, &schema.description)?;
        }
    }
    replicate.url.create_if_missing()?;
    call.pipeline.url_of(replicate).check(call.patience())?;

    let mut order = Order::for_present_subscriptions(call.pipeline, primary.id)?;
    order.may_start_afresh = true;
    let arrangement = source::arrange(call.pipeline, primary.id, &order, call.patience())?;
    empty_damaged_outbound_queue(call, replicate.id)?;

    let captured_to = source::bookmark(call.pipeline, primary.id).taken.position;
    let delays = Delays::read(&call.pipeline.catalog, captured_to)?;
    call.pipeline.catalog.change(|draft| {
        feeds::reconcile(draft, primary.id, &arrangement, &delays);
        let chosen: Vec<Arc<Feed>> = draft
            .feeds
            .values()
            .filter(|feed| is_chosen(feed))
            .cloned()
            .collect();
        chosen
            .iter()
            .for_each(|feed| feeds::replace_target(draft, feed));
        Ok(())
    })?;
    call.pipeline.clear_failure(replicate.id, Role::Dsi)?;

    call.say(format!(
        "Subscription '{}' is in the process of being resynced.",
        subscription.name
    ));
    if contents
        .feeds
        .values()
        .any(|feed| is_chosen(feed) && feeds::flows_back(&contents, feed))
    {
        call.say(format!(
            "{} also replicates back. Changes made there that are still on their way will reach \
             {}, and be missing from the copy.",
            replicate.name, primary.name
        ));
    }
    say_what_else_is_stale(call);
    warn_of_skipped_delay(call, replicate)
}

pub fn nothing_to_copy(primary: &Connection) -> Error {
    let text = format!("{} takes LTL, and has no rows to copy.", primary.name);
    Error::new(Code::BadValue, text).with_hint(
        "Drop the subscription if it exists, load the replicate yourself, and then create the \
         subscription 'without materialization'.",
    )
}

/// Says, if it is so, that the replicate's delay does not hold back the copy just ordered.
pub fn warn_of_skipped_delay(call: &mut Call<'_>, replicate: &Connection) -> Result<()> {
    if !call
        .pipeline
        .catalog
        .duration(&DSI_TIMER, replicate.id)?
        .is_zero()
    {
        call.say(format!(
            "{} has a dsi_timer, but a copy is not delayed: it brings the primary's present rows.",
            replicate.name
        ));
    }
    Ok(())
}

pub fn empty_damaged_outbound_queue(call: &Call<'_>, replicate: u64) -> Result<()> {
    // So that no segment is reclaimed under the search.
    call.pipeline.pause(replicate, Role::Dsi);
    if !call
        .pipeline
        .outbound(replicate)
        .is_some_and(|outbound| outbound.spool.queue.is_damaged())
    {
        return Ok(());
    }
    call.pipeline.catalog.change(|draft| {
        feeds::mark_stale(
            draft,
            |_, feed| feed.replicate == replicate,
            "its damaged queue was emptied",
        );
        Ok(())
    })?;
    call.pipeline.create_queue(replicate, Direction::Outbound)?;

    let contents = call.contents();
    for feed in contents.feeds_to(replicate) {
        let primary = contents.primary_of(feed.definition).id;
        call.pipeline.clear_failure(primary, Role::Distributor)?;
    }
    call.pipeline.clear_failure(replicate, Role::Dsi)
}

pub fn say_what_else_is_stale(call: &mut Call<'_>) {
    let contents = call.contents();
    let stale = contents
        .feeds
        .values()
        .filter(|feed| matches!(feed.state, FeedState::Stale(_)));
    let commands: std::collections::BTreeSet<String> = stale
        .map(|feed| contents.resync_command(feed, false))
        .collect();
    for command in commands {
        call.say(format!("This too is needed: {command}"));
    }
}
