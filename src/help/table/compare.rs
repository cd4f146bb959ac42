//! The command that checks a replicate against its primary.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[Entry {
    name: "admin compare",
    meaning: "Compares a replicate's rows with the primary's.",
    syntax: &["admin compare, DS, db [, 'table'] [, repair]"],
    example: &["admin compare, SECOND_DS, pubs2, 'orders'"],
    ..ONLY_PARSED
}];
