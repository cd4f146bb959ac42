//! The threads that move changes, for every connection in the catalog.
//!
//! ```text
//! primary -> REP AGENT -> inbound queue -> SQT -> DIST -> outbound queue -> DSI -> DSI EXEC -> replicate
//! ```
//!
//! Each stage lets go of a change only when the next holder has it durably, and drops what it is
//! sent twice. So any of them can be stopped, or killed, at any point and simply started again.

mod breaks;
mod dist;
mod dsi;
pub mod feeds;
mod filter;
mod handover;
mod intake;
pub mod labels;
mod lists;
mod projection;
mod rep_agent;
mod routing;
mod site;
mod sqm;
mod sqt;
mod stage;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::RwLock;

pub use breaks::Delays;
pub use dsi::{due_at, stale, time_left};
pub use filter::{Filter, find_column};
pub use projection::Projection;
pub use rep_agent::{bookmark, with_remedy};
pub use site::{Inbound, Outbound, Spool};
pub use stage::{Activity, Stage, Thread, next_spid};

use crate::catalog::parameters::{
    LOG_MAX_SIZE, MEMORY_LIMIT, Parameter, SQT_MAX_CACHE_SIZE, STATS_INTRUSIVE_COUNTER,
    STATS_SAMPLING,
};
use crate::catalog::secrets::SecretStore;
use crate::catalog::{Catalog, Connection, Role, SERVER, Switch};
use crate::counters::{CmCounters, Label, Registry};
use crate::disk::Disk;
use crate::error::Result;
use crate::home::{self, Home};
use crate::log::Log;
use crate::memory::Budget;
use crate::queue::{Direction, Queue};

pub struct Pipeline {
    pub catalog: Catalog,
    pub secrets: SecretStore,
    pub log: Log,
    pub home: Home,
    pub disk: Arc<dyn Disk>,
    pub counters: Arc<Registry>,
    pub connection_counters: Arc<CmCounters>,
    /// Whether each statement that goes to a replicate is logged.
    pub traces_sql: AtomicBool,
    memory: Arc<Budget>,
    inbound: RwLock<BTreeMap<u64, Arc<Inbound>>>,
    outbound: RwLock<BTreeMap<u64, Arc<Outbound>>>,
}

/// The methods that start and stop threads are for one caller at a time.
impl Pipeline {
    pub fn new(
        catalog: Catalog,
        secrets: SecretStore,
        log: Log,
        home: Home,
        disk: Arc<dyn Disk>,
        counters: Arc<Registry>,
    ) -> Arc<Self> {
        Arc::new(Pipeline {
            catalog,
            secrets,
            log,
            home,
            disk,
            connection_counters: counters.meters(Label::server()),
            counters,
            traces_sql: AtomicBool::new(false),
            memory: Budget::unlimited(),
            inbound: RwLock::default(),
            outbound: RwLock::default(),
        })
    }

    pub fn inbound(&self, connection: u64) -> Option<Arc<Inbound>> {
        self.inbound.read().get(&connection).cloned()
    }

    pub fn outbound(&self, connection: u64) -> Option<Arc<Outbound>> {
        self.outbound.read().get(&connection).cloned()
    }

    pub fn stage(&self, connection: u64, role: Role) -> Option<Arc<Stage>> {
        match role {
            Role::Agent => self
                .inbound(connection)
                .map(|inbound| Arc::clone(&inbound.agent)),
            Role::Distributor => self
                .inbound(connection)
                .map(|inbound| Arc::clone(&inbound.sorter)),
            Role::Dsi => self
                .outbound(connection)
                .map(|outbound| Arc::clone(&outbound.scheduler)),
        }
    }

    /// Brings the counters that nobody writes to as they work up to date.
    pub fn measure(&self) {
        for inbound in self.inbound.read().values() {
            inbound.spool.queue.measure_backlog();
        }
        for outbound in self.outbound.read().values() {
            outbound.spool.queue.measure_backlog();
        }
    }

    /// Opens the queues and starts the threads that the catalog calls for and that are not running.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.apply_server_parameters()?;
        let contents = self.catalog.contents();
        for connection in contents.connections.values() {
            self.open_queues(connection)?;
        }
        self.counters.forget_unused();
        for connection in contents.connections.values() {
            for role in Role::ALL {
                if *connection.switch(role) == Switch::Running {
                    self.start_stage(connection, role)?;
                }
            }
        }
        Ok(())
    }

    /// Stops one thread, with the one that works for it, until the next `start`.
    pub fn pause(&self, connection: u64, role: Role) {
        if let Some(stage) = self.stage(connection, role) {
            stage.stop();
        }
    }

    /// Stops everything, upstream first, so that each queue is left with its marks up to date.
    pub fn stop(&self) {
        let connections: Vec<u64> = self.outbound.read().keys().copied().collect();
        for role in Role::ALL {
            let stages = connections
                .iter()
                .filter_map(|&connection| self.stage(connection, role));
            stages.for_each(|stage| stage.request_stop());
            connections
                .iter()
                .for_each(|&connection| self.pause(connection, role));
        }
        for connection in connections {
            self.close_queue(connection, Direction::Inbound);
            self.close_queue(connection, Direction::Outbound);
        }
    }

    /// Makes a queue empty, whether or not there was one. The next `start` opens it.
    pub fn create_queue(&self, connection: u64, direction: Direction) -> Result<()> {
        self.close_queue(connection, direction);
        Queue::create(
            self.queue_directory(connection, direction),
            Arc::clone(&self.disk),
        )
    }

    pub fn remove_queue(&self, connection: u64, direction: Direction) -> Result<()> {
        self.close_queue(connection, direction);
        home::remove_directory(&self.queue_directory(connection, direction))
    }

    /// For the parameters that no thread reads as it goes.
    fn apply_server_parameters(&self) -> Result<()> {
        const MEGABYTE: usize = 1024 * 1024;

        let catalog = &self.catalog;
        self.log
            .set_bytes_max(catalog.number(&LOG_MAX_SIZE, SERVER)?);
        let megabytes = catalog.number(&MEMORY_LIMIT, SERVER)? as usize;
        self.memory
            .set_bytes_max(megabytes.saturating_mul(MEGABYTE) / 2);
        self.counters.set_sampling(
            catalog.is_on(&STATS_SAMPLING, SERVER)?,
            catalog.is_on(&STATS_INTRUSIVE_COUNTER, SERVER)?,
        );
        Ok(())
    }

    /// Stops every thread that could be using the queue.
    fn close_queue(&self, connection: u64, direction: Direction) {
        match direction {
            Direction::Inbound => {
                self.pause(connection, Role::Agent);
                self.pause(connection, Role::Distributor);
                let closed = self.inbound.write().remove(&connection);
                closed.inspect(|inbound| inbound.spool.manager.stop());
            }
            Direction::Outbound if self.outbound(connection).is_some() => {
                let primaries: Vec<u64> = self.inbound.read().keys().copied().collect();
                primaries
                    .into_iter()
                    .for_each(|primary| self.pause(primary, Role::Distributor));
                self.pause(connection, Role::Dsi);
                let closed = self.outbound.write().remove(&connection);
                closed.inspect(|outbound| outbound.spool.manager.stop());
            }
            Direction::Outbound => {}
        }
    }

    fn queue_directory(&self, connection: u64, direction: Direction) -> PathBuf {
        self.home
            .queues()
            .join(format!("{connection}.{}", direction as u8))
    }

    fn open_queues(self: &Arc<Self>, connection: &Connection) -> Result<()> {
        if self.outbound(connection.id).is_none() {
            let outbound = Outbound::open(self, connection)?;
            self.outbound
                .write()
                .insert(connection.id, Arc::new(outbound));
        }
        if connection.log_transfer && self.inbound(connection.id).is_none() {
            let inbound = Inbound::open(self, connection)?;
            self.inbound
                .write()
                .insert(connection.id, Arc::new(inbound));
        }
        Ok(())
    }

    fn start_stage(self: &Arc<Self>, connection: &Connection, role: Role) -> Result<()> {
        let id = connection.id;
        match (role, self.inbound(id), self.outbound(id)) {
            (Role::Agent, Some(inbound), _) => {
                Arc::clone(&inbound.agent).start(self, Some((id, role)), move |run| {
                    rep_agent::run(run, id, &inbound)
                })
            }
            (Role::Distributor, Some(inbound), _) => {
                Arc::clone(&inbound.sorter).start(self, Some((id, role)), move |run| {
                    dist::run(run, id, &inbound)
                })
            }
            (Role::Dsi, _, Some(outbound)) => {
                Arc::clone(&outbound.scheduler).start(self, Some((id, role)), move |run| {
                    dsi::run(run, id, &outbound)
                })
            }
            _ => Ok(()),
        }
    }
}

/// The size of a sorter's cache: that of its own parameter, unless that is zero.
pub fn sorter_cache_bytes(catalog: &Catalog, own: &Parameter, connection: u64) -> Result<usize> {
    let bytes = match catalog.number(own, connection)? {
        0 => catalog.number(&SQT_MAX_CACHE_SIZE, connection)?,
        bytes => bytes,
    };
    Ok(bytes as usize)
}
