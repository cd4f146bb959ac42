//! The return path: it queues for the active database whatever is written at the standby itself.
//!
//! It is opened by the first switch, so a standby that has never been needed logs nothing.

use super::{Members, own};
use crate::catalog::{Contents, Role, Subscription, Switch};
use crate::clock;
use crate::db::Patience;
use crate::error::{Code, Result};
use crate::pipeline::source::{self, Order};
use crate::pipeline::{Pipeline, feeds};

pub fn subscription<'a>(contents: &'a Contents, members: &Members) -> Option<&'a Subscription> {
    own::subscription_to(contents, members.pair.own.return_path?).map(AsRef::as_ref)
}

/// For whoever has the lock on reconfiguring.
pub fn open(pipeline: &Pipeline, members: &Members, patience: Patience) -> Result<()> {
    let (pair, standby) = (members.pair.id, members.standby.id);
    if subscription(&pipeline.catalog.contents(), members).is_some() {
        return Ok(());
    }
    // None of our own transactions may straddle the start of capture, and so be logged unmarked.
    pipeline.pause(standby, Role::Dsi);
    let definition = pipeline.catalog.change(|draft| {
        if let Some(left_over) = draft.pairs[&pair].own.return_path {
            return Ok(left_over);
        }
        let id = own::define(draft, own::RETURN_PATH, standby, own::whole_database())?;
        draft.edit_pair(pair, |pair| pair.own.return_path = Some(id));
        Ok(id)
    })?;

    let mut order = Order::for_present_subscriptions(pipeline, standby)?;
    order.wants.add(definition, false);
    let arrangement = source::arrange(pipeline, standby, &order, patience)?;
    if let Some(added) = &arrangement.added {
        let name = &members.standby.name;
        pipeline.log.info(&format!("Added to {name}: {added}."));
    }
    let start = arrangement.head.position;
    pipeline.catalog.change(|draft| {
        own::subscribe(draft, definition, members.active.id, start);
        if members.pair.switchover.is_some() {
            let now = clock::now().as_microsecond();
            draft.edit_pair(pair, |pair| pair.carrying_since = Some(now));
        }
        Ok(())
    })
}

/// Whether the standby was put back from an older copy, or lost its log.
pub fn is_broken(members: &Members) -> bool {
    members.pair.own.return_path.is_some()
        && matches!(&members.standby.agent, Switch::Failed(error) if error.is(Code::PrimaryGap))
}

/// Nothing says what such a standby holds, so it needs a fresh copy. The path is opened again
/// after that. For whoever has the lock on reconfiguring.
pub fn close_if_broken(pipeline: &Pipeline, pair: u64) -> Result<()> {
    let members = Members::find(&pipeline.catalog.contents(), pair).filter(is_broken);
    let Some(Members { pair, standby, .. }) = members else {
        return Ok(());
    };
    pipeline.catalog.change(|draft| {
        if let Some(definition) = pair.own.return_path {
            own::remove(draft, pair.id, definition);
        }
        draft.edit_pair(pair.id, |pair| pair.carrying_since = None);
        feeds::mark_stale(
            draft,
            |_, feed| pair.own.feed_standby(feed.definition),
            "the standby was put back from an older copy, or lost its log",
        );
        Ok(())
    })?;
    if pipeline.catalog.contents().is_subscribed_to(standby.id) {
        return Ok(());
    }
    pipeline.clear_failure(standby.id, Role::Agent)
}
