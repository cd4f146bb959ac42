//! The commands that link one replication server to another.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create route",
        meaning: "Opens a one-way path to another server.",
        syntax: &[
            "create route to SERVER [with primary at DS.db] [set CHANGE]...",
            "CHANGE := url to 'HOST:PORT' | next site SERVER | username NAME",
            "    | password PASSWORD | PARAMETER to 'VALUE'",
        ],
        example: &["create route to rrs01 set url to 'localhost:5001' set username to prs01"],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter route",
        meaning: "Changes the settings of a route.",
        syntax: &["alter route to SERVER [with primary at DS.db] set CHANGE [set CHANGE]..."],
        example: &["alter route to rrs01 set next site to hub01"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop route",
        meaning: "Removes a route.",
        syntax: &["drop route to SERVER [with primary at DS.db] [with nowait]"],
        example: &["drop route to rrs01"],
        ..ONLY_PARSED
    },
    Entry {
        name: "suspend route",
        meaning: "Stops the traffic on a route.",
        syntax: &["suspend route {to | from} SERVER [with primary at DS.db]"],
        example: &["suspend route to rrs01"],
        ..ONLY_PARSED
    },
    Entry {
        name: "resume route",
        meaning: "Lets a route's traffic flow again.",
        syntax: &["resume route {to | from} SERVER [with primary at DS.db]"],
        example: &["resume route to rrs01"],
        ..ONLY_PARSED
    },
];
