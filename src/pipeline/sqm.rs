//! SQM: syncs one queue and reclaims its segments.
//!
//! An inbound queue is synced at once, because apply waits for that. Everything else only lets an
//! earlier stage free space, so it is done a few times a second and costs no latency.

use std::time::{Duration, Instant};

use super::stage::Run;
use crate::catalog::parameters::SQM_WRITE_FLUSH;
use crate::error::Result;
use crate::queue::{Direction, Queue};

const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);
const IDLE_WAIT: Duration = Duration::from_secs(60);

pub fn run(run: &Run<'_>, id: u64, queue: &Queue, direction: Direction) -> Result<()> {
    let tune = || -> Result<()> {
        queue.set_forces_writes(run.pipeline.catalog.is_on(&SQM_WRITE_FLUSH, id)?);
        Ok(())
    };
    tune()?;
    queue.checkpoint()?;
    run.note_success();

    let mut last_checkpoint = Instant::now();
    let mut last_warning: Option<Instant> = None;
    while !run.stop.is_requested() {
        tune()?;
        if direction == Direction::Inbound || queue.owes_a_sync() {
            queue.sync()?;
        }
        if queue.needs_checkpoint() && last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
            queue.checkpoint()?;
            last_checkpoint = Instant::now();
        }

        let has_warned = last_warning.is_some_and(|at| at.elapsed() < WARNING_INTERVAL);
        if queue.status().full && !has_warned {
            run.pipeline
                .log
                .warning("The disk of the stable queues is full. Capture waits for room.");
            last_warning = Some(Instant::now());
        }

        let until_checkpoint = CHECKPOINT_INTERVAL.saturating_sub(last_checkpoint.elapsed());
        run.sleep(if queue.needs_checkpoint() {
            until_checkpoint
        } else {
            IDLE_WAIT
        });
    }
    queue.checkpoint()
}
