//! Starts, shows and cancels the run that `admin stats ... save` leaves to `dSTATS`.

use super::report_time;
use crate::catalog::SERVER;
use crate::catalog::parameters::STATS_RESET_RSSD;
use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::monitor::{Intervals, SaveRun, Selection};
use crate::reply::{Cell, Column};

/// With no intervals, saves the counters as they stand.
pub fn start(
    call: &mut Call<'_>,
    selection: Selection,
    intervals: Option<Intervals>,
) -> Result<()> {
    let (engine, pipeline) = (call.engine, call.pipeline);
    let mut run = engine.monitor.save_run.lock();
    if let Some(left) = run.as_ref().and_then(SaveRun::time_left) {
        let text = format!(
            "Statistics are being saved already, for {} more second(s).",
            left.as_secs()
        );
        return Err(Error::new(Code::InUse, text).with_hint("To end that run: admin stats, cancel"));
    }
    if pipeline.catalog.is_on(&STATS_RESET_RSSD, SERVER)? {
        pipeline.catalog.clear_history()?;
    }

    let Some(intervals) = intervals else {
        pipeline.measure();
        SaveRun::save_now(pipeline, &selection)?;
        call.say("The counters are saved in rs_statrun and rs_statdetail.");
        return Ok(());
    };
    *run = Some(SaveRun::start(pipeline, selection, intervals));
    engine.statistics_daemon.bell.ring();
    call.say(format!(
        "Saving {} sample(s) over {} second(s), for as long as the engine runs. See: admin stats, status",
        intervals.count(),
        intervals.period.as_secs()
    ));
    Ok(())
}

pub fn status(call: &mut Call<'_>) {
    let row = |run: &SaveRun| {
        let state = match run.time_left() {
            Some(_) => "running",
            None if run.was_cancelled => "cancelled",
            None => "finished",
        };
        vec![
            state.into(),
            report_time(run.began).into(),
            Cell::number(run.intervals.interval.as_secs_f64()),
            Cell::number(run.intervals.period.as_secs_f64()),
            run.saved.into(),
            run.intervals.count().into(),
            run.time_left()
                .map_or(Cell::Null, |left| left.as_secs().into()),
        ]
    };
    let row = call.engine.monitor.save_run.lock().as_ref().map(row);
    let mut columns = vec![Column::text("Status", 9), Column::text("Started", 20)];
    let numbers = ["Interval", "Period", "Saved", "Samples", "Seconds Left"];
    columns.extend(numbers.map(|name| Column::number(name, 7)));
    if row.is_none() {
        call.say("No statistics have been saved by admin stats since the engine started.");
    }
    call.table(columns, row);
}

pub fn cancel(call: &mut Call<'_>) {
    let mut run = call.engine.monitor.save_run.lock();
    let Some(run) = run.as_mut().filter(|run| run.time_left().is_some()) else {
        call.say("No statistics are being saved.");
        return;
    };
    run.cancel();
    call.say(format!(
        "The run is cancelled. Its {} saved sample(s) stay.",
        run.saved
    ));
}
