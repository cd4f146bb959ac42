//! The commands that say what a primary offers for replication.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create replication definition",
        meaning: "Offers one table of a primary.",
        syntax: &[
            "create replication definition NAME with primary at DS.db",
            "    [with all tables named 't'",
            "     | [with primary table named 't'] [with replicate table named 't']]",
            "    [(column [as other_name] [type] [map to type], ...)]",
            "    [primary key (column, ...)] [searchable columns (column, ...)]",
            "    [replicate {minimal | all} columns] [replicate SQLDML ['off']]",
            "    [send standby [{all | replication definition} columns]]",
            "    [{replicate_if_changed | always_replicate} (column, ...)]",
            "    [{with | without} dynamic sql]",
        ],
        example: &[
            "create replication definition customer_names with primary at pds01.tpcc",
            "    with all tables named 'customer' (id, name) primary key (id)",
        ],
        notes: &[
            "Table names default to the definition's name, and columns and key to the primary's \
             own. An owner and declared types count only for a primary that takes LTL.",
            "Searchable columns must exist, but a subscription may filter on any column. \
             `replicate_if_changed`, `always_replicate`, `dynamic sql`, `quoted`, `computed` and \
             `references` are accepted, and have no effect.",
        ],
        unsupported_clauses: &["map to", "replicate SQLDML"],
        ..CARRIED_OUT
    },
    Entry {
        name: "alter replication definition",
        meaning: "Changes the columns, key or options of a table's definition.",
        syntax: &[
            "alter replication definition NAME CHANGE [with dsi_suspended]",
            "CHANGE := with replicate table named 't'",
            "    | alter replicate table name [not] quoted",
            "    | alter [primary] owner from OLD to NEW",
            "    | {add | alter columns [with]} column [as other_name] [type], ...",
            "    | drop column, ...",
            "    | {add | drop} {primary key | searchable columns} column, ...",
            "    | {replicate_if_changed | always_replicate} column, ...",
            "    | send standby [off | {all | replication definition} columns]",
            "    | replicate {{minimal | all} columns | SQLDML ['off'] | 'UDIS'}",
            "    | {with | without} dynamic sql",
        ],
        example: &[
            "create replication definition customer with primary at pds01.tpcc",
            "    (id, name)",
            "alter replication definition customer add balance int",
        ],
        notes: &[
            "Transactions that committed before it are applied in the old shape, and later ones \
             in the new. `with dsi_suspended` suspends each replicate between the two.",
            "A table that repsh created is altered there by itself. The rows that a replicate has \
             get their values in an added column, or the answer says what is needed.",
        ],
        unsupported_clauses: &["map to", "replicate SQLDML"],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop replication definition",
        meaning: "Withdraws a table's definition that no subscription uses.",
        syntax: &["drop replication definition NAME"],
        example: &[
            "create replication definition history with primary at pds01.tpcc",
            "drop replication definition history",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "create database replication definition",
        meaning: "Offers all the tables of a primary, or some.",
        syntax: &[
            "create database replication definition NAME with primary at DS.db",
            "    [[not] replicate WHAT [in ([owner.]name, ...)]]...",
            "WHAT := tables | DDL | functions | system procedures | transactions",
            "    | SQLDML | 'UDIS'",
        ],
        example: &[
            "create database replication definition sales with primary at pds01.tpcc",
            "    replicate tables in (orders, order_line)",
        ],
        notes: &[
            "`*` stands for any owner or name. An owner before a table's name is ignored.",
            "Rows are replicated, and tables and their columns are followed, whatever is said \
             about DDL, functions and system procedures. The answer points that out.",
        ],
        unsupported_clauses: &[
            "not replicate transactions",
            "replicate transactions in",
            "replicate SQLDML",
            "tables in (owner.*)",
            "more than one replicate tables clause",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "alter database replication definition",
        meaning: "Changes what a database's definition offers.",
        syntax: &[
            "alter database replication definition NAME with primary at DS.db",
            "    [not] replicate WHAT [in ([owner.]name, ...)] [with dsi_suspended]",
        ],
        example: &[
            "alter database replication definition tpcc with primary at pds01.tpcc",
            "    not replicate tables in (history)",
        ],
        notes: &[
            "A list of tables replaces the earlier one. A table that it brings in is copied at \
             once. One that it leaves out gets what was committed before, and keeps its rows.",
        ],
        unsupported_clauses: &[
            "not replicate transactions",
            "replicate transactions in",
            "replicate SQLDML",
            "tables in (owner.*)",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop database replication definition",
        meaning: "Withdraws a database's definition that is not in use.",
        syntax: &["drop database replication definition NAME with primary at DS.db"],
        example: &[
            "create database replication definition brief with primary at pds01.tpcc",
            "drop database replication definition brief with primary at pds01.tpcc",
        ],
        ..CARRIED_OUT
    },
];
