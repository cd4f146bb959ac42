//! The definitions and subscriptions that a pair makes for itself.

use std::sync::Arc;

use crate::catalog::{
    Contents, Definition, OwnDefinitions, Scope, Subscription, SubscriptionStatus,
};
use crate::change::Position;
use crate::error::{Code, Error, Result};

/// The name of the database definition that feeds the standby, and of its subscription.
pub const TO_STANDBY: &str = "rs_standby";
pub const RETURN_PATH: &str = "rs_standby_return";

/// Returns its id.
pub fn define(draft: &mut Contents, name: &str, primary: u64, scope: Scope) -> Result<u64> {
    let is_for_table = matches!(scope, Scope::Table(_));
    let has_the_name = |other: &Arc<Definition>| {
        other.name.eq_ignore_ascii_case(name)
            && other.table_scope().is_some() == is_for_table
            && (is_for_table || other.primary == primary)
    };
    if draft.definitions.values().any(has_the_name) {
        let text = format!("The standby needs the name '{name}', which a definition has.");
        return Err(Error::new(Code::AlreadyExists, text)
            .with_hint("Drop that definition, and create it under another name."));
    }

    let id = Contents::next_id(&draft.definitions);
    let definition = Definition::new(id, name.to_owned(), primary, scope);
    draft.definitions.insert(id, Arc::new(definition));
    Ok(id)
}

pub fn whole_database() -> Scope {
    Scope::AllBut(Vec::new())
}

pub fn subscribe(draft: &mut Contents, definition: u64, replicate: u64, start: Position) {
    let subscription = Subscription {
        id: Contents::next_id(&draft.subscriptions),
        name: draft.definitions[&definition].name.clone(),
        definition,
        replicate,
        filter: None,
        start,
        status: SubscriptionStatus::Valid,
    };
    draft
        .subscriptions
        .insert(subscription.id, Arc::new(subscription));
}

pub fn subscription_to(contents: &Contents, definition: u64) -> Option<&Arc<Subscription>> {
    let mut subscriptions = contents.subscriptions.values();
    subscriptions.find(|it| it.definition == definition)
}

/// The subscriptions that the DBA made.
pub fn others(contents: &Contents) -> impl Iterator<Item = &Arc<Subscription>> {
    let subscriptions = contents.subscriptions.values();
    subscriptions.filter(|it| contents.pair_owning(it.definition).is_none())
}

/// Removes a definition, with its subscription and its feeds.
pub fn remove(draft: &mut Contents, pair: u64, definition: u64) {
    draft.feeds.retain(|_, it| it.definition != definition);
    draft
        .subscriptions
        .retain(|_, it| it.definition != definition);
    draft.definitions.remove(&definition);
    draft.edit_pair(pair, |pair| {
        pair.own.database.take_if(|id| *id == definition);
        pair.own.return_path.take_if(|id| *id == definition);
        pair.own.tables.remove(&definition);
    });
}

pub fn remove_all(draft: &mut Contents, pair: u64) {
    let OwnDefinitions {
        database,
        tables,
        return_path,
    } = draft.pairs[&pair].own.clone();
    for definition in tables.into_iter().chain(database).chain(return_path) {
        remove(draft, pair, definition);
    }
}
