//! The commands that deal with a transaction that a replicate refuses.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "sysadmin log_first_tran",
        meaning: "Shows a replicate's next transactions, and why one failed.",
        syntax: &["sysadmin log_first_tran, [N,] DS, db"],
        example: &["sysadmin log_first_tran, SECOND_DS, pubs2"],
        notes: &["It copies them to the exceptions log too, and skips none."],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_helpexception",
        meaning: "Lists the transactions in the exceptions log.",
        syntax: &["rs_helpexception [ID [, v]]"],
        example: &["rs_helpexception"],
        notes: &[
            "`v` adds the transaction's SQL. The reason is S for skipped, E for an error's action, \
             and D for one that was only copied.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "rs_delexception",
        meaning: "Deletes a transaction from the exceptions log.",
        syntax: &["rs_delexception [ID]"],
        example: &["rs_delexception"],
        notes: &["With no ID it only lists them."],
        ..CARRIED_OUT
    },
];
