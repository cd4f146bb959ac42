//! The commands about the server as a whole, and the way to plain SQL.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "admin config",
        meaning: "Shows the parameters of the server or of one connection or route.",
        syntax: &[
            "admin config [, 'connection', DS, db] [, NAME]",
            "admin config, {'logical_connection' | 'table'}, DS, db [, NAME]",
            "admin config, 'route', SERVER [, NAME]",
        ],
        example: &["admin config, 'connection', SECOND_DS, pubs2, dsi"],
        notes: &["NAME picks the parameters whose names contain it."],
        unsupported_clauses: &["logical_connection"],
        ..CARRIED_OUT
    },
    Entry {
        name: "configure replication server",
        meaning: "Sets a parameter for the whole server.",
        syntax: &["configure replication server set PARAMETER to 'VALUE'"],
        example: &["configure replication server set poll_sleep_timer to '20'"],
        notes: &[
            "The value acts at once, and is the default for every connection. `help parameters` \
             lists the parameters.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "connect to",
        meaning: "Sends what follows to a database, as plain SQL.",
        syntax: &["connect to {DS.db | rssd}"],
        example: &[
            "connect to SECOND_DS.pubs2",
            "select status, count(*) from orders group by status",
            "disconnect",
        ],
        notes: &[
            "The RSSD is read-only, apart from rs_statrun and rs_statdetail, and takes `select top N` \
             and `truncate table`. A failed SQL statement ends the SQL that was sent with it.",
            "The `rs_` procedures work in the RSSD too, each on a line of its own or after a `;`.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "disconnect",
        aliases: &["disc"],
        meaning: "Returns from plain SQL to RCL.",
        syntax: &["{disconnect | disc}"],
        example: &["connect to rssd", "disconnect"],
        ..CARRIED_OUT
    },
    Entry {
        name: "wait for delay",
        meaning: "Pauses the batch.",
        syntax: &["wait for delay 'hh:mm:ss'"],
        example: &["wait for delay '00:00:01'"],
        ..CARRIED_OUT
    },
    Entry {
        name: "shutdown",
        meaning: "Stops the engine, and ends the session.",
        syntax: &["shutdown"],
        example: &["shutdown"],
        ..CARRIED_OUT
    },
    Entry {
        name: "trace",
        meaning: "Switches a kind of diagnostic line in the server log.",
        syntax: &["trace {'on' | 'off'}, 'MODULE', 'FLAG'"],
        example: &["trace 'on', 'dsi', 'dsi_buf_dump'"],
        notes: &[
            "'dsi', 'dsi_buf_dump' logs each statement that applies a change, with its values. \
             'sts', 'sts_cachestats' counts what `debug stscache, hitrate` shows. A restart \
             switches both off.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "debug stscache",
        meaning: "Logs the state of the system table cache.",
        syntax: &[
            "debug stscache [, ACTION [, table [, key [, no_links]]]]",
            "ACTION := help | print | invalidate | stats | fillcache | hitrate | check",
        ],
        example: &["debug stscache, stats"],
        notes: &[
            "The rows of rs_config are cached, up to sts_cachesize of them. The other tables are \
             held whole. The answer gives the log's path.",
        ],
        ..CARRIED_OUT
    },
];
