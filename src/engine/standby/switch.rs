//! `switch active`, `wait for switch` and `abort switch`.

use std::time::Duration;

use super::{Members, check_not_switching, obstacles};
use crate::catalog::{Pair, Switch, SwitchEnding, SwitchStep, Switchover};
use crate::engine::Call;
use crate::engine::logins::permissions;
use crate::error::{Code, Error, Result};
use crate::rcl::DatabaseName;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub fn begin(
    call: &mut Call<'_>,
    logical: &DatabaseName,
    to: &DatabaseName,
    with_suspension: bool,
) -> Result<()> {
    let contents = call.contents();
    let pair = contents.pair(logical)?;
    check_not_switching(pair)?;
    let Some(members) = Members::find(&contents, pair.id) else {
        let text = format!("{} has no standby.", pair.name);
        return Err(Error::new(Code::BadValue, text).with_hint(format!(
            "Add one with: create connection to DS.db set url to '...' as standby for {}",
            pair.name
        )));
    };
    check_is_standby(&members, contents.connection(to)?.id)?;
    obstacles::check_can_follow(&contents, &members)?;

    call.say("Switch of the active for this logical database is in progress.");
    for member in [&members.active, &members.standby] {
        if member.agent == Switch::Suspended {
            call.say(format!(
                "It resumes log transfer from {}, so that no change is left behind.",
                member.name
            ));
        }
    }
    let switchover = Switchover {
        step: SwitchStep::Preparing,
        with_suspension,
    };
    call.engine.switchers.start(call.engine, pair.id, || {
        call.pipeline.catalog.change(|draft| {
            draft.edit_pair(pair.id, |pair| pair.switchover = Some(switchover));
            Ok(())
        })
    })
}

fn check_is_standby(members: &Members, named: u64) -> Result<()> {
    let (logical, standby) = (&members.pair.name, &members.standby.name);
    if named == members.standby.id {
        return Ok(());
    }
    let text = if named == members.active.id {
        let active = &members.active.name;
        format!("{active} is already the active database of {logical}.")
    } else {
        format!("That connection is not the standby of {logical}.")
    };
    Err(Error::new(Code::BadValue, text).with_hint(format!("Its standby is {standby}.")))
}

pub fn wait(call: &mut Call<'_>, logical: &DatabaseName) -> Result<()> {
    let mut contents = call.contents();
    while contents.pair(logical)?.switchover.is_some() {
        call.cancel.check()?;
        std::thread::sleep(POLL_INTERVAL);
        contents = call.contents();
    }

    let pair = contents.pair(logical)?;
    match (&pair.last_switch, pair.active) {
        (Some(SwitchEnding::Failed(cause)), _) => Err(failure(call, pair, cause)),
        (Some(SwitchEnding::Done(caveats)), Some(active)) => {
            call.say(format!(
                "The switch is complete: {} is the active database of {}.",
                contents.connections[&active].name, pair.name
            ));
            call.notices.extend(caveats.iter().cloned());
            Ok(())
        }
        _ => {
            call.say(format!("No switch of {} is in progress.", pair.name));
            Ok(())
        }
    }
}

/// The error of a switch, for the user who asks.
pub fn failure(call: &Call<'_>, pair: &Pair, cause: &Error) -> Error {
    let cause = permissions::without_rows(call.pipeline, call.caller, cause.clone());
    explain_failure(
        Members::find(&call.contents(), pair.id).as_ref(),
        pair,
        &cause,
    )
}

pub fn explain_failure(members: Option<&Members>, pair: &Pair, cause: &Error) -> Error {
    let mut text = format!("The switch of {} was not made", pair.name);
    let mut hints = Vec::from_iter(cause.hint.clone());
    if let Some(members) = members {
        text.push_str(&format!(", and {} is still active", members.active.name));
        let when = if hints.is_empty() {
            "To try again,"
        } else {
            "Then"
        };
        hints.push(format!(
            "{when} run: switch active for {} to {}",
            pair.name, members.standby.name
        ));
    }
    let error = Error::new(Code::SwitchFailed, format!("{text}. {}", cause.text));
    let error = error.with_hint(hints.join("\n"));
    match &cause.detail {
        Some(detail) => error.with_detail(detail),
        None => error,
    }
}

/// It takes no lock on reconfiguring, which the switch itself may be holding.
pub fn abort(call: &mut Call<'_>, logical: &DatabaseName) -> Result<()> {
    let contents = call.contents();
    let pair = contents.pair(logical)?;
    let id = pair.id;
    if pair.switchover.is_none() {
        call.say(format!("No switch of {} is in progress.", pair.name));
        if let Some(active) = pair.active {
            let active = &contents.connections[&active].name;
            call.say(format!("Its active database is {active}."));
        }
        return Ok(());
    }
    call.engine.switchers.abort(id, || {
        call.pipeline.catalog.change(|draft| {
            check_can_abort(draft.pair(logical)?)?;
            let cause = Error::new(Code::Cancelled, "It was aborted.");
            draft.edit_pair(id, |pair| {
                pair.switchover = None;
                pair.carrying_since = None;
                pair.last_switch = Some(SwitchEnding::Failed(cause));
            });
            Ok(())
        })
    })?;
    let notice = format!("The switch of {logical} is aborted. The active database is unchanged.");
    call.pipeline.log.info(&notice);
    call.say(notice);
    Ok(())
}

fn check_can_abort(pair: &Pair) -> Result<()> {
    let name = &pair.name;
    let text = match pair.switchover.map(|it| it.step) {
        None => format!("The switch of {name} has just ended."),
        Some(SwitchStep::Reversing) => {
            format!("The members of {name} have changed places already.")
        }
        Some(SwitchStep::Preparing | SwitchStep::Draining) => return Ok(()),
    };
    Err(Error::new(Code::BadValue, text)
        .with_hint("Only another switch undoes one that was made. See: admin logical_status"))
}
