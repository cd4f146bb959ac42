//! The commands that give the stable queues room, and look or cut into them.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create partition",
        aliases: &["add partition"],
        meaning: "Gives the queues a file of a fixed size.",
        syntax: &["{create | add} partition NAME on 'PATH' with size MB [starting at MB]"],
        example: &["create partition extra on 'extra.dat' with size 100"],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter partition",
        meaning: "Enlarges a partition.",
        syntax: &["alter partition NAME [expand [size = MB]]"],
        example: &["alter partition extra expand size = 50"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop partition",
        meaning: "Removes a partition once the queues have left it.",
        syntax: &["drop partition NAME"],
        example: &["drop partition extra"],
        ..ONLY_PARSED
    },
    Entry {
        name: "create auto partition path",
        meaning: "Lets the queues grow into a directory.",
        syntax: &[
            "create auto partition path NAME on 'DIRECTORY'",
            "    with auto expand size = MB max size = MB",
        ],
        example: &[
            "create auto partition path overflow on 'overflow'",
            "    with auto expand size = 100 max size = 1000",
        ],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter queue",
        meaning: "Sets a parameter for one queue.",
        syntax: &["alter queue, NUMBER, TYPE, set PARAMETER to 'VALUE'"],
        example: &["alter queue, 101, 1, set sqm_cache_size to '32'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin sqm_readers",
        meaning: "Shows where each reader of a queue stands.",
        syntax: &["admin sqm_readers, NUMBER, TYPE"],
        example: &["admin sqm_readers, 101, 1"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin dump_queue",
        meaning: "Prints the commands in a queue.",
        syntax: &[
            "sysadmin dump_queue, {NUMBER | DS [, db]}, TYPE, SEGMENT, BLOCK, COUNT",
            "    [, COMMANDS] [, L0 | L1 | L2 | L3] [, RSSD | client | 'log' | 'FILE']",
            "sysadmin dump_queue, 'next' [, COMMANDS]",
        ],
        example: &["sysadmin dump_queue, 101, 1, -1, 1, -2, client"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin dump_tran",
        meaning: "Prints one transaction in a queue.",
        syntax: &[
            "sysadmin dump_tran, {NUMBER | DS [, db]}, TYPE, SEGMENT, BLOCK, ROW",
            "    [, COMMANDS] [, L0 | L1 | L2 | L3] [, RSSD | client | 'log' | 'FILE']",
        ],
        example: &["sysadmin dump_tran, pds01, tpcc, 1, 0, 1, 0, client"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin dump_file",
        meaning: "Sends dumps to a file, or back to the server log.",
        syntax: &["sysadmin dump_file [, 'FILE']"],
        example: &["sysadmin dump_file, 'queue.txt'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin sqm_zap_tran",
        meaning: "Marks a queued transaction as deleted.",
        syntax: &[
            "sysadmin sqm_zap_tran, {NUMBER | DS [, db]}, TYPE, SEGMENT, BLOCK, ROW",
            "    [, L0 | L1 | L2 | L3] [, RSSD | client | 'log' | 'FILE']",
        ],
        example: &["sysadmin sqm_zap_tran, 102, 0, 0, 1, 0"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin sqm_unzap_tran",
        meaning: "Restores a transaction that was marked as deleted.",
        syntax: &[
            "sysadmin sqm_unzap_tran, {NUMBER | DS [, db]}, TYPE, SEGMENT, BLOCK, ROW",
            "    [, L0 | L1 | L2 | L3] [, RSSD | client | 'log' | 'FILE']",
        ],
        example: &["sysadmin sqm_unzap_tran, 102, 0, 0, 1, 0"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin sqm_purge_queue",
        meaning: "Discards all that a queue holds.",
        syntax: &["sysadmin sqm_purge_queue, NUMBER, TYPE"],
        example: &["sysadmin sqm_purge_queue, 102, 0"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin purge_first_open",
        meaning: "Discards an open transaction at the head of an inbound queue.",
        syntax: &["sysadmin purge_first_open, NUMBER, TYPE"],
        example: &["sysadmin purge_first_open, 101, 1"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin issue_ticket",
        meaning: "Puts a marker in a queue, to time its way to the replicates.",
        syntax: &[
            "sysadmin issue_ticket, {NUMBER | DS, db} [, TYPE],",
            "    H1 [, H2 [, H3 [, H4]]] [, VERSION]",
        ],
        example: &["sysadmin issue_ticket, pds01, tpcc, 'noon'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "rs_helppartition",
        meaning: "Lists the partitions.",
        syntax: &["rs_helppartition [NAME]"],
        example: &["rs_helppartition"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin hibernate_on",
        meaning: "Stops all delivery and refuses new definitions.",
        syntax: &["sysadmin hibernate_on [, TAG]"],
        example: &["sysadmin hibernate_on, 'repairs'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "sysadmin hibernate_off",
        meaning: "Ends hibernation.",
        syntax: &["sysadmin hibernate_off [, TAG]"],
        example: &["sysadmin hibernate_off, 'repairs'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin quiesce_check",
        meaning: "Says whether every queue has been read to its end.",
        syntax: &["admin quiesce_check"],
        example: &["admin quiesce_check"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin quiesce_force_rsi",
        meaning: "Flushes the routes, then checks that all queues are read.",
        syntax: &["admin quiesce_force_rsi"],
        example: &["admin quiesce_force_rsi"],
        ..ONLY_PARSED
    },
];
