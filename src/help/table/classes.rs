//! The commands that say how a change becomes SQL, and what its failure does.

use super::{CARRIED_OUT, Entry, ONLY_PARSED};

const UNSUPPORTED_IN_STRINGS: &[&str] =
    &["function;name", "scan", "output rpc", "output writetext"];

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create function string class",
        meaning: "Makes a set of function strings.",
        syntax: &["create function string class CLASS [set parent to CLASS]"],
        example: &[
            "create function string class audited",
            "    set parent to rs_default_function_class",
        ],
        notes: &["A connection takes it with `set function string class`."],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop function string class",
        meaning: "Removes a set of function strings.",
        syntax: &["drop function string class CLASS"],
        example: &[
            "create function string class brief",
            "drop function string class brief",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "create function string",
        meaning: "Gives the SQL that stands for one kind of change.",
        syntax: &[
            "create function string {DEFINITION.FUNCTION[;NAME] for CLASS",
            "    | [owner.]table.FUNCTION for DS.db}",
            "    [with overwrite] [scan 'template'] [output OUTPUT]",
            "FUNCTION := rs_insert | rs_update | rs_delete | rs_truncate",
            "OUTPUT := language 'template' | none | rpc 'execute procedure ...'",
            "    | writetext [use primary log | with log | no log]",
        ],
        example: &["create function string history.rs_delete for SECOND_DS.pubs2 output none"],
        notes: &[
            "In a template, `?column!new?` and `?column!old?` are bound as parameters, and so need \
             no quotes. `?rs_default_fs!sys?` is the usual statement, and `;` ends each.",
            "`output none` sends nothing, which makes the table an archive.",
        ],
        unsupported_clauses: UNSUPPORTED_IN_STRINGS,
        ..CARRIED_OUT
    },
    Entry {
        name: "alter function string",
        meaning: "Replaces the SQL of a function string.",
        syntax: &[
            "alter function string SUBJECT.FUNCTION[;NAME] for {CLASS | DS.db}",
            "    [scan 'template'] [output OUTPUT]",
        ],
        example: &[
            "alter function string history.rs_truncate for SECOND_DS.pubs2",
            "    output language 'delete from ?1!param?'",
        ],
        notes: &["With no `output` it restores the usual statement."],
        unsupported_clauses: UNSUPPORTED_IN_STRINGS,
        ..CARRIED_OUT
    },
    Entry {
        name: "drop function string",
        meaning: "Removes a function string.",
        syntax: &["drop function string SUBJECT.FUNCTION[;NAME] for {CLASS | DS.db}"],
        example: &[
            "create function string history.rs_truncate for SECOND_DS.pubs2 output none",
            "drop function string history.rs_truncate for SECOND_DS.pubs2",
        ],
        unsupported_clauses: &["function;name"],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpfstring",
        meaning: "Lists the function strings.",
        syntax: &["rs_helpfstring [DEFINITION | TABLE]"],
        example: &["rs_helpfstring"],
        ..CARRIED_OUT
    },
    Entry {
        name: "create error class",
        aliases: &["create replication server error class"],
        meaning: "Makes a set of actions for errors.",
        syntax: &["create [replication server] error class CLASS [set template to CLASS]"],
        example: &["create error class lenient set template to rs_sqlserver_error_class"],
        notes: &[
            "It starts with the template's actions. A connection takes it with `set error class`.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop error class",
        meaning: "Removes a set of actions for errors.",
        syntax: &["drop error class CLASS"],
        example: &["create error class brief", "drop error class brief"],
        ..CARRIED_OUT
    },
    Entry {
        name: "assign action",
        meaning: "Chooses what follows when a replicate gives an error.",
        syntax: &[
            "assign action ACTION for CLASS to [severity] {NUMBER | 'SQLSTATE'}, ...",
            "ACTION := ignore | warn | log | retry_log | retry_stop | retry_forever",
            "    | stop_replication",
        ],
        example: &["assign action warn for rs_sqlserver_error_class to 5185"],
        notes: &[
            "An error is named by its SQLSTATE or its SQLite code. 5185 is a change that does not \
             find exactly one row, and 5049 any other that is refused.",
            "An error with no action stops replication. One that is passed over marks its table \
             as needing a fresh copy.",
        ],
        unsupported_clauses: &["to severity"],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helperror",
        meaning: "Shows the actions that are assigned to errors.",
        syntax: &["rs_helperror [NUMBER | 'SQLSTATE']"],
        example: &["rs_helperror 5185"],
        ..CARRIED_OUT
    },
    Entry {
        name: "set autocorrection",
        meaning: "Applies each insert and update as a delete and an insert.",
        syntax: &["set autocorrection {on | off} for DEFINITION with replicate at DS.db"],
        example: &["set autocorrection on for tpcc with replicate at SECOND_DS.pubs2"],
        notes: &[
            "DEFINITION is a table's or a database's. Its primary sends whole rows from then on.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "set dynamic_sql",
        meaning: "Chooses whether a table's changes use prepared statements.",
        syntax: &["set dynamic_sql {on | off} for DEFINITION with replicate at DS.db"],
        example: &["set dynamic_sql off for customer_names with replicate at SECOND_DS.pubs2"],
        ..ONLY_PARSED
    },
];
