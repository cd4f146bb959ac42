//! The commands that deal with a transaction that a replicate refuses.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "sysadmin log_first_tran",
        meaning: "Copies a replicate's next transactions to the exceptions log.",
        syntax: &["sysadmin log_first_tran, [N,] DS, db"],
        example: &["sysadmin log_first_tran, SECOND_DS, pubs2"],
        ..ONLY_PARSED
    },
    Entry {
        name: "rs_helpexception",
        meaning: "Lists the transactions in the exceptions log.",
        syntax: &["rs_helpexception [ID [, v]]"],
        example: &["rs_helpexception 1, v"],
        ..ONLY_PARSED
    },
    Entry {
        name: "rs_delexception",
        meaning: "Deletes a transaction from the exceptions log.",
        syntax: &["rs_delexception [ID]"],
        example: &["rs_delexception 1"],
        ..ONLY_PARSED
    },
];
