//! Where the distributor sends each table's changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Outbound, Pipeline, Projection, feeds};
use crate::catalog::{Contents, Feed};
use crate::change::{Change, TableMap};
use crate::counters::DistCounters;
use crate::error::{Code, Error, Result};

#[derive(Clone)]
pub struct Destination {
    pub outbound: Arc<Outbound>,
    pub rewinds: u64,
}

/// The subscriptions of one primary, as of one version of the catalog.
pub struct Routing {
    pub contents: Arc<Contents>,
    /// In the order of their ids. Every distributor takes its writers in that order, so none
    /// can wait for another in a circle.
    pub destinations: Arc<Vec<Destination>>,
    /// By table name in lower case.
    routes: BTreeMap<String, Vec<Route>>,
    projections: TableMap<Vec<(usize, Projection)>>,
}

struct Route {
    /// An index into the destinations.
    destination: usize,
    feed: Arc<Feed>,
    whole_rows: bool,
}

impl Routing {
    pub fn read(pipeline: &Pipeline, primary: u64) -> Result<Self> {
        let contents = pipeline.catalog.contents();
        let mut by_replicate = BTreeMap::<u64, Vec<&Arc<Feed>>>::new();
        for feed in contents.feeds_from(primary) {
            by_replicate.entry(feed.replicate).or_default().push(feed);
        }

        let mut destinations = Vec::new();
        let mut routes = BTreeMap::<String, Vec<Route>>::new();
        for (replicate, its_feeds) in by_replicate {
            for feed in its_feeds {
                let route = Route {
                    destination: destinations.len(),
                    feed: Arc::clone(feed),
                    whole_rows: feeds::sends_whole_rows(&pipeline.catalog, &contents, feed)?,
                };
                let table = feed.source.to_ascii_lowercase();
                routes.entry(table).or_default().push(route);
            }
            let not_open = || Error::new(Code::Busy, "An outbound queue is not open yet.");
            let outbound = pipeline.outbound(replicate).ok_or_else(not_open)?;
            destinations.push(Destination {
                rewinds: outbound.spool.queue.rewinds(),
                outbound,
            });
        }
        Ok(Routing {
            contents,
            destinations: Arc::new(destinations),
            routes,
            projections: TableMap::default(),
        })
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
            let routes = self.routes.get(&table.name.to_ascii_lowercase());
            // A feed that does not fit this form of the table is stale, or began after it.
            let fitting = routes.into_iter().flatten().filter_map(|route| {
                let mut projection = Projection::new(&self.contents, &route.feed, table).ok()?;
                projection.whole_rows = route.whole_rows;
                Some((route.destination, projection))
            });
            Ok::<_, Error>(fitting.collect())
        })?;
        Ok(projections)
    }
}
