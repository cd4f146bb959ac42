//! Refuses a value that PostgreSQL would round or cut as it stores it, and say nothing.
//!
//! Whatever it refuses by itself, such as text in an integer, is left to it.

use crate::change::{Decimal, Value};
use crate::db::postgres::relation::Column;
use crate::db::postgres::sql::NAME_BYTES_MAX;
use crate::db::postgres::values::oid;

/// What PostgreSQL adds to a length or a precision to make a type's modifier.
const MODIFIER_OFFSET: i32 = 4;
const SECOND_DIGITS_MAX: usize = 6;

/// The arrays whose elements could be rounded, each with the type of those.
const ARRAYS: [(u32, u32); 7] = [
    (1021, oid::FLOAT4),
    (1022, oid::FLOAT8),
    (1231, oid::NUMERIC),
    (1182, oid::DATE),
    (1183, oid::TIME),
    (1115, oid::TIMESTAMP),
    (1185, oid::TIMESTAMPTZ),
];

/// `text` is the value as it will be sent.
pub fn fits(value: Value<'_>, text: &[u8], column: &Column) -> bool {
    match value {
        Value::Null => return true,
        Value::Blob(_) => return column.base_type == oid::BYTEA,
        _ => {}
    }
    let Some(&(_, element)) = ARRAYS.iter().find(|(array, _)| *array == column.base_type) else {
        return text_fits(
            text,
            matches!(value, Value::Real(_)),
            column.base_type,
            column.modifier,
        );
    };
    let elements = text
        .split(|byte| b"{},\"".contains(byte))
        .filter(|it| !matches!(*it, b"" | b"NULL"));
    let mut elements = elements.filter(|it| !it.starts_with(b"["));
    elements.all(|it| text_fits(it, false, element, column.modifier))
}

fn text_fits(text: &[u8], is_float: bool, base_type: u32, modifier: i32) -> bool {
    let limit = usize::try_from(modifier - MODIFIER_OFFSET).ok();
    let second_digits = usize::try_from(modifier & 0xffff)
        .unwrap_or(0)
        .min(SECOND_DIGITS_MAX);
    match base_type {
        oid::FLOAT4 => survives::<f32>(text),
        oid::FLOAT8 => is_float || survives::<f64>(text),
        oid::NUMERIC => limit.is_none_or(|limit| has_scale(text, scale(limit))),
        oid::MONEY => has_scale(text, 2),
        oid::VARCHAR => limit.is_none_or(|limit| characters(text) <= limit),
        oid::NAME => text.len() <= NAME_BYTES_MAX,
        oid::CHAR => text.len() <= 1,
        oid::DATE => is_literal(text) && time_of_day(text).iter().all(|byte| b"0:.".contains(byte)),
        oid::TIME => fraction_digits(text) <= second_digits && text.iter().all(is_of_clock),
        oid::TIMESTAMP => {
            let clock = time_of_day(text);
            is_literal(text)
                && fraction_digits(clock) <= second_digits
                && clock.iter().all(is_of_clock)
        }
        oid::TIMESTAMPTZ | oid::TIMETZ => {
            is_literal(text) && fraction_digits(text) <= second_digits
        }
        oid::INTERVAL => fraction_digits(text) <= second_digits,
        _ => true,
    }
}

/// Whether the nearest float of that size prints as the same number.
fn survives<F: std::str::FromStr + std::fmt::Debug>(text: &[u8]) -> bool {
    let Some(exact) = Decimal::parse(text) else {
        return true;
    };
    let float = String::from_utf8_lossy(text).trim().parse::<F>();
    float.is_ok_and(|float| Decimal::parse(format!("{float:?}").as_bytes()) == Some(exact))
}

/// The low eleven bits of a numeric's modifier, with their sign.
fn scale(modifier: usize) -> i64 {
    ((modifier as i64 & 0x7ff) ^ 0x400) - 0x400
}

fn has_scale(text: &[u8], scale: i64) -> bool {
    Decimal::parse(text).is_none_or(|number| number.fits_scale(scale))
}

fn characters(text: &[u8]) -> usize {
    String::from_utf8_lossy(text).chars().count()
}

/// Not a word such as `now`, whose value would be made up at the replicate.
fn is_literal(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_digit) || text.ends_with(b"infinity")
}

/// What follows the date.
fn time_of_day(text: &[u8]) -> &[u8] {
    let text = text.strip_suffix(b" BC").unwrap_or(text);
    let separator = text.iter().position(|byte| b" T".contains(byte));
    separator.map_or(&[], |at| &text[at + 1..])
}

/// Anything else would be a zone or a date, which is dropped.
fn is_of_clock(byte: &u8) -> bool {
    byte.is_ascii_digit() || b":.".contains(byte)
}

fn fraction_digits(text: &[u8]) -> usize {
    let fraction = text
        .rsplit(|&byte| byte == b'.')
        .next()
        .filter(|it| it.len() < text.len());
    let digits = fraction
        .unwrap_or_default()
        .iter()
        .take_while(|byte| byte.is_ascii_digit());
    let significant = digits.enumerate().filter(|(_, digit)| **digit != b'0');
    significant.last().map_or(0, |(index, _)| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_be_changed_is_refused() {
        let numeric = |precision: i32, scale: i32| (precision << 16 | scale & 0x7ff) + 4;
        for (base_type, modifier, kept, changed) in [
            (oid::FLOAT4, -1, "0.1", "0.1234567890123456"),
            (oid::FLOAT8, -1, "9007199254740992", "9007199254740993"),
            (oid::NUMERIC, numeric(12, 2), "1.2500", "1.255"),
            (oid::NUMERIC, numeric(12, -2), "1200", "1250"),
            (1231, numeric(5, 2), "{{1.25,NULL}}", "{1,1.255}"),
            (oid::VARCHAR, 7, "äöü", "abc "),
            (oid::DATE, -1, "2020-01-02 00:00:00", "2020-01-02 10:00"),
            (
                oid::TIMESTAMP,
                0,
                "2020-01-02T10:00:00.000",
                "2020-01-02 10:00:00.5",
            ),
            (
                oid::TIMESTAMP,
                -1,
                "2020-01-02 10:00:00.5",
                "2020-01-02 10:00:00+02",
            ),
            (oid::TIMESTAMPTZ, -1, "-infinity", "now"),
            (oid::TIME, -1, "10:00:00.123456", "10:00:00.1234567"),
        ] {
            let column = Column {
                base_type,
                modifier,
                ..Column::default()
            };
            let fits = |text: &str| fits(Value::Text(text.as_bytes()), text.as_bytes(), &column);
            assert!(fits(kept), "{kept}");
            assert!(!fits(changed), "{changed}");
        }
    }
}
