//! The commands that read, reset and collect counters.

use super::{CARRIED_OUT, Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "admin statistics",
        meaning: "Shows the counters since the engine started.",
        syntax: &[
            "admin statistics, {all_modules | MODULE [, COUNTER]}",
            "admin statistics [, sysmon [, SECONDS]]",
            "admin statistics, {reset | flush_status | md | mem | mem_in_use}",
        ],
        example: &["admin statistics, dsiexec, CmdsApplied"],
        notes: &[
            "`help counters` lists the modules. The forms of `admin stats` parse under this \
             spelling too. With no argument, the command means `sysmon`.",
        ],
        unsupported_clauses: &[
            "sysmon",
            "reset",
            "flush_status",
            "md",
            "mem",
            "mem_in_use",
            "all",
            "backlog",
            "bps",
            "cps",
            "tps",
            "status",
            "cancel",
            "mem_detail_stats",
            "display",
            "save",
            "inbound",
            "outbound",
            "for one instance",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "admin stats",
        meaning: "Shows or saves counters, one to a row.",
        syntax: &[
            "admin stats [, sysmon | 'all' | MODULE [, inbound | outbound] [, COUNTER]]",
            "    [, DS [, db] | , INSTANCE] [, {display | save} [, INTERVAL] [, PERIOD]]",
            "admin stats, {backlog | tps | cps | bps | status | reset | cancel}",
            "admin stats, {md | mem | mem_in_use | mem_detail_stats}",
        ],
        example: &["admin stats, backlog"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysmon",
        meaning: "Samples the main counters for a period, and reports them.",
        syntax: &["sysmon [[,] {SECONDS | 'hh:mm:ss'}]"],
        example: &["sysmon 5"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin replicator_stats",
        aliases: &["drplstat"],
        meaning: "Shows totals by database, subscription and destination.",
        syntax: &["{admin replicator_stats | drplstat} [, SECTION]"],
        example: &["admin replicator_stats"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin stats_config_module",
        meaning: "Chooses whether a module's counters are flushed.",
        syntax: &["admin stats_config_module, {MODULE | all_modules}, {'on' | 'off'}"],
        example: &["admin stats_config_module, sqt, 'on'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin stats_config_connection",
        meaning: "Chooses whether a connection's counters are flushed.",
        syntax: &[
            "admin stats_config_connection, {DS, db | all_connections},",
            "    {MODULE | all_modules} [, 'inbound' | 'outbound'], {'on' | 'off'}",
        ],
        example: &["admin stats_config_connection, pds01, tpcc, sqm, 'inbound', 'on'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin stats_config_route",
        meaning: "Chooses whether a route's counters are flushed.",
        syntax: &[
            "admin stats_config_route, {SERVER | 'all_routes'}, {MODULE | all_modules},",
            "    {'on' | 'off'}",
        ],
        example: &["admin stats_config_route, 'all_routes', all_modules, 'on'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin stats_intrusive_counter",
        aliases: &["admin stats_intrusive_counters"],
        meaning: "Switches the costly counters on or off.",
        syntax: &["admin stats_intrusive_counter, {'on' | 'off'}"],
        example: &["admin stats_intrusive_counter, 'on'"],
        ..ONLY_PARSED
    },
];
