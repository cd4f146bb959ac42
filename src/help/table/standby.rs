//! The commands that pair an active database with a warm standby.

use super::{CARRIED_OUT, Entry};

const CREATE: &str = "create logical connection to PAIR.tpcc";
const ADD_ACTIVE: &str = "create connection to pds01.tpcc as active for PAIR.tpcc";
const ADD_STANDBY: &str = "create connection to SECOND_DS.pubs2 as standby for PAIR.tpcc";
const SWITCH: &str = "switch active for PAIR.tpcc to SECOND_DS.pubs2";
const WAIT: &str = "wait for switch for PAIR.tpcc";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create logical connection",
        meaning: "Gives one name to an active database and its standby.",
        syntax: &["create logical connection to DS.db [set PARAMETER to 'VALUE']..."],
        example: &[CREATE, ADD_ACTIVE, ADD_STANDBY],
        notes: &[
            "The members join by `create connection`, and each is given the parameters. The \
             standby is copied from the active database, and then kept current as a whole.",
            "A connection that exists joins by the same command, with no url. If it has a \
             database subscription to the active database, it keeps its rows.",
            "Definitions and subscriptions that name the logical connection follow each switch.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop logical connection",
        meaning: "Removes the name of a pair.",
        syntax: &["drop logical connection to DS.db"],
        example: &[CREATE, "drop logical connection to PAIR.tpcc"],
        notes: &["Drop the standby's connection first. The active one stays, under its own name."],
        ..CARRIED_OUT
    },
    Entry {
        name: "switch active",
        meaning: "Makes the standby the active database.",
        syntax: &["switch active for DS.db to DS.db [with suspension]"],
        example: &[CREATE, ADD_ACTIVE, ADD_STANDBY, SWITCH, WAIT],
        notes: &[
            "It returns at once. In the background it drains, advances the sequences and reverses \
             the direction. What is still written at the old active database is carried to the \
             new one, until that has been quiet for 30 seconds. Later writes are only reported.",
            "If the old active database cannot be reached, the switch goes on with what is in the \
             queues. `with suspension` leaves the new standby's connection suspended.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "wait for switch",
        meaning: "Returns once a switch is done.",
        syntax: &["wait for switch for DS.db"],
        example: &[CREATE, ADD_ACTIVE, ADD_STANDBY, SWITCH, WAIT],
        notes: &["It fails, with the cause, if the last switch was not made."],
        ..CARRIED_OUT
    },
    Entry {
        name: "abort switch",
        meaning: "Gives up a switch that is under way.",
        syntax: &["abort switch for DS.db"],
        example: &[CREATE, "abort switch for PAIR.tpcc"],
        notes: &["It fails once the members have changed places, while the switch finishes."],
        ..CARRIED_OUT
    },
    Entry {
        name: "admin logical_status",
        meaning: "Shows each pair, and any switch that is under way.",
        syntax: &["admin logical_status [, DS, db]"],
        example: &[CREATE, ADD_ACTIVE, "admin logical_status"],
        notes: &[
            "Under the table it says why the last switch failed, and when something last wrote to \
             the standby.",
        ],
        ..CARRIED_OUT
    },
];
