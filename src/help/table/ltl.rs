//! The commands with which a program acts as a primary.

use super::{CARRIED_OUT, Entry};

const CREATE: &str = "create connection to APP.events with log transfer on";
const CONNECT: &str = "connect source lti APP.events 760";

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "connect source",
        meaning: "Makes this session the one that sends a primary's changes.",
        syntax: &["connect source lti DS.db VERSION [passthru]"],
        example: &[CREATE, CONNECT],
        notes: &["The connection must have no url. Any error ends the source, and the batch."],
        ..CARRIED_OUT
    },
    Entry {
        name: "get truncation",
        meaning: "Shows the origin queue id of the last command that is safely queued.",
        syntax: &["get truncation DS.db"],
        example: &[CREATE, "get truncation APP.events"],
        ..CARRIED_OUT
    },
    Entry {
        name: "get maintenance user",
        meaning: "Shows the username of the connection.",
        syntax: &["get maintenance user for DS.db"],
        example: &[CREATE, "get maintenance user for APP.events"],
        ..CARRIED_OUT
    },
    Entry {
        name: "distribute",
        meaning: "Sends one step of a transaction.",
        syntax: &[
            "distribute [@origin_time='TIME',] @origin_qid=0xID, @tran_id=0xID STEP",
            "distribute @origin_qid=0xID purge",
            "STEP := {begin | commit | rollback} transaction",
            "    | applied [owner=OWNER] 'TABLE'.rs_insert yielding after ROW",
            "    | applied [owner=OWNER] 'TABLE'.rs_update yielding before ROW after ROW",
            "    | applied [owner=OWNER] 'TABLE'.rs_delete yielding before ROW",
            "ROW := @COLUMN=VALUE [, @COLUMN=VALUE]...",
        ],
        example: &[
            CREATE,
            "create replication definition visits with primary at APP.events",
            "    (id int, page varchar(80)) primary key (id)",
            CONNECT,
            "distribute @origin_qid=0x01, @tran_id=0x0a begin transaction",
            "distribute @origin_qid=0x02, @tran_id=0x0a",
            "    applied 'visits'.rs_insert yielding after @id=1, @page='home'",
            "distribute @origin_qid=0x03, @tran_id=0x0a commit transaction",
        ],
        notes: &[
            "Each origin queue id must be above the one before, or the command is dropped as a \
             repeat. Transactions may be interleaved. `purge` rolls back all that are open.",
        ],
        ..CARRIED_OUT
    },
];
