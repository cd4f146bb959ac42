//! The syntax tree of the commands about subscriptions.

use super::{Condition, DatabaseName, DefinitionName};

#[derive(Clone, Debug, PartialEq)]
pub enum SubscriptionCommand {
    Create(CreateSubscription),
    Check(SubscriptionName),
    /// `drop subscription ... without purge`.
    Drop(SubscriptionName),
    Resync {
        subscription: SubscriptionName,
        table: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SubscriptionName {
    pub name: String,
    pub definition: DefinitionName,
    pub replicate: DatabaseName,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSubscription {
    pub subscription: SubscriptionName,
    pub filter: Option<Condition>,
    pub materialization: Materialization,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Materialization {
    /// Copy into tables that are empty or missing. Also `incrementally`, `without holdlock`
    /// and `init replicate table with create`.
    Copy,
    /// `init replicate table with truncate` or `create_or_truncate`.
    Truncate,
    /// `without materialization`.
    None,
}

impl SubscriptionCommand {
    /// Whether any user may run it.
    pub fn only_looks(&self) -> bool {
        matches!(self, Self::Check(_))
    }
}
