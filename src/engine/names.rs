//! The names in the catalog, for a shell to complete. They hold no URL and no password.

use serde::{Deserialize, Serialize};

use super::Engine;
use crate::catalog::Scope;
use crate::rcl::DatabaseName;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Names {
    pub connections: Vec<ConnectionName>,
    pub definitions: Vec<DefinitionName>,
    pub subscriptions: Vec<SubscriptionName>,
    pub schedules: Vec<String>,
    pub routes: Vec<String>,
    pub users: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectionName {
    pub name: DatabaseName,
    pub is_primary: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DefinitionName {
    pub name: String,
    pub primary: DatabaseName,
    pub is_for_database: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubscriptionName {
    pub name: String,
    pub definition: String,
    pub replicate: DatabaseName,
}

impl Engine {
    pub fn names(&self) -> Names {
        let contents = self.pipeline.catalog.contents();
        let database = |id: u64| contents.name_in_commands(id).clone();
        let mut names = Names::default();

        for connection in contents.connections.values() {
            names.connections.push(ConnectionName {
                name: connection.name.clone(),
                is_primary: connection.log_transfer,
            });
        }
        for pair in contents.pairs.values() {
            names.connections.push(ConnectionName {
                name: pair.name.clone(),
                is_primary: true,
            });
        }
        for definition in contents.definitions.values() {
            names.definitions.push(DefinitionName {
                name: definition.name.clone(),
                primary: database(definition.primary),
                is_for_database: !matches!(definition.scope, Scope::Table(_)),
            });
        }
        for subscription in contents.subscriptions.values() {
            names.subscriptions.push(SubscriptionName {
                name: subscription.name.clone(),
                definition: contents.definitions[&subscription.definition].name.clone(),
                replicate: database(subscription.replicate),
            });
        }
        for schedule in self.pipeline.catalog.schedules().unwrap_or_default() {
            names.schedules.push(schedule.name);
        }
        names
            .routes
            .extend(contents.routes.values().map(|route| route.name.clone()));
        let secrets = self.pipeline.secrets.current();
        names
            .users
            .extend(secrets.users.iter().map(|user| user.name.clone()));
        names
    }
}
