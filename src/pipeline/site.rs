//! What a connection has while the engine runs: its queues, its threads and their counters.

use std::sync::Arc;

use parking_lot::Mutex;

use super::stage::{Stage, Thread};
use super::{Pipeline, sqm};
use crate::catalog::Connection;
use crate::change::Commit;
use crate::counters::{DistCounters, DsiCounters, DsiExecCounters, RepAgentCounters, SqtCounters};
use crate::error::Result;
use crate::queue::{Bells, Cursor, Direction, Queue};
use crate::reply::Progress;

/// A queue, and the SQM thread that syncs and reclaims it.
#[derive(Clone)]
pub struct Spool {
    pub queue: Arc<Queue>,
    pub manager: Arc<Stage>,
}

/// The side of a connection on which it is a primary.
pub struct Inbound {
    pub spool: Spool,
    pub agent: Arc<Stage>,
    /// The SQT thread. The DIST thread runs, stops and fails with it.
    pub sorter: Arc<Stage>,
    pub distributor: Thread,
    pub agent_counters: RepAgentCounters,
    pub sorter_counters: SqtCounters,
    pub distributor_counters: DistCounters,
    /// Where the oldest open transaction begins, and its commands so far.
    pub oldest_open: Mutex<Option<(Cursor, u64)>>,
}

/// The side of a connection on which it is a replicate.
pub struct Outbound {
    pub spool: Spool,
    /// The DSI thread. The DSI EXEC thread runs, stops and fails with it.
    pub scheduler: Arc<Stage>,
    pub executor: Thread,
    pub scheduler_counters: DsiCounters,
    pub executor_counters: DsiExecCounters,
    pub last_applied: Mutex<Option<Commit>>,
    pub copy_progress: Mutex<Option<Progress>>,
}

impl Spool {
    fn open(
        pipeline: &Arc<Pipeline>,
        connection: &Connection,
        direction: Direction,
        reader: &Stage,
    ) -> Result<Self> {
        let manager = Stage::new(format!(
            "SQM({}:{} {})",
            connection.id, direction as u8, connection.name
        ));
        let bells = Bells {
            reader: Arc::clone(&reader.bell),
            syncer: Arc::clone(&manager.bell),
        };
        let directory = pipeline.queue_directory(connection.id, direction);
        let queue = Queue::open(directory, direction, Arc::clone(&pipeline.disk), bells);

        let managed = Arc::clone(&queue);
        Arc::clone(&manager).start(pipeline, None, move |run| {
            sqm::run(run, &managed, direction)
        })?;
        Ok(Spool { queue, manager })
    }
}

impl Inbound {
    pub(super) fn open(pipeline: &Arc<Pipeline>, connection: &Connection) -> Result<Self> {
        let sorter = Stage::new(format!("DIST({} {})", connection.id, connection.name));
        let agent = Stage::new(format!("REP AGENT({})", connection.name));
        pipeline.catalog.listen(&agent.bell);
        Ok(Inbound {
            spool: Spool::open(pipeline, connection, Direction::Inbound, &sorter)?,
            agent,
            sorter,
            distributor: Thread::default(),
            agent_counters: RepAgentCounters::default(),
            sorter_counters: SqtCounters::default(),
            distributor_counters: DistCounters::default(),
            oldest_open: Mutex::default(),
        })
    }
}

impl Outbound {
    pub(super) fn open(pipeline: &Arc<Pipeline>, connection: &Connection) -> Result<Self> {
        let scheduler = Stage::new(format!("DSI({} {})", connection.id, connection.name));
        pipeline.catalog.listen(&scheduler.bell);
        Ok(Outbound {
            spool: Spool::open(pipeline, connection, Direction::Outbound, &scheduler)?,
            scheduler,
            executor: Thread::default(),
            scheduler_counters: DsiCounters::default(),
            executor_counters: DsiExecCounters::default(),
            last_applied: Mutex::default(),
            copy_progress: Mutex::default(),
        })
    }
}
