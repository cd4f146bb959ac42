//! `admin statistics`: a module's counters since the engine started, one row for each instance.

use super::threads::{self, Site};
use crate::catalog::unknown;
use crate::counters::{Instance, MODULES, Module};
use crate::engine::Call;
use crate::error::Result;
use crate::reply::{Cell, Column, Reply};

struct Sample {
    module: &'static str,
    /// Info, Instance_ID and Instance_Val.
    labels: [Cell; 3],
    values: Vec<u64>,
}

pub fn show(call: &mut Call<'_>, module: Option<&str>, counter: Option<&str>) -> Result<()> {
    let modules: Vec<&Module> = MODULES
        .iter()
        .filter(|known| module.is_none_or(|name| known.name.eq_ignore_ascii_case(name)))
        .collect();
    if modules.is_empty() {
        let names = MODULES.iter().map(|known| known.name.to_owned());
        return Err(unknown(
            "Module",
            module.unwrap_or_default(),
            names.collect(),
            "",
        ));
    }

    let samples: Vec<Sample> = threads::sites(call).iter().flat_map(sample).collect();
    for module in modules {
        let is_chosen = |&index: &usize| {
            counter.is_none_or(|name| module.counters[index].name.eq_ignore_ascii_case(name))
        };
        let chosen: Vec<usize> = (0..module.counters.len()).filter(is_chosen).collect();
        if chosen.is_empty() {
            let names = module.counters.iter().map(|known| known.name.to_owned());
            return Err(unknown(
                "Counter",
                counter.unwrap_or_default(),
                names.collect(),
                "",
            ));
        }

        let mut columns = vec![
            Column::text("Info", 40),
            Column::int("Instance_ID"),
            Column::int("Instance_Val"),
        ];
        columns.extend(
            chosen
                .iter()
                .map(|&index| Column::int(module.counters[index].name)),
        );
        let rows = samples
            .iter()
            .filter(|sample| sample.module == module.name)
            .map(|sample| {
                let values = chosen.iter().map(|&index| sample.values[index].into());
                sample.labels.iter().cloned().chain(values).collect()
            });
        call.sink
            .send(Reply::Message(format!("{} Statistics", module.name)));
        call.table(columns, rows);
    }
    Ok(())
}

fn sample(site: &Site) -> Vec<Sample> {
    const NO_VALUE: i64 = -1;

    let mut samples = Vec::new();
    let mut take = |instance: &dyn Instance, info: String, value: i64| {
        let labels = [info.into(), site.connection.id.into(), Cell::Integer(value)];
        samples.push(Sample {
            module: instance.module().name,
            labels,
            values: instance.values(),
        });
    };
    if let Some(inbound) = &site.inbound {
        take(&inbound.agent_counters, site.agent(inbound).info, NO_VALUE);
        take(&inbound.sorter_counters, site.sorter(inbound).info, 1);
        take(
            &inbound.distributor_counters,
            site.distributor(inbound).info,
            NO_VALUE,
        );
    }
    for (direction, spool) in site.queues() {
        take(
            &spool.queue.counters,
            site.queue_manager(direction, spool).info,
            direction as i64,
        );
        take(
            &spool.queue.reader_counters,
            site.queue_manager(direction, spool).info,
            direction as i64,
        );
    }
    take(
        &site.outbound.scheduler_counters,
        site.scheduler().info,
        NO_VALUE,
    );
    take(&site.outbound.executor_counters, site.executor().info, 1);
    samples
}
