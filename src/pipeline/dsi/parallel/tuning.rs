//! The parameters of parallel DSI.

use std::ops::Range;
use std::time::Duration;

use super::board::Milestone;
use crate::catalog::parameters::{
    DSI_COMMIT_CHECK_LOCKS_INTRVL, DSI_KEEP_TRIGGERS, DSI_LARGE_XACT_SIZE,
    DSI_NUM_LARGE_XACT_THREADS, DSI_NUM_THREADS, DSI_PARTITIONING_RULE, DSI_SERIALIZATION_METHOD,
    PARALLEL_DSI,
};
use crate::catalog::{Catalog, Connection};
use crate::change::Commit;
use crate::counters::DsiCounters;
use crate::error::Result;

/// What `parallel_dsi` stands for.
const USUAL_THREADS: usize = 5;
const USUAL_LARGE_THREADS: usize = 2;

#[derive(Clone, PartialEq)]
pub struct Tuning {
    pub threads: usize,
    /// How many of them take large transactions and no others.
    pub large_threads: usize,
    pub large_changes: usize,
    /// What the group before must have reached before a group begins.
    pub(super) begins_after: Option<Milestone>,
    pub(super) rules: Rules,
    pub(super) lock_check_interval: Duration,
}

/// Which transactions run one after the other, although they share no row.
#[derive(Clone, PartialEq)]
pub struct Rules {
    origin: bool,
    /// No primary tells the user or the session, so all of its transactions count as one's.
    user: bool,
    time: bool,
}

impl Tuning {
    pub fn read(catalog: &Catalog, connection: &Connection) -> Result<Self> {
        let id = connection.id;
        let number = |parameter| catalog.number(parameter, id).map(|it| it as usize);
        let (mut threads, mut large_threads) = (
            number(&DSI_NUM_THREADS)?,
            number(&DSI_NUM_LARGE_XACT_THREADS)?,
        );
        // A trigger or a template may touch any row, so nothing shows which groups conflict.
        let is_unforeseeable =
            catalog.is_on(&DSI_KEEP_TRIGGERS, id)? || catalog.contents().sends_templates(id);
        if !connection.url.is_server() || is_unforeseeable {
            threads = 1;
        } else if threads == 1 && catalog.is_on(&PARALLEL_DSI, id)? {
            (threads, large_threads) = (USUAL_THREADS, USUAL_LARGE_THREADS);
        }

        let method = catalog.value(&DSI_SERIALIZATION_METHOD, id)?;
        let rules = catalog.value(&DSI_PARTITIONING_RULE, id)?;
        let has_rule = |name: &str| rules.split(',').any(|rule| rule.trim() == name);
        Ok(Tuning {
            threads,
            large_threads: large_threads.min(threads - 1),
            large_changes: number(&DSI_LARGE_XACT_SIZE)?,
            begins_after: match &*method {
                "no_wait" => None,
                "wait_for_commit" => Some(Milestone::Ready),
                "wait_after_commit" => Some(Milestone::Committed),
                _ => Some(Milestone::Begun),
            },
            rules: Rules {
                origin: has_rule("origin") || &*method == "single_transaction_per_origin",
                user: has_rule("user") || has_rule("origin_sessid"),
                time: has_rule("time"),
            },
            lock_check_interval: catalog.duration(&DSI_COMMIT_CHECK_LOCKS_INTRVL, id)?,
        })
    }

    /// The indexes of the executors that may take such a group.
    pub(super) fn workers_for(&self, is_large: bool) -> Range<usize> {
        let first_large = self.threads - self.large_threads;
        if is_large && self.large_threads > 0 {
            first_large..self.threads
        } else {
            0..first_large
        }
    }
}

impl Rules {
    /// Counts each match, as made in forming a group or in handing one out.
    pub fn keep_serial(
        &self,
        previous: &Commit,
        next: &Commit,
        begins_group: bool,
        counters: &DsiCounters,
    ) -> bool {
        if previous.origin != next.origin {
            return false;
        }
        let by_time = self.time && next.began_at > previous.committed_at;
        let (user_matches, time_matches) = match begins_group {
            true => (
                &counters.user_rule_between_groups,
                &counters.time_rule_between_groups,
            ),
            false => (&counters.user_rule_in_group, &counters.time_rule_in_group),
        };
        user_matches.add(u64::from(self.user));
        time_matches.add(u64::from(by_time));
        self.origin || self.user || by_time
    }
}
