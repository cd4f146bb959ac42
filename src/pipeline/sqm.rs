//! SQM: syncs one queue and reclaims its segments.
//!
//! An inbound queue is synced at once, because apply waits for that. Everything else only lets an
//! earlier stage free space, so it is done a few times a second and costs no latency.

use std::time::{Duration, Instant};

use super::stage::Run;
use crate::error::Result;
use crate::queue::{Direction, Queue};

const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);
const IDLE_WAIT: Duration = Duration::from_secs(60);

pub fn run(run: &Run<'_>, queue: &Queue, direction: Direction) -> Result<()> {
    queue.checkpoint()?;
    run.note_success();

    let mut last_checkpoint = Instant::now();
    let mut was_full = false;
    while !run.stop.is_requested() {
        if direction == Direction::Inbound {
            queue.sync()?;
        }
        if queue.needs_checkpoint() && last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
            queue.checkpoint()?;
            last_checkpoint = Instant::now();
        }

        let is_full = queue.status().full;
        if is_full && !was_full {
            run.pipeline
                .log
                .warning("The disk of the stable queues is full. Capture waits for room.");
        }
        was_full = is_full;

        let until_checkpoint = CHECKPOINT_INTERVAL.saturating_sub(last_checkpoint.elapsed());
        run.sleep(if queue.needs_checkpoint() {
            until_checkpoint
        } else {
            IDLE_WAIT
        });
    }
    queue.checkpoint()
}
