//! Where the distributor sends each table's changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Pipeline, Projection, Spool, demands, feeds};
use crate::catalog::parameters::PARALLEL_DIST;
use crate::catalog::{Contents, Demand, Feed};
use crate::change::{Change, TableMap};
use crate::counters::DistCounters;
use crate::error::{Code, Error, Result};
use crate::queue::Queue;

#[derive(Clone)]
pub struct Destination {
    pub queue: Arc<Queue>,
    pub rewinds: u64,
}

/// The subscriptions of one primary, as of one version of the catalog.
pub struct Routing {
    pub contents: Arc<Contents>,
    /// In the order of their ids. Every distributor takes its writers in that order, so none
    /// can wait for another in a circle.
    pub destinations: Arc<Vec<Destination>>,
    pub is_parallel: bool,
    /// By table name in lower case.
    targets: BTreeMap<String, Vec<Target>>,
    /// Each with the index of its destination.
    demands: Vec<(usize, Arc<Demand>)>,
    projections: TableMap<Vec<(usize, Projection)>>,
}

impl Destination {
    fn at(spool: Option<Spool>) -> Result<Self> {
        let not_open = || Error::new(Code::Busy, "An outbound queue is not open yet.");
        let queue = spool.ok_or_else(not_open)?.queue;
        Ok(Destination {
            rewinds: queue.rewinds(),
            queue,
        })
    }
}

struct Target {
    /// An index into the destinations.
    destination: usize,
    feed: Arc<Feed>,
    whole_rows: bool,
}

impl Routing {
    pub fn read(pipeline: &Pipeline, primary: u64) -> Result<Self> {
        let contents = pipeline.catalog.contents();
        let mut returned = contents.return_feeds();
        returned.retain(|feed| contents.primary_of(feed.definition).id == primary);
        let mut by_replicate = BTreeMap::<u64, Vec<&Arc<Feed>>>::new();
        for feed in contents.feeds_from(primary).chain(&returned) {
            by_replicate.entry(feed.replicate).or_default().push(feed);
        }

        let mut destinations = Vec::new();
        let mut targets = BTreeMap::<String, Vec<Target>>::new();
        for (replicate, its_feeds) in by_replicate {
            for feed in its_feeds.into_iter().filter(|it| !it.is_dormant()) {
                let target = Target {
                    destination: destinations.len(),
                    feed: Arc::clone(feed),
                    whole_rows: feeds::sends_whole_rows(
                        &pipeline.catalog,
                        &contents.definitions[&feed.definition],
                        replicate,
                    )?,
                };
                let table = feed.source.to_ascii_lowercase();
                targets.entry(table).or_default().push(target);
            }
            let outbound = pipeline.outbound(replicate);
            destinations.push(Destination::at(outbound.map(|it| it.spool.clone()))?);
        }

        let by_route = contents
            .demands_on(primary)
            .map(|it| (it.route, Arc::clone(it)));
        let mut demands = Vec::new();
        for (route, demand) in BTreeMap::from_iter(by_route) {
            demands.push((destinations.len(), demand));
            let outlet = pipeline.outlet(route);
            destinations.push(Destination::at(outlet.map(|it| it.spool.clone()))?);
        }
        Ok(Routing {
            contents,
            destinations: Arc::new(destinations),
            is_parallel: pipeline.catalog.is_on(&PARALLEL_DIST, primary)?,
            targets,
            demands,
            projections: TableMap::default(),
        })
    }

    /// What `projections_for` has given for this change's table.
    pub fn known_projections(&self, change: &Change) -> &[(usize, Projection)] {
        self.projections
            .get(&change.table)
            .map_or(&[], Vec::as_slice)
    }

    /// Each with the index of its destination.
    pub fn projections_for(
        &mut self,
        change: &Change,
        counters: &DistCounters,
    ) -> Result<&[(usize, Projection)]> {
        let table = &change.table;
        let projections = self.projections.get_or_try_insert(table, || {
            counters.resolutions_built.increment();
            let targets = self.targets.get(&table.name.to_ascii_lowercase());
            // A feed that does not fit this form of the table is stale, or began after it.
            let fitting = targets.into_iter().flatten().filter_map(|target| {
                let mut projection = Projection::new(&self.contents, &target.feed, table).ok()?;
                projection.whole_rows = target.whole_rows;
                Some((target.destination, projection))
            });
            let demanded = self.demands.iter().filter_map(|(destination, demand)| {
                let wanted = demand.terms.wants.definitions.keys().copied();
                let is_wanted = demands::covered_by(&self.contents, wanted)(&table.name);
                is_wanted.then(|| {
                    (
                        *destination,
                        Projection::verbatim(table, demand.terms.start.position),
                    )
                })
            });
            Ok::<_, Error>(fitting.chain(demanded).collect())
        })?;
        Ok(projections)
    }
}
