//! Keeps the room that the queues share in step with the catalog, and tells the log how it stands.

use std::collections::BTreeSet;

use super::Pipeline;
use crate::catalog::parameters::{SQM_WARNING_THR1, SQM_WARNING_THR2};
use crate::catalog::{Partition, SERVER};
use crate::error::Result;
use crate::queue::{Direction, QueueId};

impl Pipeline {
    /// The queues that may have segments in a partition, even in one that is off-line.
    pub fn queues_in(&self, partition: &Partition) -> Vec<QueueId> {
        let contents = self.catalog.contents();
        let mut queues = Vec::new();
        for &number in contents.connections.keys().chain(contents.routes.keys()) {
            let both = [Direction::Inbound, Direction::Outbound];
            queues.extend(both.map(|direction| QueueId::new(number, direction)));
        }
        queues.retain(|&queue| self.space.is_claimed(partition, queue));
        queues
    }

    /// Forgets each dropped partition that the queues have left.
    pub fn finish_drops(&self) -> Result<()> {
        for partition in self.catalog.contents().partitions.values() {
            if !partition.is_dropped || !self.queues_in(partition).is_empty() {
                continue;
            }
            let is_it = |other: &Partition| other.identity == partition.identity;
            let was_there = self.catalog.change(|draft| {
                // Inside the change, so that no two threads do it.
                if !draft.partitions.values().any(|it| is_it(it)) {
                    return Ok(false);
                }
                self.space.remove_directory(partition)?;
                draft.partitions.remove(&partition.id);
                Ok(true)
            })?;
            if was_there {
                let name = &partition.name;
                let text = format!("The queues have left partition '{name}', and it is removed.");
                self.log.info(&text);
                self.space.follow(&self.catalog);
            }
        }
        Ok(())
    }

    /// `is_full` if a writer has been waiting for room.
    pub(super) fn report_on_partitions(&self, is_full: bool) -> Result<()> {
        let percent = |parameter| self.catalog.number(parameter, SERVER);
        let thresholds = [
            (SQM_WARNING_THR1.name, percent(&SQM_WARNING_THR1)?),
            (SQM_WARNING_THR2.name, percent(&SQM_WARNING_THR2)?),
        ];
        for news in self.space.take_news(thresholds, is_full) {
            self.log.warning(&news);
        }
        Ok(())
    }

    /// Says to how many queues each primary's transactions go.
    pub(super) fn count_destinations(&self) {
        let contents = self.catalog.contents();
        for &primary in contents.connections.keys() {
            let replicates = contents.subscriptions_from(primary).map(|it| it.replicate);
            let routes = contents.demands_on(primary).map(|it| it.route);
            let destinations = BTreeSet::from_iter(replicates.chain(routes));
            let queue = QueueId::new(primary, Direction::Inbound);
            self.space
                .set_destinations(queue, destinations.len() as u64);
        }
    }
}
