//! The commands that link one replication server to another.

use super::{CARRIED_OUT, Entry};

const CREATE: &str = "create route to rrs01 set url to 'rrs01.example:5001'";
const LOGIN: &str = "    set username to prs01 set password to 'secret'";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create route",
        meaning: "Opens a one-way path to another repsh server.",
        syntax: &[
            "create route to SERVER [set CHANGE]...",
            "CHANGE := url to 'HOST:PORT' | username to NAME | password to PASSWORD",
            "    | tls to {on | off | 'FILE'} | PARAMETER to 'VALUE'",
            "    | next site to SERVER",
        ],
        example: &[
            CREATE,
            LOGIN,
            "create route to rrs02 set next site to rrs01",
        ],
        notes: &[
            "SERVER is the name that the other server was started with. The login must exist there, \
             with `connect source`. With no url, the name is looked up in an interfaces file.",
            "This server's definitions then become known there, and subscriptions are created there.",
        ],
        unsupported_clauses: &["with primary at"],
        ..CARRIED_OUT
    },
    Entry {
        name: "alter route",
        meaning: "Changes the settings of a route.",
        syntax: &["alter route to SERVER set CHANGE [set CHANGE]..."],
        example: &[
            CREATE,
            LOGIN,
            "alter route to rrs01 set rsi_batch_size to '1048576'",
        ],
        notes: &[
            "CHANGE is as in `create route`. A route that carries subscriptions keeps its next site.",
        ],
        unsupported_clauses: &["with primary at"],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop route",
        meaning: "Removes a route.",
        syntax: &["drop route to SERVER [with nowait]"],
        example: &[CREATE, LOGIN, "drop route to rrs01"],
        notes: &[
            "A route that carries subscriptions is dropped only `with nowait`. Its queue is then \
             discarded, and those subscriptions need fresh copies.",
        ],
        unsupported_clauses: &["with primary at"],
        ..CARRIED_OUT
    },
    Entry {
        name: "suspend route",
        meaning: "Stops the traffic on a route. It waits in the route's queue.",
        syntax: &["suspend route to SERVER"],
        example: &[CREATE, LOGIN, "suspend route to rrs01"],
        unsupported_clauses: &["with primary at", "route from"],
        ..CARRIED_OUT
    },
    Entry {
        name: "resume route",
        meaning: "Lets a route's traffic flow again.",
        syntax: &["resume route to SERVER"],
        example: &[CREATE, LOGIN, "resume route to rrs01"],
        unsupported_clauses: &["with primary at", "route from"],
        ..CARRIED_OUT
    },
];
