//! The commands that say how a change becomes SQL, and what its failure does.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create function string class",
        meaning: "Makes a set of function strings.",
        syntax: &["create function string class CLASS [set parent to CLASS]"],
        example: &[
            "create function string class audited",
            "    set parent to rs_default_function_class",
        ],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop function string class",
        meaning: "Removes a set of function strings.",
        syntax: &["drop function string class CLASS"],
        example: &["drop function string class audited"],
        ..ONLY_PARSED
    },
    Entry {
        name: "create function string",
        meaning: "Gives the SQL that stands for one kind of change.",
        syntax: &[
            "create function string [DEFINITION.]FUNCTION[;NAME] for {CLASS | DS.db}",
            "    [with overwrite] [scan 'template'] [output OUTPUT]",
            "OUTPUT := language 'template' | rpc 'execute procedure ...' | none",
            "    | writetext [use primary log | with log | no log]",
        ],
        example: &["create function string customer_names.rs_delete for audited output none"],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter function string",
        meaning: "Replaces the SQL of a function string.",
        syntax: &[
            "alter function string [DEFINITION.]FUNCTION[;NAME] for {CLASS | DS.db}",
            "    [scan 'template'] [output OUTPUT]",
        ],
        example: &[
            "alter function string customer_names.rs_delete for audited",
            "    output language 'delete from customer where id = ?id!old?'",
        ],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop function string",
        meaning: "Removes a function string.",
        syntax: &["drop function string [DEFINITION.]FUNCTION[;NAME] for {CLASS | DS.db}"],
        example: &["drop function string customer_names.rs_delete for audited"],
        ..ONLY_PARSED
    },
    Entry {
        name: "create error class",
        aliases: &["create replication server error class"],
        meaning: "Makes a set of actions for errors.",
        syntax: &["create [replication server] error class CLASS [set template to CLASS]"],
        example: &["create error class lenient set template to rs_sqlserver_error_class"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop error class",
        meaning: "Removes a set of actions for errors.",
        syntax: &["drop error class CLASS"],
        example: &["drop error class lenient"],
        ..ONLY_PARSED
    },
    Entry {
        name: "assign action",
        meaning: "Chooses what follows when a replicate gives an error.",
        syntax: &[
            "assign action ACTION for CLASS to [severity] NUMBER, ...",
            "ACTION := ignore | warn | log | retry_log | retry_stop | retry_forever",
            "    | stop_replication",
        ],
        example: &["assign action warn for lenient to 5185"],
        ..ONLY_PARSED
    },
    Entry {
        name: "set autocorrection",
        meaning: "Applies each insert and update as a delete and an insert.",
        syntax: &["set autocorrection {on | off} for DEFINITION with replicate at DS.db"],
        example: &["set autocorrection on for customer_names with replicate at SECOND_DS.pubs2"],
        ..ONLY_PARSED
    },
    Entry {
        name: "set dynamic_sql",
        meaning: "Chooses whether a table's changes use prepared statements.",
        syntax: &["set dynamic_sql {on | off} for DEFINITION with replicate at DS.db"],
        example: &["set dynamic_sql off for customer_names with replicate at SECOND_DS.pubs2"],
        ..ONLY_PARSED
    },
    Entry {
        name: "rs_helperror",
        meaning: "Shows the actions that are assigned to an error.",
        syntax: &["rs_helperror NUMBER"],
        example: &["rs_helperror 5185"],
        ..ONLY_PARSED
    },
];
