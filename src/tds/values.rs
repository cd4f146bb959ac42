//! Turns a server's typed values into cells, with the widths and spellings that isql gives them.

use std::io;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use super::malformed;
use super::types::{Field, Meaning};
use super::wire::from_utf16;
use crate::charset::Charset;
use crate::reply::{Cell, Column};

/// A large object declares gigabytes. A longer value is still printed whole.
const LARGE_OBJECT_WIDTH: usize = 64;
const DECLARED_WIDTH_MAX: usize = 16_384;
const MONEY_SCALE: usize = 4;

pub const SERVER_EPOCH: civil::Date = civil::date(1900, 1, 1);

/// Which parts of a moment a type has.
#[derive(Clone, Copy)]
pub enum Parts {
    Date,
    Time,
    Both,
}

pub struct Speller<'a> {
    pub charset: &'a Charset,
    /// Times are for a program to read: ISO 8601, with every digit that they have.
    pub wants_data: bool,
}

impl Speller<'_> {
    pub fn column(&self, field: &Field) -> Column {
        let name = self.charset.decode_lossily(&field.name);
        let length = match field.is_large_object() {
            true => LARGE_OBJECT_WIDTH,
            false => DECLARED_WIDTH_MAX.min(field.length as usize),
        };
        let width = match (field.meaning, length) {
            (Meaning::Text, _) => return Column::text(&name, length),
            (Meaning::Unicode, _) => return Column::text(&name, length / 2),
            (Meaning::Binary, _) => return Column::text(&name, 2 + 2 * length),
            (Meaning::Bit, _) => 1,
            (Meaning::Signed | Meaning::Unsigned, 1) => 3,
            (Meaning::Signed | Meaning::Unsigned, 2) => 6,
            (Meaning::Signed | Meaning::Unsigned, 4) => 11,
            (Meaning::Signed | Meaning::Unsigned | Meaning::Float, _) => 20,
            (Meaning::Money, _) => 24,
            (Meaning::Decimal, _) => usize::from(field.precision) + 3,
            (Meaning::Date | Meaning::Time, _) => 12,
            (Meaning::BigTime, _) => 17,
            (Meaning::DateTime, _) => 26,
            (Meaning::BigDateTime, _) => 29,
        };
        Column::number(&name, width)
    }

    /// Our client always asks for little-endian values.
    pub fn cell(&self, field: &Field, value: Option<Vec<u8>>) -> io::Result<Cell> {
        let Some(bytes) = value else {
            return Ok(Cell::Null);
        };
        let cell = match field.meaning {
            Meaning::Binary => return Ok(Cell::Binary(bytes)),
            Meaning::Text => Some(self.charset.decode_lossily(&bytes).into()),
            Meaning::Unicode => Some(from_utf16(&bytes).unwrap_or_else(|lossy| lossy).into()),
            Meaning::Decimal => Some(numeric(&bytes, field.scale)),
            meaning => self.fixed_width(meaning, &bytes),
        };
        cell.ok_or_else(|| malformed(format!("a value of type {:?} is invalid", field.meaning)))
    }

    fn fixed_width(&self, meaning: Meaning, bytes: &[u8]) -> Option<Cell> {
        let mut padded = [0; 8];
        padded.get_mut(..bytes.len())?.copy_from_slice(bytes);
        let bits = u64::from_le_bytes(padded);
        let (low, high) = (bits as u32, (bits >> 32) as u32);
        let signed_low = i64::from(low as i32);

        Some(match (meaning, bytes.len()) {
            (Meaning::Signed, 2) => Cell::Integer((bits as i16).into()),
            (Meaning::Signed, 4) => Cell::Integer(signed_low),
            (Meaning::Signed, 8) => Cell::Integer(bits as i64),
            (Meaning::Signed | Meaning::Bit, 1) | (Meaning::Unsigned, _) => {
                i64::try_from(bits).map_or_else(|_| Cell::Decimal(bits.to_string()), Cell::Integer)
            }
            (Meaning::Float, 4) => short_float(f32::from_bits(low)),
            (Meaning::Float, 8) => Cell::Real(f64::from_bits(bits)),
            (Meaning::Money, 4) => scaled(signed_low.into(), MONEY_SCALE),
            // The high half comes first.
            (Meaning::Money, 8) => scaled((signed_low << 32 | i64::from(high)).into(), MONEY_SCALE),
            _ => return self.moment(meaning, bytes.len(), bits),
        })
    }

    fn moment(&self, meaning: Meaning, length: usize, bits: u64) -> Option<Cell> {
        let (low, high) = (bits as u32, (bits >> 32) as u32);
        let days = |count: i32| SignedDuration::from_hours(24 * i64::from(count));
        let microseconds = || i64::try_from(bits).ok().map(SignedDuration::from_micros);

        let (epoch, since, parts, digits) = match (meaning, length) {
            (Meaning::DateTime, 4) => {
                let minutes = SignedDuration::from_mins((low >> 16).into());
                let since = days((low as u16).into()) + minutes;
                (SERVER_EPOCH, since, Parts::Both, 0)
            }
            (Meaning::DateTime, 8) => {
                (SERVER_EPOCH, days(low as i32) + ticks(high), Parts::Both, 3)
            }
            (Meaning::Date, 4) => (SERVER_EPOCH, days(low as i32), Parts::Date, 0),
            (Meaning::Time, 4) => (SERVER_EPOCH, ticks(low), Parts::Time, 3),
            (Meaning::BigDateTime, 8) => (civil::date(0, 1, 1), microseconds()?, Parts::Both, 6),
            (Meaning::BigTime, 8) => (SERVER_EPOCH, microseconds()?, Parts::Time, 6),
            _ => return None,
        };
        let moment = DateTime::from(epoch).checked_add(since).ok()?;
        Some(spell_moment(moment, parts, digits, self.wants_data).into())
    }
}

/// A server's clock ticks 300 times a second, and is shown to the nearest millisecond.
pub fn ticks(count: u32) -> SignedDuration {
    SignedDuration::from_millis((i64::from(count) * 10 + 1) / 3)
}

/// isql stops at the minute, except for the types that count microseconds or less.
pub fn spell_moment(moment: DateTime, parts: Parts, digits: u8, wants_data: bool) -> String {
    let fraction = match digits {
        0 => String::new(),
        _ => format!("%.{digits}f"),
    };
    let (date, time) = match (wants_data, digits) {
        (true, _) => ("%Y-%m-%d", format!("%H:%M:%S{fraction}")),
        (false, 0..=3) => ("%b %e %Y", "%l:%M%p".to_owned()),
        (false, _) => ("%b %e %Y", format!("%l:%M:%S{fraction}%p")),
    };
    let format = match parts {
        Parts::Date => date.to_owned(),
        Parts::Time => time,
        Parts::Both => format!("{date} {time}"),
    };
    moment.strftime(&format).to_string()
}

/// By way of its shortest spelling, so that 0.1 does not become 0.10000000149.
pub fn short_float(value: f32) -> Cell {
    Cell::Real(value.to_string().parse().unwrap_or(value.into()))
}

/// `value` divided by ten to the power of `scale`.
pub fn scaled(value: i128, scale: usize) -> Cell {
    decimal(value < 0, value.unsigned_abs().to_string(), scale)
}

/// A sign byte, and then a big-endian magnitude of any length.
fn numeric(bytes: &[u8], scale: u8) -> Cell {
    let mut magnitude = bytes[1..].to_vec();
    let mut digits = Vec::new();
    while magnitude.iter().any(|&byte| byte != 0) {
        let mut remainder = 0;
        for byte in &mut magnitude {
            let dividend = remainder << 8 | u16::from(*byte);
            (*byte, remainder) = ((dividend / 10) as u8, dividend % 10);
        }
        digits.push(char::from(b'0' + remainder as u8));
    }
    let is_negative = bytes[0] != 0 && !digits.is_empty();
    decimal(
        is_negative,
        digits.into_iter().rev().collect(),
        scale.into(),
    )
}

fn decimal(is_negative: bool, digits: String, scale: usize) -> Cell {
    let mut text = format!("{digits:0>width$}", width = scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    if is_negative {
        text.insert(0, '-');
    }
    Cell::Decimal(text)
}
