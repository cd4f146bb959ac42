//! Compares rows as multisets of exact, typed values.
//!
//! SQL's own equality would not do: it takes 1 for 1.0, follows collations and ignores duplicates.
//! Nothing to compare is a failure too, since two empty tables prove nothing.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use rusqlite::types::ValueRef;

use super::{Database, quote};

const DIFFERENCES_SHOWN: usize = 10;
const BYTES_SHOWN: usize = 60;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Null,
    Integer(i64),
    Real { bits: u64 },
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

/// Checks that every table of `primary` is at `replicate`, with the same rows.
pub fn compare_tables(primary: &Database, replicate: &Database) -> Result<(), String> {
    let tables = primary.tables();
    if tables.is_empty() {
        return Err(format!("{primary} has no tables"));
    }
    for table in tables {
        let query = format!("select * from {}", quote(&table));
        compare_rows(primary, &query, replicate, &query)?;
    }
    Ok(())
}

fn compare_rows(
    primary: &Database,
    primary_query: &str,
    replicate: &Database,
    replicate_query: &str,
) -> Result<(), String> {
    let expected = read(primary, primary_query).map_err(|error| format!("{primary}: {error}"))?;
    let found =
        read(replicate, replicate_query).map_err(|error| format!("{replicate}: {error}"))?;
    if expected.is_empty() {
        return Err(format!("{primary} has no rows for: {primary_query}"));
    }

    let mut surplus: BTreeMap<Vec<Value>, i64> = BTreeMap::new();
    for row in expected {
        *surplus.entry(row).or_default() -= 1;
    }
    for row in found {
        *surplus.entry(row).or_default() += 1;
    }
    surplus.retain(|_, count| *count != 0);
    if surplus.is_empty() {
        return Ok(());
    }

    let mut report = format!("{replicate} differs from {primary} in: {primary_query}");
    for (row, count) in surplus.iter().take(DIFFERENCES_SHOWN) {
        let kind = if *count < 0 { "missing" } else { "extra" };
        write!(report, "\n  {} {kind}: {row:?}", count.abs()).unwrap();
    }
    Err(report)
}

#[track_caller]
pub fn assert_same_tables(primary: &Database, replicate: &Database) {
    if let Err(difference) = compare_tables(primary, replicate) {
        panic!("{difference}");
    }
}

/// Checks that the whole of the replicate's `table` is what `query` gives at the primary.
#[track_caller]
pub fn assert_same_rows(primary: &Database, query: &str, replicate: &Database, table: &str) {
    let whole_table = format!("select * from {}", quote(table));
    if let Err(difference) = compare_rows(primary, query, replicate, &whole_table) {
        panic!("{difference}");
    }
}

fn read(database: &Database, query: &str) -> rusqlite::Result<Vec<Vec<Value>>> {
    let connection = database.open();
    let mut statement = connection.prepare(query)?;
    let width = statement.column_count();
    let rows = statement.query_map([], |row| {
        (0..width)
            .map(|index| row.get_ref(index).map(Value::from))
            .collect()
    })?;
    rows.collect()
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(number),
            ValueRef::Real(number) => Value::Real {
                bits: number.to_bits(),
            },
            ValueRef::Text(bytes) => Value::Text(bytes.to_vec()),
            ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = |bytes: &[u8]| {
            bytes[..bytes.len().min(BYTES_SHOWN)]
                .escape_ascii()
                .to_string()
        };
        match self {
            Value::Null => f.write_str("null"),
            Value::Integer(number) => write!(f, "{number}"),
            Value::Real { bits } => write!(f, "{:?}", f64::from_bits(*bits)),
            Value::Text(bytes) => write!(f, "'{}'", start(bytes)),
            Value::Blob(bytes) => write!(f, "blob '{}'", start(bytes)),
        }
    }
}
