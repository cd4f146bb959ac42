//! The monitoring commands that DBAs know from Replication Server, typed as they are published.

use super::assert_mentions;

/// Each command, with words that its answer has on any server.
const COMMANDS: &[(&str, &[&str])] = &[
    (
        "admin statistics,mem",
        &["Segment_Size", "Number_of_Segments"],
    ),
    ("admin statistics, mem_in_use", &["Memory_in_Use"]),
    (
        "admin statistics,md",
        &["Pending_Messages", "Is_RSI_Source?"],
    ),
    (
        "debug stscache,help",
        &["Please look at the log", "repsh.log"],
    ),
    ("debug stscache,stats", &["Please look at the log"]),
    ("trace 'on', 'sts','sts_cachestats'", &["Trace enabled"]),
    ("debug stscache,hitrate", &["Please look at the log"]),
    ("rs_helpcounter", &["ModuleName", "SYNCELE", "REPAGENT"]),
    (
        "rs_helpcounter sqm,type",
        &["Counter Type", "Counter Status"],
    ),
    ("rs_helpcounter sysmon", &["CmdsWritten"]),
    (
        "rs_helpcounter BlocksReadCached,short",
        &["Counter Description"],
    ),
    (
        "rs_helpcounter BlocksReadCached,long",
        &["counter_id", "6010"],
    ),
    ("admin stats_intrusive_counter, 'on'", &[]),
    ("admin stats_config_module,sqt,'on'", &[]),
    (
        "admin stats_config_connection,all_connections,sqm,'on'",
        &[],
    ),
    (
        "admin stats_config_route, 'all_routes', all_modules, 'on'",
        &[],
    ),
    (
        "configure replication server\nset stats_flush_rssd to 'on'",
        &["stats_flush_rssd", "modified"],
    ),
    (
        "admin statistics, flush_status",
        &["Configuration_Name", "Flush_Status"],
    ),
    ("admin stats_config_module, all_modules, 'off'", &[]),
    (
        "admin statistics,sysmon",
        &[
            "Statistics Report",
            "Sample Interval (secs)",
            "memory_limit",
        ],
    ),
    (
        "admin statistics,all_modules",
        &["STS Statistics", "Instance_Val"],
    ),
    ("admin statistics, reset", &[]),
    ("rs_dump_stats", &[]),
    (
        "create schedule schedule1 as ‘0 6 * * *’ for exec ‘suspend_conn.sh’",
        &["schedule1"],
    ),
    (
        "create schedule schedule2 as ‘0 22 * * *’ for exec ‘resume_conn.sh’",
        &["schedule2"],
    ),
];

pub const DELAY: &str = "alter connection to SECOND_DS.pubs2  set dsi_timer to ‘02:00’";

pub fn assert_each_is_answered(run: impl Fn(&str) -> String) {
    for (command, words) in COMMANDS {
        assert_mentions(&run(command), words);
    }
}
