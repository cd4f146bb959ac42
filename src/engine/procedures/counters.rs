//! `rs_helpcounter`: what each counter is, found by status, by module or by a word.

use crate::catalog::unknown;
use crate::counters::{Counter, MODULES, Module, status};
use crate::engine::call::{send_counted_table, send_table};
use crate::engine::statistics::find_module;
use crate::error::Result;
use crate::rcl::CounterDetail;
use crate::reply::{Cell, Column, Reply, Sink};

const USAGE: [&str; 7] = [
    "How to Use rs_helpcounter",
    "-------------------------",
    "rs_helpcounter [intrusive | sysmon | rate | duration | internal | must_sample",
    "                | no_reset | keep_old | configure] [, {type | short | long}]",
    "rs_helpcounter ModuleName [, {type | short | long}]",
    "rs_helpcounter keyword [, {type | short | long}]",
    "A keyword is an id, or is looked for in the names, and failing that in the descriptions.",
];

type Found = Vec<(&'static Module, &'static Counter)>;
type Search<'a> = &'a dyn Fn(&Module, &Counter) -> bool;

/// It needs no engine, so a shell can answer for a server that lacks the procedure.
pub fn describe_counters(
    sink: &mut dyn Sink,
    topic: Option<&str>,
    detail: Option<CounterDetail>,
) -> Result<()> {
    let Some(topic) = topic else {
        let mut names: Vec<&str> = MODULES.iter().map(|module| module.name).collect();
        names.sort_unstable();
        let rows = names.into_iter().map(|name| vec![name.into()]);
        send_table(sink, vec![Column::text("ModuleName", 30)], rows, None);
        for line in [""].into_iter().chain(USAGE) {
            sink.send(Reply::Message(line.to_owned()));
        }
        return Ok(());
    };

    let mut found = find(topic)?;
    found.sort_by_key(|(module, counter)| (counter.name, module.name));
    let detail = detail.unwrap_or(CounterDetail::Short);
    let rows = found
        .iter()
        .map(|(module, counter)| row(module, counter, detail));
    send_counted_table(sink, columns(detail), rows.collect());
    Ok(())
}

fn find(topic: &str) -> Result<Found> {
    let wanted = topic.trim().to_lowercase();
    if let Some((bit, ..)) = status::ALL.iter().find(|(_, name, _)| *name == wanted) {
        return Ok(matching(|_, counter| counter.has(*bit)));
    }
    if let Ok(named) = find_module(&wanted) {
        return Ok(matching(|module, _| module == named));
    }

    // Scripts written for the RSSD may put SQL's wildcard round a word.
    let word = wanted.trim_matches('%');
    let has_word = |text: &str| text.to_lowercase().contains(word);
    let searches: [Search<'_>; 3] = [
        &|_, counter| counter.is_named(word) || counter.id.to_string() == word,
        &|module, counter| has_word(counter.name) || has_word(&module.full_name(counter)),
        &|_, counter| has_word(counter.description),
    ];
    let mut results = searches.into_iter().map(matching);
    results.find(|found| !found.is_empty()).ok_or_else(|| {
        let modules = MODULES.iter().map(|module| module.name);
        let statuses = status::ALL.iter().map(|&(_, name, _)| name);
        let counters = matching(|_, _| true).into_iter().map(|(_, it)| it.name);
        let names = modules.chain(statuses).chain(counters).map(str::to_owned);
        unknown("Counter", topic, names.collect(), "")
    })
}

fn matching(is_match: impl Fn(&Module, &Counter) -> bool) -> Found {
    let all = MODULES
        .iter()
        .flat_map(|&module| module.counters.iter().map(move |it| (module, it)));
    all.filter(|(module, counter)| is_match(module, counter))
        .collect()
}

fn columns(detail: CounterDetail) -> Vec<Column> {
    let mut columns = vec![
        Column::text("Display Name", 30),
        Column::text("Module Name", 12),
    ];
    match detail {
        CounterDetail::Type => {
            columns.extend([
                Column::text("Counter Type", 12),
                Column::text("Counter Status", 14),
            ]);
        }
        CounterDetail::Short => columns.push(Column::text("Counter Description", 0)),
        CounterDetail::Long => {
            columns = vec![
                Column::int("counter_id"),
                Column::text("counter_name", 60),
                Column::text("module_name", 30),
                Column::text("display_name", 30),
                Column::int("counter_type"),
                Column::int("counter_status"),
                Column::text("description", 0),
            ];
        }
    }
    columns
}

fn row(module: &Module, counter: &Counter, detail: CounterDetail) -> Vec<Cell> {
    let (name, description) = (counter.name.into(), counter.description.into());
    match detail {
        CounterDetail::Type => vec![
            name,
            module.name.into(),
            format!("{:?}", counter.kind).into(),
            format!("{:08X}", counter.status).into(),
        ],
        CounterDetail::Short => vec![name, module.name.into(), description],
        CounterDetail::Long => vec![
            u64::from(counter.id).into(),
            module.full_name(counter).into(),
            module.name.into(),
            name,
            (counter.kind as u64).into(),
            u64::from(counter.status).into(),
            description,
        ],
    }
}
