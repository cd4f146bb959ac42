//! The report of `admin statistics, sysmon`. Scripts find its lines by their words, slips and all.

use super::{report_time, wide};
use crate::catalog::SERVER;
use crate::catalog::parameters::{self, Parameter};
use crate::counters::Report;
use crate::engine::{Call, admin};
use crate::error::Result;
use crate::monitor::Selection;

/// They come first, in this order. The others that have an effect follow.
const FIRST_PARAMETERS: [&str; 7] = [
    "memory_limit",
    "init_sqm_write_delay",
    "init_sqm_write_max_delay",
    "sqm_write_flush",
    "sqt_max_cache_size",
    "sqt_init_read_delay",
    "sqt_max_read_delay",
];

const RULE_WIDTH: usize = 79;

pub fn report(call: &mut Call<'_>, selection: &Selection, report: &Report) -> Result<()> {
    let rule = "=".repeat(RULE_WIDTH);
    call.print(&rule);
    call.print("Sybase Replication Server Statistics Report");
    call.print(&rule);
    for (name, value) in [
        ("RepServer Version", admin::version()),
        ("Open Server Version", "none".to_owned()),
        ("Open CLient Version", "none".to_owned()),
        ("RepServer Name", call.engine.server_name()),
        ("Start Date", report_time(report.began)),
        ("End Date", report_time(report.ended)),
        (
            "Sample Interval (secs)",
            format!("{:.0}", report.length.as_secs_f64()),
        ),
    ] {
        call.print(format!("{:24}{value}", format!("{name}:")));
    }

    call.print("");
    call.print("RepServer Runtime Configurations");
    call.print("--------------------------------");
    let contents = call.contents();
    for parameter in listed_parameters()? {
        let value = call.pipeline.catalog.value(parameter, SERVER)?;
        let note = if parameter.has_effect {
            ""
        } else {
            " (no effect)"
        };
        call.print(format!(
            "{:32}{value}{note}",
            format!("{}:", parameter.name)
        ));
        for connection in contents.connections.values() {
            let its_own = call.pipeline.catalog.value(parameter, connection.id)?;
            if its_own != value {
                call.print(format!(
                    "{:32}{its_own}",
                    format!("  at {}:", connection.name)
                ));
            }
        }
    }

    for module in &selection.modules {
        if !selection.samples(report, module).is_empty() {
            call.print("");
            wide::table(call, selection, report, module);
        }
    }
    Ok(())
}

/// A report with holes in it must not pass for a quiet server.
pub fn say_what_is_missing(call: &mut Call<'_>, selection: &Selection, report: &Report) {
    let left_out = selection.switched_off(report).into_iter();
    let names: Vec<String> = left_out
        .map(|(module, is_whole)| match is_whole {
            true => module.name.to_owned(),
            false => format!("part of {}", module.name),
        })
        .collect();
    if !names.is_empty() {
        call.print(format!(
            "Left out, as their flush status is off: {}.",
            names.join(", ")
        ));
        call.print("For them all, run: admin stats_config_module, all_modules, 'on'");
    }
    if !report.was_sampling {
        call.print("stats_sampling is off, so only the must_sample counters are counting.");
    }
}

fn listed_parameters() -> Result<Vec<&'static Parameter>> {
    let first = FIRST_PARAMETERS.iter().map(|name| parameters::find(name));
    let is_for_tuning = |parameter: &&Parameter| {
        parameter.reach.connections && !FIRST_PARAMETERS.contains(&parameter.name)
    };
    let others = parameters::EFFECTIVE.iter().filter(is_for_tuning);
    first.chain(others.map(Ok)).collect()
}
