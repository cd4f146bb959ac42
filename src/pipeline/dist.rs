//! DIST: writes each transaction to the outbound queue of every replicate that subscribes to it.
//!
//! Invariant: an outbound queue gets a transaction whole or not at all, and never twice. The
//! inbound queue is released only as far as every outbound queue has acknowledged.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::sqt::{Batch, BatchEnd, Item, Sorter};
use super::stage::{Activity, Run};
use super::{Inbound, Outbound, Projection, rep_agent};
use crate::catalog::{Contents, Feed};
use crate::change::{Change, Commit, Operation, Position, Record, RowBuilder, TableMap};
use crate::error::{Code, Error, Result};
use crate::queue::{Cursor, Writer};

const RELEASE_CHECK_INTERVAL: Duration = Duration::from_millis(100);
const IDLE_WAIT: Duration = Duration::from_secs(60);

pub fn run(run: &Run<'_>, id: u64, inbound: &Inbound) -> Result<()> {
    let outcome = run.in_two_threads(
        ("DIST", &inbound.distributor),
        |handover| Sorter::new(run, id, inbound, handover).sort(),
        |batches| Distributor::new(run, id, inbound)?.distribute(batches),
    );
    let contents = run.pipeline.catalog.contents();
    outcome.map_err(|error| rep_agent::with_remedy(error, &contents, &contents.connections[&id]))
}

#[derive(Clone)]
struct Destination {
    outbound: Arc<Outbound>,
    rewinds: u64,
}

/// The subscriptions of one primary, as of one version of the catalog.
struct Routing {
    contents: Arc<Contents>,
    /// In the order of their ids. Every distributor takes its writers in that order, so none
    /// can wait for another in a circle.
    destinations: Arc<Vec<Destination>>,
    /// By table name in lower case, each with the index of its destination.
    feeds: BTreeMap<String, Vec<(usize, Arc<Feed>)>>,
    projections: TableMap<Vec<(usize, Projection)>>,
}

impl Routing {
    fn read(run: &Run<'_>, primary: u64) -> Result<Self> {
        let contents = run.pipeline.catalog.contents();
        let mut by_replicate = BTreeMap::<u64, Vec<&Arc<Feed>>>::new();
        for feed in contents.feeds_from(primary) {
            by_replicate.entry(feed.replicate).or_default().push(feed);
        }

        let mut destinations = Vec::new();
        let mut feeds = BTreeMap::<String, Vec<_>>::new();
        for (replicate, its_feeds) in by_replicate {
            for feed in its_feeds {
                feeds
                    .entry(feed.source.to_ascii_lowercase())
                    .or_default()
                    .push((destinations.len(), Arc::clone(feed)));
            }
            let not_open = || Error::new(Code::Busy, "An outbound queue is not open yet.");
            let outbound = run.pipeline.outbound(replicate).ok_or_else(not_open)?;
            destinations.push(Destination {
                rewinds: outbound.spool.queue.rewinds(),
                outbound,
            });
        }
        Ok(Routing {
            contents,
            destinations: Arc::new(destinations),
            feeds,
            projections: TableMap::default(),
        })
    }

    fn projections_for(&mut self, change: &Change) -> Result<&[(usize, Projection)]> {
        let table = &change.table;
        let projections = self.projections.get_or_try_insert(table, || {
            let feeds = self
                .feeds
                .get(&table.name.to_ascii_lowercase())
                .into_iter()
                .flatten();
            // A feed that does not fit this form of the table is stale, or began after it.
            let fitting = feeds.filter_map(|(destination, feed)| {
                Some((
                    *destination,
                    Projection::new(&self.contents, feed, table).ok()?,
                ))
            });
            Ok::<_, Error>(fitting.collect())
        })?;
        Ok(projections)
    }
}

/// How far the inbound queue may be released once each destination has acknowledged its part.
struct PendingRelease {
    resume: Cursor,
    destinations: Arc<Vec<Destination>>,
    written_to: Vec<Cursor>,
}

/// One destination's part in the transaction at hand.
struct Delivery<'a> {
    writer: Writer<'a>,
    /// The last transaction from this primary that the queue has.
    previous: Position,
    is_begun: bool,
}

struct Distributor<'a> {
    run: &'a Run<'a>,
    primary: u64,
    inbound: &'a Inbound,
    routing: Routing,
    pending: VecDeque<PendingRelease>,
    commit: Commit,
    builder: RowBuilder,
}

impl<'a> Distributor<'a> {
    fn new(run: &'a Run<'a>, primary: u64, inbound: &'a Inbound) -> Result<Self> {
        Ok(Distributor {
            run,
            primary,
            inbound,
            routing: Routing::read(run, primary)?,
            pending: VecDeque::new(),
            commit: Commit::default(),
            builder: RowBuilder::default(),
        })
    }

    fn distribute(mut self, batches: &Receiver<Batch>) -> Result<()> {
        let outcome = self.distribute_until_stopped(batches);
        if self.run.stop.is_requested() {
            // Leave nothing to be read twice after a clean stop.
            for destination in self
                .routing
                .destinations
                .iter()
                .filter(|_| !self.pending.is_empty())
            {
                destination.outbound.spool.queue.checkpoint()?;
            }
            self.release()?;
        }
        outcome
    }

    fn distribute_until_stopped(&mut self, batches: &Receiver<Batch>) -> Result<()> {
        loop {
            self.inbound.distributor.set(Activity::Idle);
            let wait = if self.pending.is_empty() {
                IDLE_WAIT
            } else {
                RELEASE_CHECK_INTERVAL
            };
            match batches.recv_timeout(wait) {
                Ok(batch) => {
                    self.inbound.distributor.set(Activity::Active);
                    self.deliver(batch, batches)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.release()?;
        }
    }

    /// Delivers a batch, and those that follow it until one ends between transactions.
    fn deliver(&mut self, mut batch: Batch, batches: &Receiver<Batch>) -> Result<()> {
        if !self.run.pipeline.catalog.is_current(&self.routing.contents) {
            self.routing = Routing::read(self.run, self.primary)?;
        }
        let destinations = Arc::clone(&self.routing.destinations);
        let mut deliveries = Vec::new();
        for destination in destinations.iter() {
            let writer = destination.outbound.spool.queue.writer(self.run.stop)?;
            deliveries.push(Delivery {
                writer,
                previous: Position::default(),
                is_begun: false,
            });
        }
        // Holding the writers keeps any queue from being rewound between this check and the writes.
        self.check_not_rewound()?;

        let BatchEnd { resume, question } = loop {
            for item in batch.items {
                self.take(item, &mut deliveries)?;
            }
            match batch.end {
                Some(end) => break end,
                None => batch = batches.recv().map_err(|_| Error::cancelled())?,
            }
        };
        let written_to = deliveries
            .iter_mut()
            .map(|delivery| delivery.writer.publish())
            .collect::<Result<_>>()?;
        drop(deliveries);
        self.pending.push_back(PendingRelease {
            resume,
            destinations,
            written_to,
        });
        self.run.answer(question);
        Ok(())
    }

    fn take(&mut self, item: Item, deliveries: &mut [Delivery<'_>]) -> Result<()> {
        let counters = &self.inbound.distributor_counters;
        counters.commands.increment();
        match item {
            Item::Begin(commit) => {
                self.commit = commit;
                let mut is_duplicate = false;
                for (delivery, destination) in
                    deliveries.iter_mut().zip(self.routing.destinations.iter())
                {
                    delivery.previous = delivery
                        .writer
                        .last_commit(commit.origin)
                        .unwrap_or_default()
                        .position;
                    if commit.mark.position <= delivery.previous {
                        destination
                            .outbound
                            .spool
                            .queue
                            .counters
                            .duplicates
                            .increment();
                        is_duplicate = true;
                    }
                }
                counters.duplicates.add(u64::from(is_duplicate));
            }
            Item::Change(change) => self.route(&change, deliveries)?,
            Item::Commit => {
                for delivery in deliveries.iter_mut().filter(|delivery| delivery.is_begun) {
                    let commit = Commit {
                        previous: delivery.previous,
                        ..self.commit
                    };
                    delivery.writer.append(&Record::Commit {
                        transaction: 0,
                        commit,
                    })?;
                    delivery.is_begun = false;
                    counters.commits_sent.increment();
                }
                counters.transactions.increment();
            }
        }
        Ok(())
    }

    fn route(&mut self, change: &Change, deliveries: &mut [Delivery<'_>]) -> Result<()> {
        let counters = &self.inbound.distributor_counters;
        match change.operation {
            Operation::Insert => counters.inserts.increment(),
            Operation::Update => counters.updates.increment(),
            Operation::Delete => counters.deletes.increment(),
        }
        if !change.route.is_empty() {
            counters.replicated_in.increment();
        }

        let position = change.position(self.commit.mark.position);
        let projections = self.routing.projections_for(change)?;
        if projections.is_empty() {
            counters.unsubscribed.increment();
        }
        let mut is_wanted = false;
        for (destination, projection) in projections {
            let delivery = &mut deliveries[*destination];
            if position <= delivery.previous {
                is_wanted = true;
            } else if let Some(change) =
                projection.project_change(change, position, &mut self.builder)?
            {
                if !std::mem::replace(&mut delivery.is_begun, true) {
                    delivery.writer.append(&Record::BeginSorted(Commit {
                        previous: delivery.previous,
                        ..self.commit
                    }))?;
                    counters.begins_sent.increment();
                }
                delivery.writer.append(&Record::Change {
                    transaction: 0,
                    change,
                })?;
                is_wanted = true;
            }
        }
        if !is_wanted {
            counters.discarded.increment();
        }
        Ok(())
    }

    fn release(&mut self) -> Result<()> {
        let is_acknowledged = |release: &&PendingRelease| {
            let mut parts = release.destinations.iter().zip(&release.written_to);
            parts.all(|(destination, &end)| {
                destination.outbound.spool.queue.acknowledged().end >= end
            })
        };
        let count = self.pending.iter().take_while(is_acknowledged).count();
        self.check_not_rewound()?;
        if let Some(last) = self.pending.drain(..count).next_back() {
            self.inbound.spool.queue.release(last.resume);
        }
        Ok(())
    }

    /// A queue that lost what we wrote gets it again, when this stage starts over.
    fn check_not_rewound(&self) -> Result<()> {
        let oldest = self.pending.front().map(|release| &release.destinations);
        for destination in oldest
            .into_iter()
            .chain([&self.routing.destinations])
            .flat_map(|all| all.iter())
        {
            destination
                .outbound
                .spool
                .queue
                .check_not_rewound(destination.rewinds)?;
        }
        Ok(())
    }
}
