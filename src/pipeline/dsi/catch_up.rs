//! Finds how far the stream must be applied before a copy is level with its primary's other tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::executor::Executor;
use crate::catalog::{Contents, Feed, Role, Switch};
use crate::change::Position;
use crate::error::Result;
use crate::pipeline::Outbound;
use crate::pipeline::stage::{Activity, Run};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The replicate's lock is held meanwhile, and may be the very thing that the stage waits for.
const STALL_MAX: Duration = Duration::from_secs(5);

/// For each primary that has other tables at the replicate, its last transaction in the queue,
/// once everything up to the snapshots just taken has arrived there.
pub fn targets(
    executor: &Executor<'_>,
    contents: &Contents,
    copied: &[Arc<Feed>],
) -> Result<BTreeMap<u64, Position>> {
    let primaries: BTreeSet<u64> = copied
        .iter()
        .map(|feed| contents.primary_of(feed.definition).id)
        .collect();
    let copied: BTreeSet<u64> = copied.iter().map(|feed| feed.id).collect();

    let mut targets = BTreeMap::new();
    for primary in primaries {
        let is_another = |feed: &Arc<Feed>| {
            feed.replicate == executor.id && !feed.is_dormant() && !copied.contains(&feed.id)
        };
        if !contents.feeds_from(primary).any(is_another) {
            continue;
        }
        for role in [Role::Agent, Role::Distributor] {
            wait_for(
                executor.run,
                executor.outbound,
                (primary, role),
                &mut || Ok(true),
            )?;
        }
        let origin = contents.connections[&primary].identity;
        let last = executor
            .outbound
            .spool
            .queue
            .published()
            .commits
            .get(&origin)
            .copied();
        targets.extend(last.map(|mark| (origin, mark.position)));
    }
    Ok(targets)
}

/// Waits until a stage has passed on all that it has. A stage that is stopped is not waited for.
pub fn wait_for(
    run: &Run<'_>,
    outbound: &Outbound,
    (primary, role): (u64, Role),
    can_wait: &mut dyn FnMut() -> Result<bool>,
) -> Result<()> {
    let pipeline = run.pipeline;
    let Some(stage) = pipeline.stage(primary, role) else {
        return Ok(());
    };
    let should_run = || {
        let contents = pipeline.catalog.contents();
        contents
            .connections
            .get(&primary)
            .is_some_and(|connection| *connection.switch(role) == Switch::Running)
    };

    let question = stage.ask();
    let mut last_moving = Instant::now();
    while !stage.has_answered(question)
        && should_run()
        && last_moving.elapsed() < STALL_MAX
        && can_wait()?
    {
        run.stop.check()?;
        // A stage that has no room looks active, and waits for the room that this DSI would free.
        let inbound = pipeline.inbound(primary);
        let waits_for_room = outbound.spool.queue.status().full
            || inbound.is_some_and(|it| it.spool.queue.status().full);
        if !waits_for_room && matches!(stage.thread.activity(), Activity::Active | Activity::Idle) {
            last_moving = Instant::now();
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
