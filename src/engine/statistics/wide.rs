//! The layout of `admin statistics`: a table for each module, with a row for each instance.

use crate::counters::{Counter, Module, Report, Sample, status};
use crate::engine::Call;
use crate::monitor::Selection;
use crate::reply::{Cell, Column};

pub fn tables(call: &mut Call<'_>, selection: &Selection, report: &Report) {
    for module in &selection.modules {
        table(call, selection, report, module);
    }
}

pub fn table(call: &mut Call<'_>, selection: &Selection, report: &Report, module: &'static Module) {
    let counters = selection.counters(module);
    let mut columns = vec![
        Column::text("Info", 40),
        Column::int("Instance_ID"),
        Column::int("Instance_Val"),
    ];
    columns.extend(counters.iter().map(|counter| Column::int(counter.name)));

    let row = |sample: &Sample| {
        let label = &sample.label;
        let mut row = vec![
            label.info.as_str().into(),
            label.id.into(),
            Cell::Integer(label.value),
        ];
        row.extend(counters.iter().map(|counter| value(sample, counter)));
        row
    };
    let rows = selection.samples(report, module).into_iter().map(row);
    call.print(format!("{} Statistics", module.name));
    call.fitted_table(columns, rows.collect());
}

fn value(sample: &Sample, counter: &Counter) -> Cell {
    let value = sample.tally(counter).value(counter);
    if counter.meter.is_none() {
        Cell::Null
    } else if counter.has(status::DURATION) {
        Cell::Real(value)
    } else {
        Cell::number(value)
    }
}
