//! The threads that move changes, for every connection in the catalog.
//!
//! ```text
//! primary -> REP AGENT -> inbound queue -> SQT -> DIST -> outbound queue -> DSI -> DSI EXEC -> replicate
//! ```
//!
//! Each stage lets go of a change only when the next holder has it durably, and drops what it is
//! sent twice. So any of them can be stopped, or killed, at any point and simply started again.

mod dist;
mod dsi;
pub mod feeds;
mod filter;
mod projection;
mod rep_agent;
mod site;
mod sqm;
mod sqt;
mod stage;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;

pub use dsi::stale;
pub use filter::{Filter, find_column};
pub use projection::Projection;
pub use rep_agent::{bookmark, with_remedy};
pub use site::{Inbound, Outbound, Spool};
pub use stage::{Activity, Stage, Thread, next_spid};

use crate::catalog::{Catalog, Connection, Role, Switch};
use crate::disk::Disk;
use crate::error::Result;
use crate::home::{self, Home};
use crate::log::Log;
use crate::queue::{Direction, Queue};

pub struct Pipeline {
    pub catalog: Catalog,
    pub log: Log,
    pub home: Home,
    pub disk: Arc<dyn Disk>,
    inbound: RwLock<BTreeMap<u64, Arc<Inbound>>>,
    outbound: RwLock<BTreeMap<u64, Arc<Outbound>>>,
}

/// The methods that start and stop threads are for one caller at a time.
impl Pipeline {
    pub fn new(catalog: Catalog, log: Log, home: Home, disk: Arc<dyn Disk>) -> Arc<Self> {
        Arc::new(Pipeline {
            catalog,
            log,
            home,
            disk,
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

    /// Opens the queues and starts the threads that the catalog calls for and that are not running.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        let contents = self.catalog.contents();
        for connection in contents.connections.values() {
            self.open_queues(connection)?;
        }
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
