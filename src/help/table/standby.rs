//! The commands that pair an active database with a warm standby.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create logical connection",
        meaning: "Gives one name to an active database and its standby.",
        syntax: &["create logical connection to DS.db [set PARAMETER to 'VALUE']..."],
        example: &["create logical connection to PAIR.tpcc"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop logical connection",
        meaning: "Removes the name of a pair.",
        syntax: &["drop logical connection to DS.db"],
        example: &["drop logical connection to PAIR.tpcc"],
        ..ONLY_PARSED
    },
    Entry {
        name: "switch active",
        meaning: "Makes the standby the active database.",
        syntax: &["switch active for DS.db to DS.db [with suspension]"],
        example: &["switch active for PAIR.tpcc to SECOND_DS.pubs2"],
        ..ONLY_PARSED
    },
    Entry {
        name: "wait for switch",
        meaning: "Returns once a switch is done.",
        syntax: &["wait for switch for DS.db"],
        example: &["wait for switch for PAIR.tpcc"],
        ..ONLY_PARSED
    },
    Entry {
        name: "abort switch",
        meaning: "Gives up a switch that is under way.",
        syntax: &["abort switch for DS.db"],
        example: &["abort switch for PAIR.tpcc"],
        ..ONLY_PARSED
    },
    Entry {
        name: "admin logical_status",
        meaning: "Shows each pair, and any switch that is under way.",
        syntax: &["admin logical_status [, DS, db]"],
        example: &["admin logical_status"],
        ..ONLY_PARSED
    },
];
