//! The layouts of `admin stats`: a row for each meter, with times in milliseconds.

use super::{report_time, since_reset};
use crate::catalog::FIRST_ROUTE_ID;
use crate::catalog::SERVER;
use crate::catalog::parameters::STATS_SHOW_ZERO_COUNTERS;
use crate::counters::{Class, Counter, Kind, Report, Sample, Tally, find_counter, rounded, status};
use crate::engine::Call;
use crate::error::Result;
use crate::monitor::Selection;
use crate::rcl::RateUnit;
use crate::reply::{Cell, Column};

const INSTANCE_WIDTH: usize = 40;
const NAME_WIDTH: usize = 31;
const RULE_WIDTH: usize = 79;
const NANOS_PER_MILLISECOND: f64 = 1e6;

const BACKLOG_COUNTERS: [u32; 2] = [62013, 62014];

pub fn report(call: &mut Call<'_>, selection: &Selection, report: &Report) -> Result<()> {
    let shows_zero = selection.counter_name.is_some()
        || call
            .pipeline
            .catalog
            .is_on(&STATS_SHOW_ZERO_COUNTERS, SERVER)?;
    say_time(call, report);
    for module in &selection.modules {
        let counters = one_for_each_meter(selection.counters(module));
        for sample in selection.samples(report, module) {
            let label = &sample.label;
            let columns = vec![
                Column::text("Instance", INSTANCE_WIDTH),
                Column::int("Instance ID"),
                Column::int("ModType/InstVal"),
            ];
            let row = vec![
                instance(sample),
                label.id.into(),
                Cell::Integer(label.value),
            ];
            call.fitted_table(columns, vec![row]);

            for class in [Class::Events, Class::Gauge, Class::Amount] {
                let is_shown = |counter: &&&Counter| {
                    let tally = sample.tally(counter);
                    counter.meter.is_some_and(|(_, its)| its == class)
                        && (shows_zero || tally.observations > 0 || tally.last > 0)
                };
                let shown = counters.iter().filter(is_shown);
                let rows: Vec<_> = shown
                    .map(|counter| row_of(sample, counter, class))
                    .collect();
                if !rows.is_empty() {
                    call.fitted_table(columns_of(class), rows);
                }
            }
            call.print("=".repeat(RULE_WIDTH));
        }
    }
    if let Some(name) = selection.counter_name {
        let counters = selection
            .modules
            .iter()
            .flat_map(|it| selection.counters(it));
        for counter in counters.filter(|counter| counter.meter.is_none()) {
            call.print(format!("{name}: {}", counter.description));
        }
    }
    Ok(())
}

pub fn backlog(call: &mut Call<'_>) {
    let report = since_reset(call);
    say_time(call, &report);
    for id in BACKLOG_COUNTERS {
        across_instances(call, &report, id, Class::Gauge);
    }
}

pub fn rates(call: &mut Call<'_>, unit: RateUnit) {
    let counters: &[u32] = match unit {
        RateUnit::Transactions => &[24012, 30002, 5007],
        RateUnit::Commands => &[58000, 6000, 62000, 30000, 5030, 4004],
        RateUnit::Bytes => &[58011, 6004, 57504, 4000],
    };
    let report = since_reset(call);
    for &id in counters {
        say_time(call, &report);
        across_instances(call, &report, id, Class::Events);
    }
}

/// One counter, with a row for each instance.
fn across_instances(call: &mut Call<'_>, report: &Report, id: u32, class: Class) {
    let Some((module, counter)) = find_counter(id) else {
        return;
    };
    let mut columns = columns_of(class);
    columns.insert(0, Column::text("Instance", INSTANCE_WIDTH));

    let samples = report.samples.iter().filter(|it| it.module == module);
    let rows: Vec<Vec<Cell>> = samples
        .map(|sample| [vec![instance(sample)], row_of(sample, counter, class)].concat())
        .collect();
    call.counted_table(columns, rows);
    call.print("=".repeat(RULE_WIDTH));
}

/// A row has a meter's total, last value, maximum, average and rate, under the plainest name.
fn one_for_each_meter(mut counters: Vec<&'static Counter>) -> Vec<&'static Counter> {
    counters.sort_by_key(|counter| {
        let rank = [Kind::Total, Kind::Average].map(|kind| counter.kind != kind);
        (counter.meter, counter.has(status::RATE), rank)
    });
    counters.dedup_by_key(|counter| counter.meter);
    counters.sort_by_key(|counter| counter.id);
    counters
}

fn columns_of(class: Class) -> Vec<Column> {
    let (name, numbers): (&str, &[&str]) = match class {
        Class::Events => ("Observer", &["Obs", "Rate x/sec"]),
        Class::Gauge => ("Monitor", &["Obs", "Last", "Max", "Avg ttl/obs"]),
        Class::Amount => (
            "Counter",
            &["Obs", "Total", "Last", "Max", "Avg ttl/obs", "Rate x/sec"],
        ),
    };
    let numbers = numbers.iter().map(|name| Column::int(name));
    std::iter::once(Column::text(name, NAME_WIDTH))
        .chain(numbers)
        .collect()
}

fn row_of(sample: &Sample, counter: &Counter, class: Class) -> Vec<Cell> {
    let tally: Tally = sample.tally(counter);
    let unit = if counter.has(status::DURATION) {
        NANOS_PER_MILLISECOND
    } else {
        1.0
    };
    let amount = |value: f64| Cell::number(rounded(value / unit));

    let mark = if counter.has(status::SYSMON) { "*" } else { "" };
    let mut row = vec![format!("{mark}{}", counter.name).into()];
    let (total, rate) = (amount(tally.total as f64), amount(tally.rate()));
    let levels = [tally.last as f64, tally.maximum as f64, tally.average()].map(amount);
    match class {
        Class::Events => row.extend([total, rate]),
        Class::Gauge => {
            row.push(tally.observations.into());
            row.extend(levels);
        }
        Class::Amount => {
            row.extend([tally.observations.into(), total]);
            row.extend(levels);
            row.push(rate);
        }
    }
    row
}

fn instance(sample: &Sample) -> Cell {
    let (info, module) = (&sample.label.info, sample.module.name);
    let text = match module {
        "REPAGENT" => format!("REP AGENT, {info}"),
        "DSIEXEC" => format!("DSI EXEC, {info}"),
        "SQMR" if sample.label.id >= FIRST_ROUTE_ID => format!("SQMR, {info}, 0, RSI"),
        "SQMR" if sample.label.value == 0 => format!("SQMR, {info}, 0, DSI"),
        "SQMR" => format!("SQMR, {info}, 0, SQT"),
        "CM" => "dCM".to_owned(),
        _ if info.is_empty() => module.to_owned(),
        _ => format!("{module}, {info}"),
    };
    text.into()
}

fn say_time(call: &mut Call<'_>, report: &Report) {
    call.print(format!("Report Time: {}", report_time(report.ended)));
}
