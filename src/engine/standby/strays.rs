//! What becomes of writes that are made at the standby itself.
//!
//! Around a switch they are an application's that has not moved yet, and are carried to the active
//! database. Later they are as likely to be a DBA's, who deletes a row that is in the way and does
//! not mean the active database to lose its own. Those stay where they are, and are reported.

use std::time::Duration;

use super::drain::Drain;
use super::{Members, return_path};
use crate::catalog::{Role, StrayWrite, Switch};
use crate::clock;
use crate::db::Patience;
use crate::db::sequences::Advance;
use crate::error::Result;
use crate::pipeline::Pipeline;
use crate::rcl::identifier;

/// Carrying ends when nothing has been written at the standby for this long.
const QUIET_MIN: Duration = Duration::from_secs(30);
/// Each note is a write to the RSSD.
const NOTE_INTERVAL: Duration = Duration::from_secs(1);
const DRAIN_WAIT_MAX: Duration = Duration::from_secs(2);

/// One round of the daemon's.
pub fn watch(pipeline: &Pipeline, members: &Members, patience: &Patience) -> Result<()> {
    let (pair, active, standby) = (&members.pair, &members.active, &members.standby);
    let last_noticed = pair.stray_write.map(|it| it.noticed_at);
    let has_conflict = [active, standby]
        .iter()
        .any(|member| matches!(member.dsi, Switch::Failed(_)));
    let is_quiet = !is_within(last_noticed.max(pair.carrying_since), QUIET_MIN);
    if pair.carrying_since.is_none() || !(is_quiet || has_conflict) {
        if !is_within(last_noticed, NOTE_INTERVAL) {
            notice(pipeline, members, patience)?;
        }
        return Ok(());
    }

    // A standby that is down or behind may still have the application's writes to give.
    let drain = Drain::new(pipeline, &patience.stop, Some(DRAIN_WAIT_MAX));
    if standby.agent != Switch::Running || take_in_all(members, &drain).is_err() {
        return Ok(());
    }
    if notice(pipeline, members, patience)? && !has_conflict {
        return Ok(());
    }
    let has_stopped = pipeline.catalog.change(|draft| {
        let mut has_stopped = false;
        draft.edit_pair(pair.id, |current| {
            if current.switchover.is_none() && current.carrying_since == pair.carrying_since {
                current.carrying_since = None;
                has_stopped = true;
            }
        });
        Ok(has_stopped)
    })?;
    if has_stopped {
        pipeline.log.info(&format!(
            "Writes at {} are no longer carried to {}.",
            standby.name, active.name
        ));
    }
    Ok(())
}

/// What was written before this is not carried. For whoever has the lock on reconfiguring.
pub fn begin_carrying(
    pipeline: &Pipeline,
    members: &Members,
    drain: &Drain<'_>,
    patience: &Patience,
) -> Result<()> {
    if members.pair.carrying_since.is_some() {
        return Ok(());
    }
    take_in_all(members, drain)?;
    pipeline.pause(members.standby.id, Role::Distributor);
    notice(pipeline, members, patience)?;
    let now = clock::now().as_microsecond();
    pipeline.catalog.change(|draft| {
        draft.edit_pair(members.pair.id, |pair| {
            pair.carrying_since = pair.switchover.map(|_| now);
        });
        Ok(())
    })
}

fn take_in_all(members: &Members, drain: &Drain<'_>) -> Result<()> {
    drain.thread(&members.standby, Role::Agent)?;
    drain.thread(&members.standby, Role::Distributor)
}

fn is_within(then: Option<i64>, span: Duration) -> bool {
    let now = clock::now().as_microsecond();
    then.is_some_and(|then| u128::from(now.abs_diff(then)) < span.as_micros())
}

/// Takes note of whatever the return path has queued since the last call, and says if it had any.
pub fn notice(pipeline: &Pipeline, members: &Members, patience: &Patience) -> Result<bool> {
    let (active, standby) = (&members.active, &members.standby);
    let outbound = pipeline.outbound(active.id);
    let queued = outbound.map(|it| it.spool.queue.published().commits);
    let Some(last) = queued.and_then(|commits| commits.get(&standby.identity).copied()) else {
        return Ok(false);
    };
    let contents = pipeline.catalog.contents();
    let Some(pair) = contents.pairs.get(&members.pair.id) else {
        return Ok(false);
    };
    let is_on_path = return_path::subscription(&contents, members)
        .is_some_and(|path| path.replicate == active.id && last.position > path.start);
    let earlier = pair.stray_write;
    if !is_on_path || earlier.is_some_and(|it| it.position >= last.position) {
        return Ok(false);
    }

    let found = StrayWrite {
        position: last.position,
        noticed_at: clock::now().as_microsecond(),
        is_carried: pair.carrying_since.is_some(),
    };
    let is_same_run = |it: StrayWrite| {
        it.is_carried == found.is_carried && is_within(Some(it.noticed_at), QUIET_MIN)
    };
    if !earlier.is_some_and(is_same_run) {
        pipeline.log.warning(&describe(members, found));
    }
    store(pipeline, members, found)?;
    if found.is_carried {
        follow_with_sequences(pipeline, members, patience)?;
    }
    Ok(true)
}

fn store(pipeline: &Pipeline, members: &Members, found: StrayWrite) -> Result<()> {
    pipeline.catalog.change(|draft| {
        let current = Members::find(draft, members.pair.id);
        let Some(Members { pair, .. }) = current.filter(|it| it.standby.id == members.standby.id)
        else {
            return Ok(());
        };
        draft.edit_pair(pair.id, |pair| pair.stray_write = Some(found));
        if found.is_carried {
            return Ok(());
        }
        let flowing = draft.feeds_to_standby(&pair).filter(|feed| !feed.gone);
        for id in Vec::from_iter(flowing.map(|feed| feed.id)) {
            draft.edit_feed(id, |feed| {
                let reason = "something wrote to the standby, perhaps in this table";
                feed.note_discarded(reason);
            });
        }
        Ok(())
    })
}

/// The rows that were carried may have keys that the active database is still to hand out.
fn follow_with_sequences(
    pipeline: &Pipeline,
    members: &Members,
    patience: &Patience,
) -> Result<()> {
    let standby = pipeline.url_of(&members.standby);
    let advance = Advance {
        leaders: &standby.read_sequences(patience.clone())?,
        may_define: false,
        reads_rows: false,
    };
    let active = pipeline.url_of(&members.active);
    active.advance_sequences(&advance, patience.clone())?;
    Ok(())
}

pub fn describe(members: &Members, found: StrayWrite) -> String {
    let (active, standby) = (&members.active.name, &members.standby.name);
    let fate = match found.is_carried {
        true => format!("That is carried to {active}, where it may cross with other writes"),
        false => format!("That is not carried to {active}, and a copy or a repair would undo it"),
    };
    format!(
        "Something wrote to {standby}, the standby of {}, last at {}. {fate}. The application \
         must use {active}. Check with: {}",
        members.pair.name,
        clock::local_text(found.noticed_at),
        compare_command(members)
    )
}

pub fn compare_command(members: &Members) -> String {
    let name = &members.standby.name;
    let (server, database) = (identifier(&name.server), identifier(&name.database));
    format!("admin compare, {server}, {database}")
}
