//! `create`, `alter` and `drop schedule`.
//!
//! `timetable` reads the cron fields, and `scheduler` is the daemon that acts on them. A run is a
//! `script`, which becomes a `process`, or a `batch` of RCL. Either prints to a `transcript`.

mod batch;
mod listing;
mod process;
mod scheduler;
mod script;
#[cfg(test)]
mod tests;
mod timetable;
mod transcript;

pub use listing::show;
pub use scheduler::{Scheduler, Tenure};

use super::Call;
use crate::catalog::SERVER;
use crate::catalog::parameters::SCHEDULE_ENABLE;
use crate::error::Result;
use crate::rcl::{CreateSchedule, TaskKind};
use script::Script;
use timetable::Timetable;

const HELD_BACK: &str = "No schedule runs while schedule_enable is off. To let them, run: \
    configure replication server set schedule_enable to 'on'";

pub fn create(call: &mut Call<'_>, new: &CreateSchedule) -> Result<()> {
    let (scheduler, catalog) = (&call.engine.scheduler, &call.pipeline.catalog);
    let now = scheduler.clock.now();
    Timetable::parse(&new.times)?.check_falls_due(&now)?;
    let obstacle = match new.task.kind {
        TaskKind::Exec => Script::find(&call.pipeline.home, &new.task.text)?.obstacle(),
        TaskKind::Rcl => {
            batch::check(&new.task.text)?;
            None
        }
    };

    scheduler.change(|| catalog.create_schedule(new, now.timestamp()))?;
    call.say(format!("Schedule '{}' is created.", new.name));
    if let Some(obstacle) = obstacle {
        call.say(format!("Warning: {obstacle}"));
    }
    warn_if_held_back(call, new.is_on)
}

pub fn alter(call: &mut Call<'_>, name: &str, is_on: bool) -> Result<()> {
    let (scheduler, catalog) = (&call.engine.scheduler, &call.pipeline.catalog);
    let schedule = catalog.schedule(name)?;
    let now = scheduler.clock.now().timestamp();

    scheduler.change(|| catalog.switch_schedule(schedule.id, is_on, now))?;
    call.say(format!("Schedule '{}' is altered.", schedule.name));
    warn_if_held_back(call, is_on)
}

pub fn drop(call: &mut Call<'_>, name: &str) -> Result<()> {
    let (scheduler, catalog) = (&call.engine.scheduler, &call.pipeline.catalog);
    let schedule = catalog.schedule(name)?;

    scheduler.change(|| catalog.drop_schedule(schedule.id))?;
    call.say(format!("Schedule '{}' is dropped.", schedule.name));
    if scheduler.is_running(schedule.id) {
        call.say("The run that it has begun goes on to its end.");
    }
    Ok(())
}

fn warn_if_held_back(call: &mut Call<'_>, is_on: bool) -> Result<()> {
    if is_on && !call.pipeline.catalog.is_on(&SCHEDULE_ENABLE, SERVER)? {
        call.say(format!("Warning: {HELD_BACK}"));
    }
    Ok(())
}
