//! The return path: it carries to the active database whatever is written at the standby itself.
//!
//! It is opened by the first switch, so a standby that has never been needed logs nothing.

use super::{Members, own};
use crate::catalog::{Contents, Role, StrayWrite, Subscription, Switch};
use crate::clock;
use crate::db::Patience;
use crate::db::sequences::Advance;
use crate::error::{Code, Result};
use crate::pipeline::source::{self, Order};
use crate::pipeline::{Pipeline, feeds};

/// An application that goes on writing at the standby is reported this often.
const REPORT_INTERVAL_MICROS: i64 = 10_000_000;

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
        Ok(())
    })
}

/// Logs it if the path has carried something new, and moves the active database's sequences past
/// the keys that may have come with it.
pub fn notice_stray_writes(
    pipeline: &Pipeline,
    members: &Members,
    patience: &Patience,
) -> Result<()> {
    let (pair, active, standby) = (&members.pair, &members.active, &members.standby);
    let contents = pipeline.catalog.contents();
    let (Some(path), Some(outbound)) = (
        subscription(&contents, members).filter(|path| path.replicate == active.id),
        pipeline.outbound(active.id),
    ) else {
        return Ok(());
    };
    let queued = outbound.spool.queue.published();
    let last = queued.commits.get(&standby.identity).copied();
    let found = StrayWrite {
        position: last.unwrap_or_default().position,
        noticed_at: clock::now().as_microsecond(),
    };
    let is_reported = |known: StrayWrite| {
        known.position >= found.position
            || (0..REPORT_INTERVAL_MICROS).contains(&(found.noticed_at - known.noticed_at))
    };
    if found.position <= path.start || pair.stray_write.is_some_and(is_reported) {
        return Ok(());
    }

    pipeline.log.warning(&describe(members, found));
    pipeline.catalog.change(|draft| {
        draft.edit_pair(pair.id, |pair| {
            if pair.standby == Some(standby.id) {
                pair.stray_write = Some(found);
            }
        });
        Ok(())
    })?;
    let advance = Advance {
        leaders: &pipeline.url_of(standby).read_sequences(patience.clone())?,
        may_define: false,
        reads_rows: false,
    };
    let url = pipeline.url_of(active);
    url.advance_sequences(&advance, patience.clone()).map(drop)
}

pub fn describe(members: &Members, found: StrayWrite) -> String {
    let (active, standby) = (&members.active.name, &members.standby.name);
    format!(
        "Something wrote to {standby}, the standby of {}, last at {}. Such writes are carried to \
         {active}, where they may cross with others. Point the application at {active}, and check \
         with: admin compare, {}, {}",
        members.pair.name,
        clock::local_text(found.noticed_at),
        crate::rcl::identifier(&standby.server),
        crate::rcl::identifier(&standby.database)
    )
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
