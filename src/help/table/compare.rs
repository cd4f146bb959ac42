//! The command that checks a replicate against its primary.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[Entry {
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
}];
