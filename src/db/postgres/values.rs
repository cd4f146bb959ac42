//! Values as PostgreSQL prints and reads them, by themselves and in COPY's lines.

use std::io::Write;

use crate::change::Value;

/// The identifiers of the built-in types that get special care.
pub mod oid {
    pub const BOOL: u32 = 16;
    pub const BYTEA: u32 = 17;
    pub const CHAR: u32 = 18;
    pub const NAME: u32 = 19;
    pub const INT8: u32 = 20;
    pub const INT2: u32 = 21;
    pub const INT4: u32 = 23;
    pub const TEXT: u32 = 25;
    pub const OID: u32 = 26;
    pub const FLOAT4: u32 = 700;
    pub const FLOAT8: u32 = 701;
    pub const MONEY: u32 = 790;
    pub const BPCHAR: u32 = 1042;
    pub const VARCHAR: u32 = 1043;
    pub const DATE: u32 = 1082;
    pub const TIME: u32 = 1083;
    pub const TIMESTAMP: u32 = 1114;
    pub const TIMESTAMPTZ: u32 = 1184;
    pub const INTERVAL: u32 = 1186;
    pub const TIMETZ: u32 = 1266;
    pub const NUMERIC: u32 = 1700;
}

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// What a column's values become in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Boolean,
    Real,
    Bytes,
    Text,
}

impl Kind {
    pub fn of(base_type: u32) -> Self {
        match base_type {
            oid::INT2 | oid::INT4 | oid::INT8 => Kind::Integer,
            oid::BOOL => Kind::Boolean,
            oid::FLOAT4 | oid::FLOAT8 => Kind::Real,
            oid::BYTEA => Kind::Bytes,
            _ => Kind::Text,
        }
    }

    /// Whatever has no exact counterpart stays text. That includes NaN, which SQLite makes NULL.
    #[inline]
    pub fn read<'a>(self, text: &'a [u8], scratch: &'a mut Vec<u8>) -> Value<'a> {
        let value = match self {
            Kind::Text => None,
            Kind::Integer => parse_integer(text).map(Value::Integer),
            Kind::Boolean => Some(Value::Integer(i64::from(text == b"t"))),
            Kind::Real => std::str::from_utf8(text)
                .ok()
                .and_then(|text| text.parse::<f64>().ok())
                .filter(|number| !number.is_nan())
                .map(Value::Real),
            Kind::Bytes => parse_bytes(text, scratch).map(Value::Blob),
        };
        value.unwrap_or(Value::Text(text))
    }

    /// Appends the text from which a column of this kind reads the value. NULL has none.
    #[inline]
    pub fn write(self, value: Value<'_>, out: &mut Vec<u8>) {
        match value {
            Value::Null => {}
            Value::Integer(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            // Debug gives the fewest digits that read back exactly. A vector takes any write.
            Value::Real(number) => write!(out, "{number:?}").unwrap_or(()),
            Value::Text(text) if self != Kind::Bytes => out.extend_from_slice(text),
            Value::Text(bytes) | Value::Blob(bytes) => {
                out.extend_from_slice(b"\\x");
                let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                out.extend(digits.map(|digit| HEX_DIGITS[usize::from(digit)]));
            }
        }
    }

    /// Like `write`, for a field of a line of COPY.
    pub fn write_field(self, value: Value<'_>, out: &mut Vec<u8>) {
        match value {
            Value::Null => out.extend_from_slice(b"\\N"),
            Value::Text(text) if self != Kind::Bytes => escape(text, out),
            Value::Text(_) | Value::Blob(_) => {
                out.push(b'\\');
                self.write(value, out);
            }
            Value::Integer(_) | Value::Real(_) => self.write(value, out),
        }
    }
}

fn parse_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text.split_first()? {
        (b'-', digits) => (-1, digits),
        _ => (1, text),
    };
    digits.iter().try_fold(0_i64, |number, &byte| {
        let digit = i64::from(char::from(byte).to_digit(10)?);
        number.checked_mul(10)?.checked_add(sign * digit)
    })
}

fn parse_bytes<'a>(text: &[u8], out: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    out.clear();
    for pair in text.strip_prefix(b"\\x")?.chunks_exact(2) {
        out.push(digit(pair[0])? << 4 | digit(pair[1])?);
    }
    Some(out)
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    // Folded rather than searched, which lets the compiler test many bytes at once.
    let needs_care = |found, &byte: &u8| found | (byte == b'\\') | (byte < b' ');
    if !text.iter().fold(false, needs_care) {
        return out.extend_from_slice(text);
    }
    for &byte in text {
        match byte {
            b'\\' => out.extend_from_slice(b"\\\\"),
            b'\t' => out.extend_from_slice(b"\\t"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            _ => out.push(byte),
        }
    }
}

/// The text of a field that COPY wrote, or `None` for NULL.
pub fn unescape<'a>(field: &'a [u8], scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    if field == b"\\N" {
        return None;
    }
    if memchr::memchr(b'\\', field).is_none() {
        return Some(field);
    }
    scratch.clear();
    let mut bytes = field.iter().copied();
    while let Some(byte) = bytes.next() {
        scratch.push(match byte {
            b'\\' => match bytes.next().unwrap_or(b'\\') {
                b'b' => 0x08,
                b'f' => 0x0c,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 0x0b,
                other => other,
            },
            _ => byte,
        });
    }
    Some(scratch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_reads_back_as_the_value_that_was_written() {
        for (kind, value) in [
            (Kind::Integer, Value::Integer(i64::MIN)),
            (Kind::Integer, Value::Integer(i64::MAX)),
            (Kind::Real, Value::Real(-0.0)),
            (Kind::Real, Value::Real(5e-324)),
            (Kind::Real, Value::Real(f64::NEG_INFINITY)),
            (Kind::Real, Value::Text(b"NaN")),
            (Kind::Text, Value::Text(b"\\N")),
            (Kind::Text, Value::Text(b"a\tb\r\n\\.\n")),
            (Kind::Bytes, Value::Blob(b"\0\\\xff")),
            (Kind::Bytes, Value::Blob(b"")),
        ] {
            let (mut field, mut text, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
            kind.write_field(value, &mut field);
            assert!(!field.contains(&b'\t') && !field.contains(&b'\n'));
            let text = unescape(&field, &mut text).unwrap();
            assert_eq!(kind.read(text, &mut bytes), value);
        }
    }
}
