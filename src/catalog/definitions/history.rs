//! What a definition was before each alter, and what its replicates still have to do about that.
//! All of it is stored as JSON, so its names are part of the RSSD's format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Definition, Scope};
use crate::catalog::{Contents, Feed, FeedState, random_identity};
use crate::change::{Mark, Position};
use crate::clock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Oldest first. Every server that knows the definition has the same.
    pub alterations: Vec<Alteration>,
    /// This server's own, oldest first.
    pub waypoints: Vec<Waypoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    pub before: Scope,
    /// The changes up to here keep the earlier scope. `None` if no change could tell the two apart.
    pub end: Option<Mark>,
    /// Microseconds since 1970.
    pub altered_at: i64,
    pub suspends: bool,
    pub difference: Difference,
}

/// What an alter means for the columns of a replicate's table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub added: Vec<FedColumn>,
    /// Each with the name that it had at the replicate.
    pub renamed: Vec<(String, FedColumn)>,
    /// By their names at the replicate.
    pub dropped: Vec<String>,
    pub has_new_key: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FedColumn {
    pub source: String,
    pub target: String,
}

/// A place in a primary's stream at which replicates have something to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    pub id: u64,
    pub mark: Mark,
    /// Microseconds since 1970.
    pub set_at: i64,
    pub backlog: Backlog,
    /// The index of the alteration that it stands for.
    pub alteration: Option<usize>,
    pub chores: Vec<Chore>,
}

/// How far back the changes before a waypoint may still be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backlog {
    /// In the primary's log, or on a route.
    AtSource,
    Inbound,
    Outbound,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chore {
    pub feed: u64,
    /// The feed's, when this was ordered. A feed can pass to another definition.
    pub definition: u64,
    /// The feed's, when this was ordered. A later copy has the new shape already.
    pub copy_number: u64,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Suspend,
    /// End the feed, since the definition no longer takes its table.
    Leave,
    /// Give the table the shape that the waypoint's alteration gave the definition.
    Reshape {
        /// For a table that changes its name: its subscriptions, if it could be replaced before.
        replaceable_for: Option<Vec<u64>>,
    },
    /// Give the table the name that the primary's has now, and copy it afresh.
    Rename,
    /// Add the columns that the primary's table has gained.
    Widen,
    /// The same, as part of the copy that the feed is waiting for.
    WidenForCopy,
    /// Give the rows their values in these columns, which go by their names at the primary.
    Fill {
        columns: Vec<String>,
        attempts: u32,
    },
}

impl Waypoint {
    pub fn at(mark: Mark, chores: Vec<Chore>) -> Self {
        Waypoint {
            id: random_identity(),
            mark,
            set_at: clock::now().as_microsecond(),
            backlog: Backlog::AtSource,
            alteration: None,
            chores,
        }
    }

    /// One that every replicate has reached.
    pub fn at_once(chores: Vec<Chore>) -> Self {
        Waypoint {
            backlog: Backlog::Outbound,
            ..Waypoint::at(Mark::default(), chores)
        }
    }
}

impl Chore {
    pub fn new(feed: &Feed, task: Task) -> Self {
        Chore {
            feed: feed.id,
            definition: feed.definition,
            copy_number: feed.copy_number,
            task,
        }
    }

    /// Its feed, unless there is no longer anything to do.
    pub fn feed_in<'a>(&self, contents: &'a Contents) -> Option<&'a Arc<Feed>> {
        let feed = contents.feeds.get(&self.feed)?;
        let has_same_copy = feed.copy_number == self.copy_number;
        let stands = match self.task {
            Task::Suspend | Task::Leave | Task::Rename => true,
            // An offline table's copy is ordered later, under another number.
            Task::WidenForCopy if feed.is_out_of_service() || feed.state == FeedState::Baseline => {
                true
            }
            Task::WidenForCopy => has_same_copy && feed.is_waiting_for_copy(),
            _ => has_same_copy && !feed.gone && !feed.is_dormant(),
        };
        (stands && feed.definition == self.definition).then_some(feed)
    }
}

impl Definition {
    /// The scope for a change at this position.
    pub fn scope_at(&self, position: Position) -> &Scope {
        let mut alterations = self.history.alterations.iter();
        let next = alterations.find(|it| it.end.is_some_and(|end| position <= end.position));
        next.map_or(&self.scope, |alteration| &alteration.before)
    }

    /// The scope that one of its alterations gave it.
    pub fn scope_after(&self, alteration: usize) -> &Scope {
        let next = self.history.alterations.get(alteration + 1);
        next.map_or(&self.scope, |next| &next.before)
    }

    /// The earlier scopes whose changes may still be on their way.
    pub fn outgoing_scopes(&self) -> impl Iterator<Item = &Scope> {
        let waypoints = self.history.waypoints.iter();
        waypoints.filter_map(|it| Some(&self.history.alterations.get(it.alteration?)?.before))
    }

    /// As it would be if it had always had this scope.
    pub fn with_scope(&self, scope: Scope) -> Definition {
        Definition::new(self.id, self.name.clone(), self.primary, scope)
    }
}

impl Contents {
    pub fn edit_definition(&mut self, id: u64, edit: impl FnOnce(&mut Definition)) {
        if let Some(definition) = self.definitions.get_mut(&id) {
            edit(Arc::make_mut(definition));
        }
    }

    pub fn add_waypoint(&mut self, definition: u64, waypoint: Waypoint) {
        self.edit_definition(definition, |it| it.history.waypoints.push(waypoint));
    }

    pub fn edit_waypoint(&mut self, id: u64, edit: impl FnOnce(&mut Waypoint)) {
        let found = self.definitions.values_mut().find_map(|definition| {
            let mut waypoints = definition.history.waypoints.iter();
            let index = waypoints.position(|it| it.id == id)?;
            Some(&mut Arc::make_mut(definition).history.waypoints[index])
        });
        if let Some(waypoint) = found {
            edit(waypoint);
        }
    }

    pub fn waypoints_from(&self, primary: u64) -> impl Iterator<Item = &Waypoint> {
        let definitions = self.definitions.values();
        definitions
            .filter(move |it| it.primary == primary)
            .flat_map(|it| &it.history.waypoints)
    }

    /// What is still to be done for a feed, each with its waypoint.
    pub fn tasks_of<'a>(&'a self, feed: &Feed) -> impl Iterator<Item = (&'a Waypoint, &'a Task)> {
        let id = feed.id;
        let waypoints = self.definitions[&feed.definition].history.waypoints.iter();
        waypoints.flat_map(move |waypoint| {
            let chores = waypoint.chores.iter();
            chores
                .filter(move |it| it.feed == id && it.feed_in(self).is_some())
                .map(move |it| (waypoint, &it.task))
        })
    }

    /// Forgets the chores that have lapsed, and the waypoints that nothing is waiting for.
    pub fn drop_spent_waypoints(&mut self) {
        let definitions = self.definitions.values();
        let with_any = definitions.filter(|it| !it.history.waypoints.is_empty());
        for definition in Vec::from_iter(with_any.cloned()) {
            let mut waypoints = definition.history.waypoints.clone();
            for waypoint in &mut waypoints {
                waypoint.chores.retain(|it| it.feed_in(self).is_some());
            }
            waypoints.retain(|it| it.backlog != Backlog::Outbound || !it.chores.is_empty());
            self.edit_definition(definition.id, |it| it.history.waypoints = waypoints);
        }
    }
}
