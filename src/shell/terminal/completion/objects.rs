//! The live names of connections, definitions, subscriptions, schedules, routes and users.
//!
//! What the command has named already narrows the rest: a subscription has one definition and one
//! replicate.

use super::{Candidate, Request};
use crate::rcl::DatabaseName;
use crate::rcl::completion::Slot;

/// The commands that coin a name, where an existing one is just what will not do.
const COINING: &[(&str, Slot)] = &[
    ("create connection", Slot::Connection),
    ("create connection", Slot::Database),
    (
        "create database replication definition",
        Slot::DatabaseDefinition,
    ),
    ("create replication definition", Slot::Definition),
    ("create schedule", Slot::Schedule),
    ("create subscription", Slot::Subscription),
    ("define subscription", Slot::Subscription),
];

const ABOUT_USERS: &[&str] = &["alter user", "drop user", "grant", "revoke", "rs_helpuser"];

pub fn fill(slot: Slot, request: &Request<'_>) -> Vec<Candidate> {
    if is_coined(slot, request) {
        return Vec::new();
    }
    let (names, quote) = (&request.situation.names, request.partial.quote);
    let listed = |all: &[String]| {
        all.iter()
            .map(|name| Candidate::name(name, quote))
            .collect()
    };
    match slot {
        Slot::Connection => connections(request),
        Slot::Database => databases(request),
        Slot::Definition => definitions(request, false),
        Slot::DatabaseDefinition => definitions(request, true),
        Slot::Subscription => subscriptions(request),
        Slot::Schedule => listed(&names.schedules),
        Slot::Route => listed(&names.routes),
        // Elsewhere it is a user of some other server.
        Slot::User if ABOUT_USERS.iter().any(|it| request.outlook.starts_with(it)) => {
            listed(&names.users)
        }
        _ => Vec::new(),
    }
}

fn is_coined(slot: Slot, request: &Request<'_>) -> bool {
    if slot == Slot::Route {
        return request.outlook.starts_with("create route")
            && request.outlook.filled(slot).is_none();
    }
    COINING
        .iter()
        .any(|&(phrase, coined)| coined == slot && request.outlook.starts_with(phrase))
}

fn connections(request: &Request<'_>) -> Vec<Candidate> {
    let is_dotted = request
        .after("server")
        .is_some_and(|next| next.symbols.contains(&"."));
    // `admin who` reads a server and its database as two arguments of the same kind.
    if !is_dotted && request.outlook.filled(Slot::Connection).is_some() {
        return databases(request);
    }

    let separator = if is_dotted { "." } else { ", " };
    let connections = request.situation.names.connections.iter();
    connections
        .filter(|connection| fits(&connection.name, connection.is_primary, request))
        .map(|connection| Candidate::database(&connection.name, separator, request.partial.quote))
        .collect()
}

fn fits(name: &DatabaseName, is_primary: bool, request: &Request<'_>) -> bool {
    let (names, outlook) = (&request.situation.names, &request.outlook);

    if outlook.ends_with("primary at") || outlook.starts_with("rs_helpdbrep") {
        let is_its_primary = names.definitions.iter().any(|definition| {
            definition.primary == *name
                && agrees(request, Slot::DatabaseDefinition, &definition.name)
        });
        return match given(request, Slot::DatabaseDefinition) {
            Some(_) => is_its_primary,
            None => is_primary,
        };
    }
    let wants_replicate = outlook.ends_with("replicate at")
        || outlook.starts_with("rs_helpsub")
        || outlook.starts_with("rs_helpdbsub");
    if wants_replicate && given(request, Slot::Subscription).is_some() {
        return names.subscriptions.iter().any(|subscription| {
            subscription.replicate == *name
                && agrees(request, Slot::Subscription, &subscription.name)
        });
    }
    is_primary || !(outlook.ends_with("transfer from") || outlook.ends_with("distributor"))
}

fn databases(request: &Request<'_>) -> Vec<Candidate> {
    let server = request.outlook.filled(Slot::Connection).unwrap_or_default();
    let connections = request.situation.names.connections.iter();
    connections
        .filter(|connection| connection.name.server.eq_ignore_ascii_case(server))
        .map(|connection| Candidate::name(&connection.name.database, request.partial.quote))
        .collect()
}

fn definitions(request: &Request<'_>, is_for_database: bool) -> Vec<Candidate> {
    let names = &request.situation.names;
    let is_subscribed = |name: &str| {
        names.subscriptions.iter().any(|subscription| {
            subscription.definition == name
                && agrees(request, Slot::Subscription, &subscription.name)
        })
    };
    names
        .definitions
        .iter()
        .filter(|definition| definition.is_for_database == is_for_database)
        .filter(|definition| {
            given(request, Slot::Subscription).is_none() || is_subscribed(&definition.name)
        })
        .map(|definition| {
            Candidate::name(&definition.name, request.partial.quote)
                .described(format!("at {}", definition.primary))
        })
        .collect()
}

fn subscriptions(request: &Request<'_>) -> Vec<Candidate> {
    let subscriptions = request.situation.names.subscriptions.iter();
    subscriptions
        .filter(|subscription| is_of_the_kind_asked_for(&subscription.definition, request))
        .map(|subscription| {
            let (definition, replicate) = (&subscription.definition, &subscription.replicate);
            Candidate::name(&subscription.name, request.partial.quote)
                .described(format!("for {definition} at {replicate}"))
        })
        .collect()
}

/// Subscriptions to tables and to databases are listed by different procedures.
fn is_of_the_kind_asked_for(definition: &str, request: &Request<'_>) -> bool {
    let is_for_database = request.outlook.starts_with("rs_helpdbsub");
    if !is_for_database && !request.outlook.starts_with("rs_helpsub") {
        return true;
    }
    let mut definitions = request.situation.names.definitions.iter();
    definitions.any(|known| known.name == definition && known.is_for_database == is_for_database)
}

/// The name of an existing object that the command has given for `slot`.
fn given<'a>(request: &'a Request<'_>, slot: Slot) -> Option<&'a str> {
    let names = &request.situation.names;
    let name = request.outlook.filled(slot)?;
    let is_it = |known: &str| known.eq_ignore_ascii_case(name);
    // One that an earlier command of this batch creates is not known yet.
    let exists = match slot {
        Slot::Subscription => names.subscriptions.iter().any(|known| is_it(&known.name)),
        _ => names.definitions.iter().any(|known| is_it(&known.name)),
    };
    (exists && !is_coined(slot, request)).then_some(name)
}

fn agrees(request: &Request<'_>, slot: Slot, name: &str) -> bool {
    given(request, slot).is_some_and(|given| given.eq_ignore_ascii_case(name))
}
