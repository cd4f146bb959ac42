//! A member's leaving its pair.

use std::sync::Arc;

use super::{Members, check_not_switching, own};
use crate::catalog::{Connection, Contents, Pair, Role, Subscription, Switch};
use crate::engine::{Call, subscription};
use crate::error::{Code, Error, Result};
use crate::pipeline::source;

/// Before `drop connection`, and before a connection loses its log transfer.
pub fn before_leaving(call: &mut Call<'_>, leaver: &Connection, is_dropped: bool) -> Result<()> {
    let contents = call.contents();
    let Some(pair) = contents.pair_of(leaver.id) else {
        return Ok(());
    };
    check_may_leave(&contents, pair, leaver, is_dropped)?;

    let members = Members::find(&contents, pair.id);
    if let Some(members) = &members {
        source::hold(call.pipeline, &members.active);
        source::hold(call.pipeline, &members.standby);
        call.pipeline.pause(leaver.id, Role::Dsi);
    }
    call.pipeline.catalog.change(|draft| {
        own::remove_all(draft, pair.id);
        draft.edit_pair(pair.id, |pair| {
            pair.active.take_if(|id| *id == leaver.id);
            pair.standby = None;
            pair.stray_write = None;
            pair.carrying_since = None;
            pair.last_switch = None;
        });
        Ok(())
    })?;

    let Some(Members { active, .. }) = members else {
        call.say(format!("{} now has no active database.", pair.name));
        return Ok(());
    };
    call.say(format!("{} now has no standby.", pair.name));
    if pair.own.return_path.is_some() && leaver.agent != Switch::Running {
        call.say(format!(
            "Log transfer from {} had stopped. Whatever it had still to send stays only there.",
            leaver.name
        ));
    }
    call.pipeline.clear_failure(active.id, Role::Dsi)?;
    if let Err(error) = source::narrow(call.pipeline, active.id, call.patience()) {
        call.say(format!(
            "{} goes on logging for the standby, until capture next runs. {}",
            active.name, error.text
        ));
    }
    Ok(())
}

/// Nothing is undone for a command that is going to be refused.
fn check_may_leave(
    contents: &Contents,
    pair: &Pair,
    leaver: &Connection,
    is_dropped: bool,
) -> Result<()> {
    let (logical, name) = (&pair.name, &leaver.name);
    check_not_switching(pair)?;
    if !is_dropped {
        let text = format!("{name} belongs to {logical}, whose members need log transfer.");
        return Err(Error::new(Code::InUse, text).with_hint(format!(
            "To pause it, run: suspend log transfer from {name}"
        )));
    }
    if let Some(standby) = pair.standby.filter(|&id| id != leaver.id) {
        let standby = &contents.connections[&standby].name;
        let text = format!("{name} is the active database of {logical}, which has a standby.");
        return Err(Error::new(Code::InUse, text).with_hint(format!(
            "First run: switch active for {logical} to {standby}\n\
             Or, to end the pair: drop connection to {standby}"
        )));
    }

    let object = format!("Connection '{name}'");
    if let Some(demand) = contents.demands_on(leaver.id).next() {
        return Err(subscription::in_use_elsewhere(&object, demand));
    }
    let uses_it = |it: &&Arc<Subscription>| {
        it.replicate == leaver.id || contents.primary_of(it.definition).id == leaver.id
    };
    match own::others(contents).find(uses_it) {
        Some(user) => Err(subscription::in_use(contents, &object, user)),
        None => Ok(()),
    }
}
