//! The commands that find and mend what is wrong at a replicate.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "admin compare",
        meaning: "Compares a replicate's rows with the primary's, and can mend those that differ.",
        syntax: &["admin compare, DS, db [, 'table'] [, repair]"],
        example: &[
            "admin compare, SECOND_DS, pubs2",
            "admin compare, SECOND_DS, pubs2, 'orders', repair",
        ],
        notes: &[
            "DS and db name the replicate. Writes may go on, and its connection may be suspended: \
         changes that wait in its queue count as applied.",
            "The command fails if a table differs or cannot be compared. With `repair` it inserts the \
         missing rows, deletes the extra ones, updates the different ones, and compares again.",
        ],
        ..CARRIED_OUT
    },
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
