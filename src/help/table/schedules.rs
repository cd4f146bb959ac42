//! The commands that run a program at set times.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create schedule",
        meaning: "Runs a program at the times that five cron fields give.",
        syntax: &[
            "create schedule NAME as 'minute hour day month weekday'",
            "    [set {on | off}] for exec 'PROGRAM'",
        ],
        example: &["create schedule evening as '0 22 * * *' for exec 'resume.sh'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter schedule",
        meaning: "Switches a schedule on or off.",
        syntax: &["alter schedule NAME set {on | off}"],
        example: &["alter schedule evening set off"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop schedule",
        meaning: "Removes a schedule.",
        syntax: &["drop schedule NAME"],
        example: &["drop schedule evening"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin schedule",
        meaning: "Lists the schedules.",
        syntax: &["admin schedule [, NAME]"],
        example: &["admin schedule"],
        ..ONLY_PARSED
    },
];
