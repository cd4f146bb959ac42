//! The data types of TDS 5.0: how a column is described, and how long each value is.

use std::io::{self, Read};

use super::malformed;
use super::wire::Decoder;

pub mod code {
    pub const IMAGE: u8 = 0x22;
    pub const TEXT: u8 = 0x23;
    pub const VARBINARY: u8 = 0x25;
    pub const INTEGER: u8 = 0x26;
    pub const VARCHAR: u8 = 0x27;
    pub const INT4: u8 = 0x38;
    pub const NUMERIC: u8 = 0x6c;
    pub const FLOAT: u8 = 0x6d;
    pub const LONG_CHAR: u8 = 0xaf;
    pub const LONG_BINARY: u8 = 0xe1;
}

const IS_HIDDEN: u32 = 0x01;
const HAS_STATUS: u32 = 0x08;
/// In the status byte that may come before a value.
const IS_NULL: u8 = 0x01;
/// The user types under which long binary data is UTF-16 text.
const UNICODE_USER_TYPES: [u32; 2] = [34, 35];

/// What a value's bytes stand for. Their number picks the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// One byte is unsigned all the same.
    Signed,
    Unsigned,
    Bit,
    Float,
    Money,
    Decimal,
    DateTime,
    Date,
    Time,
    BigDateTime,
    BigTime,
    Text,
    Unicode,
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Framing {
    Fixed(u8),
    Short,
    Decimal,
    BigTime,
    Long,
    Large,
}

fn classify(code: u8) -> Option<(Framing, Meaning)> {
    use Framing::{Fixed, Large, Long, Short};

    Some(match code {
        0x30 | 0x40 => (Fixed(1), Meaning::Unsigned),
        0x34 => (Fixed(2), Meaning::Signed),
        code::INT4 => (Fixed(4), Meaning::Signed),
        0xbf => (Fixed(8), Meaning::Signed),
        0x41 => (Fixed(2), Meaning::Unsigned),
        0x42 => (Fixed(4), Meaning::Unsigned),
        0x43 => (Fixed(8), Meaning::Unsigned),
        0x32 => (Fixed(1), Meaning::Bit),
        0x3b => (Fixed(4), Meaning::Float),
        0x3e => (Fixed(8), Meaning::Float),
        0x7a => (Fixed(4), Meaning::Money),
        0x3c => (Fixed(8), Meaning::Money),
        0x3a => (Fixed(4), Meaning::DateTime),
        0x3d => (Fixed(8), Meaning::DateTime),
        0x31 => (Fixed(4), Meaning::Date),
        0x33 => (Fixed(4), Meaning::Time),
        code::INTEGER => (Short, Meaning::Signed),
        0x44 => (Short, Meaning::Unsigned),
        0x68 => (Short, Meaning::Bit),
        code::FLOAT => (Short, Meaning::Float),
        0x6e => (Short, Meaning::Money),
        0x6f => (Short, Meaning::DateTime),
        0x7b => (Short, Meaning::Date),
        0x93 => (Short, Meaning::Time),
        0x2f | code::VARCHAR => (Short, Meaning::Text),
        0x2d | code::VARBINARY => (Short, Meaning::Binary),
        0x6a | code::NUMERIC => (Framing::Decimal, Meaning::Decimal),
        0xbb => (Framing::BigTime, Meaning::BigDateTime),
        0xbc => (Framing::BigTime, Meaning::BigTime),
        code::LONG_CHAR => (Long, Meaning::Text),
        code::LONG_BINARY => (Long, Meaning::Binary),
        code::TEXT | 0xa3 => (Large, Meaning::Text),
        code::IMAGE => (Large, Meaning::Binary),
        0xae => (Large, Meaning::Unicode),
        _ => return None,
    })
}

/// A column or a parameter.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Vec<u8>,
    pub user_type: u32,
    pub meaning: Meaning,
    /// The most bytes that a value has.
    pub length: u32,
    pub precision: u8,
    pub scale: u8,
    flags: u32,
    framing: Framing,
}

/// The bytes of a value, or `None` for NULL.
pub type Raw = Option<Vec<u8>>;

impl Field {
    /// Reads what follows a field's name and flags.
    pub fn read(input: &mut Decoder<impl Read>, name: Vec<u8>, flags: u32) -> io::Result<Self> {
        let user_type = input.u32()?;
        let code = input.u8()?;
        let (framing, mut meaning) = classify(code)
            .ok_or_else(|| malformed(format!("the data type 0x{code:02x} is unknown")))?;
        if code == code::LONG_BINARY && UNICODE_USER_TYPES.contains(&user_type) {
            meaning = Meaning::Unicode;
        }

        let length = match framing {
            Framing::Fixed(length) => length.into(),
            Framing::Short | Framing::Decimal | Framing::BigTime => input.u8()?.into(),
            Framing::Long | Framing::Large => input.u32()?,
        };
        let (mut precision, mut scale) = (0, 0);
        match framing {
            Framing::Decimal => (precision, scale) = (input.u8()?, input.u8()?),
            Framing::BigTime => scale = input.u8()?,
            Framing::Large => drop(input.counted(2)?),
            _ => {}
        }
        let _locale = input.counted(1)?;
        Ok(Field {
            name,
            user_type,
            meaning,
            length,
            precision,
            scale,
            flags,
            framing,
        })
    }

    pub fn is_hidden(&self) -> bool {
        self.flags & IS_HIDDEN != 0
    }

    pub fn is_large_object(&self) -> bool {
        self.framing == Framing::Large
    }

    pub fn read_value(&self, input: &mut Decoder<impl Read>) -> io::Result<Raw> {
        const TIMESTAMP_BYTES: u64 = 8;

        if self.flags & HAS_STATUS != 0 && input.u8()? & IS_NULL != 0 {
            return Ok(None);
        }
        let bytes = match self.framing {
            Framing::Fixed(length) => input.raw(length.into())?,
            Framing::Short | Framing::Decimal | Framing::BigTime => input.counted(1)?,
            Framing::Long => input.counted(4)?,
            Framing::Large => {
                if input.counted(1)?.is_empty() {
                    return Ok(None);
                }
                input.raw(TIMESTAMP_BYTES)?;
                return input.counted(4).map(Some);
            }
        };
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }
}
