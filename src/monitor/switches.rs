//! Which instances are switched on for `sysmon` and for flushing. Nothing here is stored.

use crate::catalog::Contents;
use crate::counters::{
    DsiCounters, DsiExecCounters, Label, Module, SqmCounters, SqmrCounters, SyncCounters,
    SyncElementCounters,
};
use crate::queue::Direction;

/// Each module that has no switch of its own, and the one whose switch it shares.
const FOLLOWERS: [(&Module, &Module); 3] = [
    (DsiExecCounters::MODULE, DsiCounters::MODULE),
    (SqmrCounters::MODULE, SqmCounters::MODULE),
    (SyncElementCounters::MODULE, SyncCounters::MODULE),
];

pub fn leader_of(module: &'static Module) -> &'static Module {
    let found = FOLLOWERS.iter().find(|(follower, _)| *follower == module);
    found.map_or(module, |(_, leader)| leader)
}

/// One setting. What it leaves open it covers whole, later connections included.
#[derive(Clone, Copy)]
pub struct Rule {
    /// One that follows no other.
    pub module: &'static Module,
    /// The id of a connection or of a route.
    pub connection: Option<u64>,
    pub direction: Option<Direction>,
    pub is_on: bool,
}

/// The last rule that covers an instance decides, and with none it is off.
#[derive(Clone, Default)]
pub struct Switches(Vec<Rule>);

impl Switches {
    pub fn set(&mut self, rule: Rule) {
        self.0.retain(|earlier| !rule.overrides(earlier));
        self.0.push(rule);
    }

    pub fn is_on(&self, module: &'static Module, label: &Label) -> bool {
        let rules = self.0.iter().rev();
        let mut covering = rules.filter(|rule| rule.covers(leader_of(module), label));
        covering.next().is_some_and(|rule| rule.is_on)
    }

    /// Whether some of the module's instances may be on.
    pub fn has_any_on(&self, module: &'static Module) -> bool {
        let is_its = |rule: &&Rule| rule.module == leader_of(module);
        self.0.iter().filter(is_its).any(|rule| rule.is_on)
    }

    /// Its id may be given to another connection.
    pub fn forget_dropped(&mut self, contents: &Contents) {
        let exists =
            |id: u64| contents.connections.contains_key(&id) || contents.routes.contains_key(&id);
        self.0.retain(|rule| rule.connection.is_none_or(exists));
    }
}

impl Rule {
    fn covers(&self, module: &Module, label: &Label) -> bool {
        self.module == module
            && self.connection.is_none_or(|id| id == label.id)
            && self.direction.is_none_or(|it| it as i64 == label.value)
    }

    fn overrides(&self, earlier: &Rule) -> bool {
        self.module == earlier.module
            && self
                .connection
                .is_none_or(|_| self.connection == earlier.connection)
            && self
                .direction
                .is_none_or(|_| self.direction == earlier.direction)
    }
}
