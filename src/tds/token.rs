//! Reads the tokens of TDS 5.0, in requests and in replies.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use super::malformed;
use super::types::{Field, Raw};
use super::wire::{Decoder, Encoder};

pub mod tag {
    pub const PARAMETER_FORMAT_WIDE: u8 = 0x20;
    pub const LANGUAGE: u8 = 0x21;
    pub const ROW_FORMAT_WIDE: u8 = 0x61;
    pub const MESSAGE: u8 = 0x65;
    pub const LOGOUT: u8 = 0x71;
    pub const RETURN_STATUS: u8 = 0x79;
    pub const COLUMN_METADATA: u8 = 0x81;
    pub const OPTION: u8 = 0xa6;
    pub const COMPUTE_FORMAT: u8 = 0xa8;
    pub const ERROR: u8 = 0xaa;
    pub const INFO: u8 = 0xab;
    pub const LOGIN_ACK: u8 = 0xad;
    pub const ROW: u8 = 0xd1;
    pub const COMPUTE_ROW: u8 = 0xd3;
    pub const PARAMETERS: u8 = 0xd7;
    pub const CAPABILITY: u8 = 0xe2;
    pub const ENVIRONMENT: u8 = 0xe3;
    pub const EXTENDED_ERROR: u8 = 0xe5;
    pub const PARAMETER_FORMAT: u8 = 0xec;
    pub const ROW_FORMAT: u8 = 0xee;
    pub const DONE: u8 = 0xfd;
    pub const DONE_PROCEDURE: u8 = 0xfe;
    pub const DONE_IN_PROCEDURE: u8 = 0xff;
}

/// The bits of a DONE token's status.
pub mod done {
    pub const MORE: u16 = 0x01;
    pub const ERROR: u16 = 0x02;
    pub const COUNT: u16 = 0x10;
    pub const ATTENTION: u16 = 0x20;
}

/// What an ENVCHANGE token changes.
pub mod environment {
    pub const DATABASE: u8 = 1;
    pub const CHARSET: u8 = 3;
    pub const PACKET_SIZE: u8 = 4;
}

/// The outcomes that a LOGINACK token reports.
pub mod verdict {
    pub const ACCEPTED: u8 = 5;
    pub const REFUSED: u8 = 6;
    pub const NEGOTIATE: u8 = 7;
}

/// A message of a higher severity is an error.
pub const INFORMATION_SEVERITY: u8 = 10;

/// In several tokens: a PARAMFMT and a PARAMS that belong to this token follow it.
const HAS_PARAMETERS: u8 = 0x01;

/// Marks an output parameter. Among a column's flags, the same bit would hide it.
const IS_RETURNED: u32 = 0x01;

pub type Fields = Arc<[Field]>;

/// Text is left as bytes, since only the session knows its character set.
#[derive(Debug)]
pub enum Token {
    Language {
        text: Vec<u8>,
        has_parameters: bool,
    },
    Logout,
    Option,
    LoginAck {
        verdict: u8,
        product: Vec<u8>,
    },
    /// What changes, and its new value.
    Environment(Vec<(u8, Vec<u8>)>),
    Notice(Notice),
    Message {
        id: u16,
        parameters: Vec<Raw>,
    },
    Columns(Fields),
    Row(Vec<Raw>),
    /// The row of a `compute` clause, with its own columns.
    Computed(Fields, Vec<Raw>),
    /// A procedure's output parameters.
    Parameters(Fields, Vec<Raw>),
    ReturnStatus(i32),
    Done {
        tag: u8,
        status: u16,
        count: u32,
    },
    Skipped,
}

/// An error or a piece of information.
#[derive(Debug)]
pub struct Notice {
    pub number: u32,
    pub state: u8,
    pub severity: u8,
    pub text: Vec<u8>,
    pub server: Vec<u8>,
    pub procedure: Vec<u8>,
    pub line: u16,
}

/// Remembers the formats that later tokens are laid out by.
#[derive(Default)]
pub struct TokenReader {
    columns: Fields,
    computed: BTreeMap<u16, Fields>,
}

impl TokenReader {
    /// `None` at the end of the message.
    pub fn next(&mut self, input: &mut Decoder<impl Read>) -> io::Result<Option<Token>> {
        let Some(tag) = input.next_byte()? else {
            return Ok(None);
        };
        Ok(Some(match tag {
            tag::ROW if self.columns.is_empty() => return Err(malformed("a row has no format")),
            tag::ROW => Token::Row(read_values(input, &self.columns)?),
            tag::ROW_FORMAT | tag::ROW_FORMAT_WIDE => {
                self.columns = read_format(input, tag)?;
                Token::Columns(Arc::clone(&self.columns))
            }
            tag::DONE | tag::DONE_PROCEDURE | tag::DONE_IN_PROCEDURE => {
                let (status, _transaction, count) = (input.u16()?, input.u16()?, input.u32()?);
                Token::Done { tag, status, count }
            }
            tag::EXTENDED_ERROR | tag::ERROR | tag::INFO => Token::Notice(read_notice(input, tag)?),
            tag::LANGUAGE => {
                let length = input.u32()?.saturating_sub(1);
                let has_parameters = input.u8()? & HAS_PARAMETERS != 0;
                let text = input.raw(length.into())?;
                Token::Language {
                    text,
                    has_parameters,
                }
            }
            tag::MESSAGE => read_message(input)?,
            tag::PARAMETER_FORMAT | tag::PARAMETER_FORMAT_WIDE => {
                let (fields, values) = read_parameters(input, tag)?;
                Token::Parameters(fields, values)
            }
            tag::COMPUTE_FORMAT => {
                let (id, fields) = read_compute_format(&mut input.body(2)?)?;
                self.computed.insert(id, fields);
                Token::Skipped
            }
            tag::COMPUTE_ROW => {
                let fields = self.computed.get(&input.u16()?);
                let fields = fields.ok_or_else(|| malformed("a computed row has no format"))?;
                Token::Computed(Arc::clone(fields), read_values(input, fields)?)
            }
            tag::RETURN_STATUS => Token::ReturnStatus(input.u32()? as i32),
            tag::LOGIN_ACK => {
                let mut body = input.body(2)?;
                let (verdict, _protocol, product) = (body.u8()?, body.u32()?, body.counted(1)?);
                Token::LoginAck { verdict, product }
            }
            tag::ENVIRONMENT => read_environment(&mut input.body(2)?)?,
            tag::LOGOUT => input.u8().map(|_| Token::Logout)?,
            tag::OPTION => input.counted(2).map(|_| Token::Option)?,
            tag::CAPABILITY | 0xa2 | 0xa4 | 0xa5 | 0xa7 | 0xa9 | 0xae | 0xaf | 0xe6 | 0xe7 => {
                input.counted(2).map(|_| Token::Skipped)?
            }
            0x22 => input.counted(4).map(|_| Token::Skipped)?,
            0x7c => input.raw(8).map(|_| Token::Skipped)?,
            _ => return Err(malformed(format!("the token 0x{tag:02x} is unknown"))),
        }))
    }
}

fn read_values(input: &mut Decoder<impl Read>, fields: &[Field]) -> io::Result<Vec<Raw>> {
    fields.iter().map(|field| field.read_value(input)).collect()
}

fn read_format(input: &mut Decoder<impl Read>, tag: u8) -> io::Result<Fields> {
    let is_wide = tag == tag::ROW_FORMAT_WIDE || tag == tag::PARAMETER_FORMAT_WIDE;
    let mut body = input.body(if is_wide { 4 } else { 2 })?;
    let count = body.u16()?;
    let mut read_field = || {
        let mut name = body.counted(1)?;
        if tag == tag::ROW_FORMAT_WIDE {
            let _table = [body.counted(1)?, body.counted(1)?, body.counted(1)?];
            let column = body.counted(1)?;
            if name.is_empty() {
                name = column;
            }
        }
        let mut flags = body.number(if is_wide { 4 } else { 1 })? as u32;
        if tag == tag::PARAMETER_FORMAT || tag == tag::PARAMETER_FORMAT_WIDE {
            flags &= !IS_RETURNED;
        }
        Field::read(&mut body, name, flags)
    };
    (0..count).map(|_| read_field()).collect()
}

fn read_compute_format(body: &mut Decoder<impl Read>) -> io::Result<(u16, Fields)> {
    let (id, count) = (body.u16()?, body.u8()?);
    let mut read_field = || {
        let (operator, _column) = (body.u8()?, body.u8()?);
        let name = match operator {
            0x4b | 0x4c | 0x61 => "count",
            0x4d | 0x4e => "sum",
            0x4f | 0x50 => "avg",
            0x51 => "min",
            0x52 => "max",
            _ => "compute",
        };
        Field::read(body, name.into(), 0)
    };
    let fields: io::Result<Fields> = (0..count).map(|_| read_field()).collect();
    Ok((id, fields?))
}

/// Reads the rest of a format whose tag was `tag`, and the values that follow it.
fn read_parameters(input: &mut Decoder<impl Read>, tag: u8) -> io::Result<(Fields, Vec<Raw>)> {
    let missing = || malformed("parameters are announced and do not follow");
    if tag != tag::PARAMETER_FORMAT && tag != tag::PARAMETER_FORMAT_WIDE {
        return Err(missing());
    }
    let fields = read_format(input, tag)?;
    if input.u8()? != tag::PARAMETERS {
        return Err(missing());
    }
    let values = read_values(input, &fields)?;
    Ok((fields, values))
}

fn read_attached(input: &mut Decoder<impl Read>, flags: u8) -> io::Result<Vec<Raw>> {
    if flags & HAS_PARAMETERS == 0 {
        return Ok(Vec::new());
    }
    let tag = input.u8()?;
    read_parameters(input, tag).map(|(_, values)| values)
}

fn read_message(input: &mut Decoder<impl Read>) -> io::Result<Token> {
    let mut body = input.body(1)?;
    let (flags, id) = (body.u8()?, body.u16()?);
    let parameters = read_attached(input, flags)?;
    Ok(Token::Message { id, parameters })
}

fn read_notice(input: &mut Decoder<impl Read>, tag: u8) -> io::Result<Notice> {
    let mut body = input.body(2)?;
    let (number, state, severity) = (body.u32()?, body.u8()?, body.u8()?);
    if tag == tag::EXTENDED_ERROR {
        let (_sql_state, flags, _transaction) = (body.counted(1)?, body.u8()?, body.u16()?);
        read_attached(input, flags)?;
    }
    Ok(Notice {
        number,
        state,
        severity,
        text: body.counted(2)?,
        server: body.counted(1)?,
        procedure: body.counted(1)?,
        line: body.u16()?,
    })
}

fn read_environment(body: &mut Decoder<impl Read>) -> io::Result<Token> {
    let mut changes = Vec::new();
    while let Some(kind) = body.next_byte()? {
        let (new, _old) = (body.counted(1)?, body.counted(1)?);
        changes.push((kind, new));
    }
    Ok(Token::Environment(changes))
}

/// A parameter of a MSG token.
pub enum Parameter<'a> {
    Integer(u32),
    NoName,
    Bytes(&'a [u8]),
}

pub fn write_message(out: &mut Encoder, id: u16, parameters: &[Parameter<'_>]) {
    use super::types::code;

    out.token(tag::MESSAGE, 1, |body| {
        body.u8(HAS_PARAMETERS);
        body.u16(id);
    });
    out.token(tag::PARAMETER_FORMAT, 2, |body| {
        body.u16(parameters.len() as u16);
        for parameter in parameters {
            // No name, no flags and no user type.
            body.raw(&[0; 6]);
            match parameter {
                Parameter::Integer(_) => body.u8(code::INT4),
                Parameter::NoName => body.raw(&[code::VARCHAR, u8::MAX]),
                // FreeTDS takes the declared length for that of the value.
                Parameter::Bytes(bytes) => {
                    body.u8(code::LONG_BINARY);
                    body.u32(bytes.len() as u32);
                }
            }
            body.u8(0);
        }
    });
    out.u8(tag::PARAMETERS);
    for parameter in parameters {
        match parameter {
            Parameter::Integer(value) => out.u32(*value),
            Parameter::NoName => out.u8(0),
            Parameter::Bytes(bytes) => out.counted(4, bytes),
        }
    }
}
