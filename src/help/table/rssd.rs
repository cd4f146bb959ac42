//! The procedures and tables of the system database that belong at the RCL prompt.

use super::{CARRIED_OUT, Entry};

const SUBSCRIPTION_STATUSES: &str = "`DS, db` is the replicate. The status is VALID, ACTIVATING \
    until a copy is done, or INVALID while a table needs `resync subscription`.";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "rs_helpcounter",
        meaning: "Describes counters, by module, name or status.",
        syntax: &[
            "rs_helpcounter [{STATUS | MODULE | KEYWORD} [, type | short | long]]",
            "STATUS := intrusive | sysmon | rate | duration | internal | must_sample",
            "    | no_reset | keep_old | configure",
        ],
        example: &["rs_helpcounter sqm, short"],
        notes: &[
            "A KEYWORD is an id, or is looked for in the names, and failing that in the descriptions.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpdb",
        meaning: "Lists the databases.",
        syntax: &["rs_helpdb [DS, db]"],
        example: &["rs_helpdb pds01, tpcc"],
        notes: &[
            "The status names each thread that was suspended, or stopped by an error. The class \
             columns are NULL.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helprep",
        meaning: "Lists the definitions of tables.",
        syntax: &["rs_helprep [NAME]"],
        example: &["rs_helprep"],
        notes: &["With a name, it also reads the table's columns and key from the primary."],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpsub",
        meaning: "Lists the subscriptions to tables.",
        syntax: &["rs_helpsub [NAME [, DEFINITION [, DS, db]]]"],
        example: &["rs_helpsub"],
        notes: &[SUBSCRIPTION_STATUSES, "A/C and Dynamic SQL are NULL."],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpdbrep",
        meaning: "Lists the definitions of databases.",
        syntax: &["rs_helpdbrep [NAME [, DS, db]]"],
        example: &["rs_helpdbrep tpcc"],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpdbsub",
        meaning: "Lists the subscriptions to databases.",
        syntax: &["rs_helpdbsub [NAME [, DS, db]]"],
        example: &["rs_helpdbsub tpcc_copy"],
        notes: &[SUBSCRIPTION_STATUSES],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helproute",
        meaning: "Lists the routes from and to this server, and why any is down.",
        syntax: &["rs_helproute [SERVER]"],
        example: &["rs_helproute"],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpuser",
        meaning: "Lists the logins and their permissions.",
        syntax: &["rs_helpuser [NAME]"],
        example: &["rs_helpuser"],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_dump_stats",
        meaning: "Prints the saved samples of the counters.",
        syntax: &["rs_dump_stats ['comment']"],
        example: &["rs_dump_stats 'before tuning'"],
        notes: &[
            "It prints a series of lines for each counter. With `--format csv` or `json` it gives \
             one table, with a row for each value.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "select",
        meaning: "Queries the statistics tables. Other SQL needs `connect to`.",
        syntax: &["select [top N] ... from {rs_statrun | rs_statdetail | rs_statcounters} ..."],
        example: &["select top 5 * from rs_statrun"],
        notes: &["The SQL is SQLite's, with `top N` added. run_date is in UTC."],
        ..CARRIED_OUT
    },
    Entry {
        name: "truncate table",
        meaning: "Empties a statistics table.",
        syntax: &["truncate table {rs_statrun | rs_statdetail}"],
        example: &["truncate table rs_statdetail"],
        notes: &["rs_statcounters describes this release's counters, and cannot be emptied."],
        ..CARRIED_OUT
    },
];
