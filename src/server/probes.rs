//! Answers the SQL that drivers send by themselves after a login, and abort on if it fails.
//!
//! Only a batch that is nothing but such statements counts, and only the options that drivers set,
//! so a mistyped command of RCL is never passed as done.

use crate::engine;
use crate::reply::{Cell, Column, Reply, Sink};

/// A longer batch is no probe, and is spared the search.
const PROBE_BYTES_MAX: usize = 2048;
const MAX_PRECISION: i64 = 38;

#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "ansi_null_dflt_on", "ansi_nulls", "ansi_padding", "ansi_warnings", "ansinull", "arithabort",
    "chained", "concat_null_yields_null", "cursor_close_on_commit", "datefirst", "dateformat",
    "implicit_transactions", "language", "lock_timeout", "nocount", "numeric_roundabort",
    "quoted_identifier", "rowcount", "string_rtruncation", "textsize", "xact_abort",
];

/// Statements that need no answer, as their words. `_` stands for any word.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "set transaction isolation level read _", "set transaction isolation level repeatable read",
    "set transaction isolation level _", "use _", "begin tran", "begin transaction",
    "if @@trancount > 0 commit tran", "if @@trancount > 0 rollback tran",
    "select @@spid spid", "select @@spid",
    "select convert(nvarchar(3), 'abc') nvc",
    "execute ('select convert(univarchar(3), ''xyz'') uvc')",
];

/// Says whether the batch was a probe.
pub fn answer(batch: &str, sink: &mut dyn Sink) -> bool {
    let Some(values) = read(batch) else {
        return false;
    };
    for value in values {
        sink.send(Reply::Columns(vec![Column::text("", 0)]));
        sink.send(Reply::Row(vec![value]));
        sink.send(Reply::Done {
            rows_affected: Some(1),
        });
    }
    true
}

/// The values that the probe asks for.
fn read(batch: &str) -> Option<Vec<Cell>> {
    if batch.len() > PROBE_BYTES_MAX {
        return None;
    }
    let text = batch.to_lowercase().replace(';', " ");
    let words: Vec<&str> = text.split_whitespace().collect();

    let (mut rest, mut values) = (&words[..], Vec::new());
    while !rest.is_empty() {
        rest = match rest {
            ["set", option, _, rest @ ..] if OPTIONS.contains(option) => rest,
            ["select", "@@max_precision", rest @ ..] => {
                values.push(Cell::Integer(MAX_PRECISION));
                rest
            }
            ["select", "@@version", rest @ ..] => {
                values.push(engine::version().into());
                rest
            }
            _ => IGNORED.iter().find_map(|pattern| after(pattern, rest))?,
        };
    }
    Some(values)
}

fn after<'a>(pattern: &str, mut words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    for expected in pattern.split(' ') {
        let (&word, rest) = words.split_first()?;
        words = (expected == "_" || expected == word).then_some(rest)?;
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_of_probes_is_answered_and_one_with_anything_else_is_not() {
        for (batch, values) in [
            ("set textsize 64512 select @@spid use [db1]", Some(0)),
            ("SET ARITHABORT ON;SET TEXTSIZE 2147483647;", Some(0)),
            (
                "SELECT @@MAX_PRECISION\r\nSET TRANSACTION ISOLATION LEVEL READ COMMITTED",
                Some(1),
            ),
            ("set dsi_timer '02:00'", None),
            ("set chained off admin who", None),
            ("select @@spid from rs_statrun", None),
        ] {
            assert_eq!(read(batch).map(|found| found.len()), values, "{batch}");
        }
    }
}
