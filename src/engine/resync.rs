//! `resync subscription`: the way out of every gap.
//!
//! It replaces the replicate's rows with a fresh copy. If the primary's history broke or a queue
//! is damaged it starts those afresh too, and marks as stale whatever else depended on them.

use std::sync::Arc;

use super::{Call, definition, switches};
use crate::catalog::parameters::DSI_TIMER;
use crate::catalog::{Connection, Contents, Feed, FeedState, Role, Switch, unknown};
use crate::db::{Arrangement, Bookmark, Primary};
use crate::error::{Code, Error, Result};
use crate::pipeline::{self, Delays, Projection, feeds};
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

    call.pipeline.pause(primary.id, Role::Agent);
    call.pipeline.pause(replicate.id, Role::Dsi);
    let mut source = primary.url.open_primary(primary.owner(), call.patience())?;
    source.check_owner()?;
    if let Some(scope) = contents.definitions[&subscription.definition].table_scope() {
        let tables = source.list_tables()?;
        let schema = definition::find_table(&tables, &scope.primary_table, primary)?;
        for feed in contents.feeds.values().filter(|feed| is_chosen(feed)) {
            Projection::new(&contents, feed, &schema.description)?;
        }
    }
    replicate.url.create_if_missing()?;
    replicate.url.check(call.patience())?;

    let wanted = feeds::wanted_tables(&contents, primary.id);
    let arrangement = match check_continuity(call, source.as_mut(), primary.id) {
        Ok(()) => source.arrange(primary.generation(), &wanted)?,
        Err(error) if is_loss(&error) => {
            start_new_generation(call, source.as_mut(), primary.id, &wanted)?
        }
        Err(error) => return Err(error),
    };
    empty_damaged_outbound_queue(call, replicate.id)?;

    let captured_to = bookmark(call, primary.id).taken.position;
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
    switches::clear_failure(call, replicate.id, Role::Dsi)?;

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

/// Fails if changes from this primary were lost, at the primary or in its inbound queue.
pub fn check_continuity(call: &Call<'_>, source: &mut dyn Primary, id: u64) -> Result<()> {
    let contents = call.contents();
    let primary = &contents.connections[&id];
    for switch in [&primary.agent, &primary.distributor] {
        if let Switch::Failed(error) = switch
            && (error.is(Code::PrimaryGap)
                || (error.is(Code::QueueDamaged) && inbound_is_damaged(call, id)))
        {
            return Err(error.clone());
        }
    }
    let checked = source.check_continuity(&bookmark(call, id));
    checked.map_err(|error| pipeline::with_remedy(error, &contents, primary))
}

pub(super) fn bookmark(call: &Call<'_>, id: u64) -> Bookmark {
    let contents = call.contents();
    let inbound = call.pipeline.inbound(id);
    let queued = inbound.map(|inbound| inbound.spool.queue.published());
    pipeline::bookmark(
        &contents,
        &contents.connections[&id],
        &queued.unwrap_or_default(),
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

/// Captures the primary afresh from now on. Every feed that it had before is stale.
pub fn start_new_generation(
    call: &Call<'_>,
    source: &mut dyn Primary,
    id: u64,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Arrangement> {
    source.stop_capturing()?;
    let arrangement = source.arrange(call.contents().connections[&id].generation() + 1, wanted)?;
    call.pipeline.catalog.change(|draft| {
        draft.edit_connection(id, |connection| connection.capture_start = arrangement.head);
        mark_stale(
            draft,
            |contents, feed| contents.primary_of(feed.definition).id == id,
            "capture from its primary began afresh",
        );
        Ok(())
    })?;

    if inbound_is_damaged(call, id) {
        call.pipeline.create_queue(id, Direction::Inbound)?;
    }
    switches::clear_failure(call, id, Role::Agent)?;
    switches::clear_failure(call, id, Role::Distributor)?;
    Ok(arrangement)
}

fn is_loss(error: &Error) -> bool {
    error.is(Code::PrimaryGap) || error.is(Code::QueueDamaged)
}

/// Pauses the queue's reader, so that no segment is reclaimed under the search.
fn inbound_is_damaged(call: &Call<'_>, id: u64) -> bool {
    call.pipeline.pause(id, Role::Distributor);
    call.pipeline
        .inbound(id)
        .is_some_and(|inbound| inbound.spool.queue.is_damaged())
}

fn empty_damaged_outbound_queue(call: &Call<'_>, replicate: u64) -> Result<()> {
    if !call
        .pipeline
        .outbound(replicate)
        .is_some_and(|outbound| outbound.spool.queue.is_damaged())
    {
        return Ok(());
    }
    call.pipeline.catalog.change(|draft| {
        mark_stale(
            draft,
            |_, feed| feed.replicate == replicate,
            "its damaged queue was emptied",
        );
        Ok(())
    })?;
    call.pipeline.create_queue(replicate, Direction::Outbound)?;

    let contents = call.contents();
    for feed in contents.feeds_to(replicate) {
        switches::clear_failure(
            call,
            contents.primary_of(feed.definition).id,
            Role::Distributor,
        )?;
    }
    Ok(())
}

/// A feed whose copy is still to come loses nothing, but must not keep one that is under way.
fn mark_stale(draft: &mut Contents, is_affected: impl Fn(&Contents, &Feed) -> bool, reason: &str) {
    let affected: Vec<u64> = draft
        .feeds
        .values()
        .filter(|feed| is_affected(draft, feed))
        .map(|feed| feed.id)
        .collect();
    for id in affected {
        draft.edit_feed(id, |feed| match feed.state {
            _ if feed.gone => {}
            FeedState::Copy | FeedState::Replace => feed.restart(feed.state.clone()),
            _ => feed.restart(FeedState::Stale(reason.to_owned())),
        });
    }
}

fn say_what_else_is_stale(call: &mut Call<'_>) {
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
