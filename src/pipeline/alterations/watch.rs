//! Notes in the catalog that a stage has passed on all that came before a waypoint.
//!
//! Only that lets a replicate with an empty queue know that it has reached the waypoint. The stage
//! asks itself the question of `wait for replication`, and answers nobody else until it has noted
//! the answer, so such a wait covers the chores too.

use std::sync::Arc;

use crate::catalog::{Backlog, Contents, Role};
use crate::error::Result;
use crate::pipeline::stage::Run;

pub struct Watch {
    primary: u64,
    /// Where the stage takes changes from.
    behind: Backlog,
    /// The version of the catalog that was last searched.
    searched: Option<Arc<Contents>>,
    /// The stage's own question, and the ids of the waypoints that it is about.
    asked: Option<(u64, Vec<u64>)>,
}

impl Watch {
    /// Must come before the stage first looks for work.
    pub fn new(run: &Run<'_>, primary: u64, behind: Backlog) -> Self {
        let mut watch = Watch {
            primary,
            behind,
            searched: None,
            asked: None,
        };
        // A new question at each start would cut short the back-off of a stage in trouble.
        watch.search(run, || match run.question() {
            question if run.is_open(question) => question,
            _ => run.stage.ask(),
        });
        watch
    }

    /// Puts a question to the stage if a waypoint is waiting for it. Returns the one that is open.
    pub fn ask(&mut self, run: &Run<'_>) -> Option<u64> {
        self.search(run, || run.stage.ask());
        self.asked.as_ref().map(|(question, _)| *question)
    }

    fn search(&mut self, run: &Run<'_>, question: impl FnOnce() -> u64) {
        let catalog = &run.pipeline.catalog;
        let is_searched = |contents: &Arc<Contents>| catalog.is_current(contents);
        if self.asked.is_none() && !self.searched.as_ref().is_some_and(is_searched) {
            let contents = self.searched.insert(catalog.contents());
            let waypoints = contents.waypoints_from(self.primary);
            let waiting = waypoints.filter(|it| it.backlog == self.behind);
            let ids = Vec::from_iter(waiting.map(|it| it.id));
            self.asked = (!ids.is_empty()).then(|| (question(), ids));
        }
    }

    /// Stands in for `Run::answer`. `make_durable` must keep what was passed on through a crash.
    pub fn answer(
        &mut self,
        run: &Run<'_>,
        question: u64,
        make_durable: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if let Some((_, ids)) = self.asked.take_if(|(own, _)| *own <= question) {
            make_durable()?;
            self.move_on(run, &ids)?;
        }
        if self.ask(run).is_none() {
            run.answer(question);
        }
        Ok(())
    }

    fn move_on(&self, run: &Run<'_>, ids: &[u64]) -> Result<()> {
        let next = match self.behind {
            Backlog::AtSource => Backlog::Inbound,
            Backlog::Inbound | Backlog::Outbound => Backlog::Outbound,
        };
        run.pipeline.catalog.change(|draft| {
            for &id in ids {
                draft.edit_waypoint(id, |waypoint| waypoint.backlog = next);
            }
            draft.drop_spent_waypoints();
            Ok(())
        })?;
        // An idle distributor does not look at the catalog.
        if next == Backlog::Inbound
            && let Some(distributor) = run.pipeline.stage(self.primary, Role::Distributor)
        {
            distributor.ask();
        }
        Ok(())
    }
}
