//! `create`, `check` and `drop subscription`.

mod create;

use std::sync::Arc;

pub use create::create;

use super::logins::permissions;
use super::{Call, resync, wait};
use crate::catalog::{Contents, Demand, Feed, FeedState, Role, Subscription, random_identity};
use crate::error::{Code, Error, Result};
use crate::pipeline::{self, Delays, feeds, rsi, source};
use crate::rcl::{SubscriptionCommand, SubscriptionName};

pub fn run(call: &mut Call<'_>, command: &SubscriptionCommand) -> Result<()> {
    match command {
        SubscriptionCommand::Create(command) => call.reconfigure(|call| create(call, command)),
        SubscriptionCommand::Check(name) => check(call, name),
        SubscriptionCommand::Drop(name) => call.reconfigure(|call| drop(call, name)),
        SubscriptionCommand::Resync {
            subscription,
            table,
        } => call.reconfigure(|call| resync::run(call, subscription, table.as_deref())),
    }
}

pub fn check(call: &mut Call<'_>, name: &SubscriptionName) -> Result<()> {
    let contents = call.contents();
    let subscription = contents.subscription(name)?;
    let feeds: Vec<&Arc<Feed>> = contents
        .feeds_of(subscription.definition, subscription.replicate)
        .collect();
    for feed in &feeds {
        if let FeedState::Stale(reason) = &feed.state {
            return Err(pipeline::stale(&contents, feed, reason));
        }
    }

    let is_copying = feeds.iter().any(|feed| is_being_copied(feed));
    let status = if is_copying { "ACTIVATING" } else { "VALID" };
    for side in ["Replicate", "Primary"] {
        call.say(format!(
            "Subscription {} is {status} at the {side}.",
            subscription.name
        ));
    }
    let progress = call
        .pipeline
        .outbound(subscription.replicate)
        .and_then(|outbound| outbound.copy_progress.lock().clone());
    if let Some(progress) = progress.filter(|_| is_copying) {
        call.say(format!(
            "{}: {} of {} rows.",
            progress.label, progress.done, progress.total
        ));
    }
    for feed in feeds.iter().filter(|feed| feed.gone) {
        call.say(format!(
            "{} no longer exists.",
            feeds::describe(&contents, feed)
        ));
    }
    let path = (
        contents.primary_of(subscription.definition).id,
        subscription.replicate,
    );
    if let Err(halt) = wait::check_switches(&contents, &[path]) {
        let halt = permissions::without_rows(call.pipeline, call.caller, halt);
        call.say(format!("It is not moving at present. {}", halt.text));
    }
    Ok(())
}

pub fn is_being_copied(feed: &Feed) -> bool {
    feed.is_waiting_for_copy() && feed.state != FeedState::Adopt
}

pub fn drop(call: &mut Call<'_>, name: &SubscriptionName) -> Result<()> {
    let contents = call.contents();
    let subscription = contents.subscription(name)?;
    contents.check_not_a_pairs_own(subscription.definition)?;
    let primary = contents.primary_of(subscription.definition);

    source::hold(call.pipeline, primary);
    let captured_to = source::bookmark(call.pipeline, primary.id).taken.position;
    let delays = Delays::read(&call.pipeline.catalog, captured_to)?;
    call.pipeline.catalog.change(|draft| {
        let feeds: Vec<Arc<Feed>> = draft
            .feeds_of(subscription.definition, subscription.replicate)
            .cloned()
            .collect();
        let is_last = draft
            .subscriptions_of(subscription.definition, subscription.replicate)
            .count()
            == 1;
        for feed in &feeds {
            match heir_of(draft, feed).filter(|_| is_last) {
                Some(definition) => hand_back(draft, feed, definition, &delays),
                None => {
                    // The rows that it leaves behind are no longer any subscription's.
                    feeds::protect_target(draft, feed);
                    draft.feeds.retain(|&id, _| id != feed.id || !is_last);
                }
            }
        }
        draft.subscriptions.remove(&subscription.id);
        Ok(())
    })?;
    call.say(format!(
        "Subscription '{}' is dropped. Its rows stay at the replicate, and changes still queued \
         for it are discarded.",
        subscription.name
    ));

    call.pipeline
        .clear_failure(subscription.replicate, Role::Dsi)?;
    for feed in contents.feeds_of(subscription.definition, subscription.replicate) {
        if primary.can_copy()
            && heir_of(&contents, feed).is_some()
            && !feed.target.eq_ignore_ascii_case(&feed.source)
        {
            call.say(format!(
                "The database subscription takes '{}' back. If that table has rows at the \
                 replicate, the connection is suspended until it is resynced.",
                feed.source
            ));
        }
    }

    if !primary.can_copy() {
        resync::say_what_else_is_stale(call);
    }

    // The agent would do this too, but it may be suspended, or the engine about to stop.
    if let Err(error) = source::narrow(call.pipeline, primary.id, call.patience()) {
        let until = match primary.upstream {
            Some(_) => "The primary's server goes on sending its changes, until it can be told.",
            None if primary.url.is_server() => {
                "Its slot is still at the primary, and keeps WAL there, until capture next runs."
            }
            None => "Its triggers are still at the primary, until capture next runs.",
        };
        call.say(format!("{until} {}", error.text));
        // That route may never return, and nothing else would let another take its place.
        if !call.contents().is_subscribed_to(primary.id) {
            rsi::fall_back(call.pipeline, primary)?;
        }
    }
    Ok(())
}

/// A table subscription overrides a database subscription, which takes the table back afterwards.
fn heir_of(contents: &Contents, feed: &Feed) -> Option<u64> {
    let primary = contents.primary_of(feed.definition).id;
    let heir = contents.subscriptions_from(primary).find(|subscription| {
        let definition = &contents.definitions[&subscription.definition];
        subscription.replicate == feed.replicate
            && definition.id != feed.definition
            && definition.table_scope().is_none()
            && definition.covers(&feed.source)
    })?;
    Some(heir.definition)
}

fn hand_back(draft: &mut Contents, feed: &Feed, definition: u64, delays: &Delays) {
    let mut inherited = Feed {
        definition,
        uses_own_key: true,
        ..feed.clone()
    };
    if !feed.target.eq_ignore_ascii_case(&feed.source) {
        feeds::protect_target(draft, feed);
        // Nothing says whose rows the table of that name has by now, so only a first copy is safe.
        inherited = Feed {
            id: random_identity(),
            target: feed.source.clone(),
            state: FeedState::Copy,
            is_replaceable: draft.primary_of(definition).can_copy(),
            ..inherited
        };
        draft.feeds.remove(&feed.id);
    }
    draft
        .feeds
        .insert(inherited.id, Arc::new(inherited.clone()));
    feeds::distrust(
        draft,
        &inherited,
        "the subscription that had it to itself was dropped",
        delays,
    );
}

pub fn in_use(contents: &Contents, object: &str, subscription: &Subscription) -> Error {
    Error::new(
        Code::InUse,
        format!("{object} is used by subscription '{}'.", subscription.name),
    )
    .with_hint(format!(
        "First run: drop {} without purge",
        contents.subscription_clause(subscription)
    ))
}

pub fn in_use_elsewhere(object: &str, demand: &Demand) -> Error {
    let servers = Vec::from_iter(demand.terms.wants.servers.iter().map(String::as_str));
    let text = format!("{object} is used by a subscription beyond a route.");
    Error::new(Code::InUse, text).with_hint(format!("First drop it, at: {}", servers.join(", ")))
}
