//! `create` and `drop logical connection`.

use std::sync::Arc;

use super::own;
use crate::catalog::{Contents, Pair};
use crate::engine::{Call, configure};
use crate::error::{Code, Error, Result};
use crate::rcl::{DatabaseName, Setting};

pub fn create(call: &mut Call<'_>, name: &DatabaseName, settings: &[Setting]) -> Result<()> {
    let contents = call.contents();
    if contents.find_pair(name).is_some() {
        let text = format!("Logical connection to '{name}' already exists.");
        return Err(Error::new(Code::AlreadyExists, text).with_hint("See: admin logical_status"));
    }
    if contents.find_connection(name).is_some() {
        let text = format!("'{name}' is the name of a connection.");
        return Err(Error::new(Code::AlreadyExists, text)
            .with_hint("Give the logical connection a name that neither of its databases has."));
    }

    call.say(format!("Logical connection to '{name}' is created."));
    let mut pair = Pair::new(&contents, name.clone());
    let mut trial = Contents::clone(&contents);
    for setting in settings {
        let any_connection = Contents::next_id(&contents.connections);
        let (_, caveat) = configure::set(&mut trial, any_connection, setting)?;
        call.notices.extend(caveat);
        pair.settings
            .push((setting.name.clone(), setting.value.clone()));
    }
    call.pipeline.catalog.change(|draft| {
        draft.pairs.insert(pair.id, Arc::new(pair));
        Ok(())
    })
}

pub fn drop(call: &mut Call<'_>, name: &DatabaseName) -> Result<()> {
    let contents = call.contents();
    let pair = contents.pair(name)?;
    if let Some(standby) = pair.standby {
        let standby = &contents.connections[&standby].name;
        let text = format!("{} still has a standby, {standby}.", pair.name);
        return Err(Error::new(Code::InUse, text)
            .with_hint(format!("First run: drop connection to {standby}")));
    }

    call.say(format!("Logical connection to '{}' is dropped.", pair.name));
    if let Some(active) = pair.active {
        call.say(format!(
            "{} stays, and its definitions and subscriptions now go by that name.",
            contents.connections[&active].name
        ));
    }
    call.pipeline.catalog.change(|draft| {
        own::remove_all(draft, pair.id);
        draft.pairs.remove(&pair.id);
        Ok(())
    })
}
