//! Reports chosen counters: as they stand, or after sampling them for a period.

use std::time::{Duration, Instant};

use super::{request, saving, since_reset, sysmon, tall, wide};
use crate::counters::{Report, status};
use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::monitor::{Intervals, Selection};
use crate::rcl::{CounterRequest, Layout, Subject};
use crate::reply::{Progress, Reply};

const SYSMON_PERIOD: Duration = Duration::from_secs(1);
const PERIOD_MAX: Duration = Duration::from_secs(366 * 24 * 60 * 60);
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub fn run(call: &mut Call<'_>, request: &CounterRequest) -> Result<()> {
    let contents = call.contents();
    let is_sysmon = request.subject == Subject::Sysmon;
    let (mut instance, mut period) = (request.number, request.period);
    if is_sysmon && request.saves.is_none() && period.is_none() {
        let is_instance = |id: &u64| contents.connections.contains_key(id);
        if request.layout == Layout::Wide || !instance.as_ref().is_some_and(is_instance) {
            period = instance.take().map(Duration::from_secs);
        }
        if request.layout == Layout::Wide {
            period.get_or_insert(SYSMON_PERIOD);
        }
    }

    if period.is_some_and(|period| period > PERIOD_MAX) {
        let text = "A sampling period can be a year at most.";
        return Err(Error::new(Code::BadValue, text).with_hint("The period is in seconds."));
    }

    let mut selection = request::select(&contents, request, instance)?;
    if is_sysmon {
        selection = selection.within(&call.engine.monitor.switches.lock());
    }
    let intervals = period
        .filter(|period| !period.is_zero())
        .map(|period| Intervals {
            interval: request
                .interval
                .filter(|it| !it.is_zero())
                .unwrap_or(period),
            period,
        });

    match intervals {
        _ if request.saves == Some(true) => saving::start(call, selection, intervals),
        Some(intervals) => sample(call, request, &selection, intervals),
        None => show(call, request, &selection, &since_reset(call)),
    }
}

/// The counters with the `keep_old` status, as the last reset found them.
pub fn previous(call: &mut Call<'_>, names: &[String]) -> Result<()> {
    let mut selection = Selection::everything();
    selection.status = status::KEEP_OLD;
    if let Some(module) = names.first() {
        selection.modules = vec![request::find_module(module)?];
    }
    if let Some(counter) = names.get(1) {
        request::choose_counter(&mut selection, counter)?;
    }
    let mut modules = selection.modules.clone();
    modules.retain(|module| !selection.counters(module).is_empty());
    if modules.is_empty() {
        let text = format!("No earlier value of '{}' is kept.", names.join(", "));
        return Err(Error::new(Code::BadValue, text)
            .with_hint("For the counters that keep one, run: rs_helpcounter keep_old"));
    }
    selection.modules = modules;

    match call.pipeline.counters.before_reset() {
        Some(report) => call.report(|call| wide::tables(call, &selection, &report)),
        None => call.say("The counters have not been reset since the engine started."),
    }
    Ok(())
}

fn sample(
    call: &mut Call<'_>,
    request: &CounterRequest,
    selection: &Selection,
    intervals: Intervals,
) -> Result<()> {
    let pipeline = call.pipeline;
    // Only the older form of sysmon obeys stats_sampling. The others switch it on for their time.
    let period = if request.layout == Layout::Wide && request.saves.is_none() {
        pipeline.counters.begin_period()
    } else {
        pipeline.counters.begin_sampled_period()
    };
    let began = Instant::now();
    for number in 1..=intervals.count() {
        wait(call, began, intervals.end_of(number), intervals.period)?;
        pipeline.measure();
        period.hand_over(|report| show(call, request, selection, report))?;
    }
    Ok(())
}

fn wait(call: &mut Call<'_>, began: Instant, until: Duration, period: Duration) -> Result<()> {
    let mut shown = None;
    while let Some(left) = until.checked_sub(began.elapsed()) {
        call.cancel.check()?;
        let seconds = began.elapsed().as_secs();
        if shown.replace(seconds) != Some(seconds) {
            call.sink.send(Reply::Progress(Progress {
                label: "Sampling, in seconds".to_owned(),
                done: seconds,
                total: period.as_secs(),
            }));
        }
        std::thread::sleep(left.min(CANCEL_CHECK_INTERVAL));
    }
    Ok(())
}

fn show(
    call: &mut Call<'_>,
    request: &CounterRequest,
    selection: &Selection,
    report: &Report,
) -> Result<()> {
    call.report(|call| {
        match (request.layout, &request.subject) {
            (Layout::Wide, Subject::Sysmon) => sysmon::report(call, selection, report)?,
            (Layout::Wide, _) => wide::tables(call, selection, report),
            (Layout::Tall, _) => tall::report(call, selection, report)?,
        }
        sysmon::say_what_is_missing(call, selection, report);
        Ok(())
    })
}
