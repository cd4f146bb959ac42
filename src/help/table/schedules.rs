//! The commands that run a script or RCL at set times.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create schedule",
        meaning: "Runs a script or RCL at the local times that five cron fields give.",
        syntax: &[
            "create schedule NAME as 'minute hour day month weekday' [set {on | off}]",
            "    for {exec 'SCRIPT [ARGUMENT ...]' | rcl 'COMMANDS'}",
        ],
        example: &[
            "create schedule morning as '0 6 * * *' for exec 'suspend_conn.sh'",
            "create schedule evening as '0 22 * * *'",
            "    for rcl 'resume connection to SECOND_DS.pubs2'",
        ],
        notes: &[
            "The script is a file in the home's `sched` directory, and no shell reads its \
             arguments. `repsh -C` in it reaches this server and no other.",
            "What a run prints goes to the server log. It is stopped after `schedule_timeout` \
             seconds. A run that is missed is counted, and is not made up for.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "alter schedule",
        meaning: "Switches a schedule on or off.",
        syntax: &["alter schedule NAME set {on | off}"],
        example: &[
            "create schedule evening as '0 22 * * *' for exec 'resume_conn.sh'",
            "alter schedule evening set off",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop schedule",
        meaning: "Removes a schedule.",
        syntax: &["drop schedule NAME"],
        example: &[
            "create schedule evening as '0 22 * * *' for exec 'resume_conn.sh'",
            "drop schedule evening",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "admin schedule",
        meaning: "Lists the schedules, with the next run, last result and missed runs.",
        syntax: &["admin schedule [, NAME]"],
        example: &["admin schedule"],
        notes: &[
            "Status is `on` or `off`, `held` while `schedule_enable` is off, or `down` if no \
             engine was running.",
        ],
        ..CARRIED_OUT
    },
];
