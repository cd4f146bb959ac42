//! Warm standby: a logical connection, its two members, and the switch from one to the other.
//!
//! ```text
//! other primaries -> active -> standby        the pair's own subscription
//!                       |  <-- standby        the return path, for what is written there by mistake
//!                       \----> other replicates
//! ```
//!
//! Whatever names the logical connection is stored under its active member, and a switch moves it
//! to the other in one change of the catalog.

mod drain;
mod leaving;
mod logical;
mod members;
mod obstacles;
mod own;
mod return_path;
mod reversal;
mod status;
mod strays;
mod switch;
mod switcher;
mod switchers;
mod tables;
mod upkeep;

use std::sync::Arc;

pub use leaving::before_leaving;
pub use switchers::Switchers;
pub use tables::follow_definitions;
pub use upkeep::Upkeep;

use super::Call;
use crate::catalog::{Connection, Contents, Pair};
use crate::error::{Code, Error, Result};
use crate::rcl::{Membership, StandbyCommand};

pub fn run(call: &mut Call<'_>, command: &StandbyCommand) -> Result<()> {
    match command {
        StandbyCommand::CreateLogical(name, settings) => {
            call.reconfigure(|call| logical::create(call, name, settings))
        }
        StandbyCommand::DropLogical(name) => call.reconfigure(|call| logical::drop(call, name)),
        StandbyCommand::CreateMember(connection, Membership::Active(logical)) => {
            call.reconfigure(|call| members::add_active(call, connection, logical))
        }
        StandbyCommand::CreateMember(connection, Membership::Standby(logical)) => {
            call.reconfigure(|call| members::add_standby(call, connection, logical))
        }
        StandbyCommand::Switch {
            logical,
            to,
            with_suspension,
        } => call.reconfigure(|call| switch::begin(call, logical, to, *with_suspension)),
        StandbyCommand::WaitForSwitch(name) => switch::wait(call, name),
        StandbyCommand::AbortSwitch(name) => switch::abort(call, name),
        StandbyCommand::Status(name) => status::show(call, name.as_ref()),
    }
}

/// A pair that has both of its members, as of one version of the catalog.
struct Members {
    pair: Arc<Pair>,
    active: Arc<Connection>,
    standby: Arc<Connection>,
}

impl Members {
    fn find(contents: &Contents, pair: u64) -> Option<Self> {
        let pair = contents.pairs.get(&pair)?;
        Some(Members {
            pair: Arc::clone(pair),
            active: Arc::clone(&contents.connections[&pair.active?]),
            standby: Arc::clone(&contents.connections[&pair.standby?]),
        })
    }

    fn all(contents: &Contents) -> impl Iterator<Item = Self> {
        let ids = contents.pairs.keys();
        ids.filter_map(|&id| Members::find(contents, id))
    }
}

fn check_not_switching(pair: &Pair) -> Result<()> {
    if pair.switchover.is_none() {
        return Ok(());
    }
    let name = &pair.name;
    let text = format!("A switch of {name} is in progress.");
    Err(Error::new(Code::InUse, text).with_hint(format!(
        "Run: wait for switch for {name}\nOr give it up: abort switch for {name}"
    )))
}
