//! Compares tables as multisets of exact, typed rows, in any pairing of PostgreSQL and SQLite.
//!
//! Nothing to compare is a failure too, since two empty tables prove nothing.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Endpoint;

const DIFFERENCES_SHOWN: usize = 10;
const CHARACTERS_SHOWN: usize = 600;

/// Checks that every table of `primary` is at `replicate`, with the same rows.
#[track_caller]
pub fn assert_same(primary: &dyn Endpoint, replicate: &dyn Endpoint) {
    let tables = primary.tables();
    assert!(!tables.is_empty(), "{primary} has no tables");
    for table in tables {
        assert_same_table(primary, replicate, &table);
    }
}

#[track_caller]
pub fn assert_same_table(primary: &dyn Endpoint, replicate: &dyn Endpoint, table: &str) {
    if let Err(difference) = compare_table(primary, replicate, table) {
        panic!("{difference}");
    }
}

pub fn compare_table(
    primary: &dyn Endpoint,
    replicate: &dyn Endpoint,
    table: &str,
) -> Result<(), String> {
    let expected = primary.typed_rows(table);
    if expected.is_empty() {
        return Err(format!("{primary} has no rows in {table}"));
    }

    let mut surplus: BTreeMap<String, i64> = BTreeMap::new();
    for row in expected {
        *surplus.entry(row).or_default() -= 1;
    }
    for row in replicate.typed_rows(table) {
        *surplus.entry(row).or_default() += 1;
    }
    surplus.retain(|_, count| *count != 0);
    if surplus.is_empty() {
        return Ok(());
    }

    let mut report = format!("{replicate} differs from {primary} in {table}:");
    for (row, count) in surplus.iter().take(DIFFERENCES_SHOWN) {
        let kind = if *count < 0 { "missing" } else { "extra" };
        let start: String = row.chars().take(CHARACTERS_SHOWN).collect();
        write!(report, "\n  {} {kind}: {start:?}", count.abs()).unwrap();
    }
    Err(report)
}
