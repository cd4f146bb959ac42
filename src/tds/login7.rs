//! How a client of TDS 7.x introduces itself: PRELOGIN, which settles TLS, and then LOGIN7.

use std::io;
use std::sync::Arc;

use super::packet::{PACKET_BYTES_MAX, PacketReader, PacketWriter, kind};
use super::wire::{Decoder, Order, from_utf16};
use super::{Address, Limit, Stream, malformed, version_bytes};

/// What each side says about TLS.
pub mod encryption {
    pub const LOGIN_ONLY: u8 = 0;
    pub const ON: u8 = 1;
    pub const UNSUPPORTED: u8 = 2;
    pub const REQUIRED: u8 = 3;
}

pub const VERSION_7_1: u32 = 0x7100_0000;
/// From this version on, batches have headers, and counts and line numbers are wider.
pub const VERSION_7_2: u32 = 0x7200_0000;
const VERSION_7_4: u32 = 0x7400_0004;

const ENCRYPTION_OPTION: u8 = 1;
const END_OF_OPTIONS: u8 = 0xff;

pub struct Login7 {
    pub version: u32,
    pub packet_bytes: usize,
    pub user: String,
    pub password: String,
    pub application: String,
    pub database: String,
}

/// Asks a server, on a connection that goes no further than PRELOGIN.
pub fn offers_tls(address: &Address, limit: &Limit) -> io::Result<bool> {
    let stream = Stream::new(address.connect(limit)?, limit.clone())?;
    let mut output = PacketWriter::new(Arc::clone(&stream), kind::PRELOGIN);
    output.send_message(&prelogin(encryption::LOGIN_ONLY))?;

    let answer = PacketReader::new(stream).read_message(PACKET_BYTES_MAX)?;
    let stated = answer.payload.and_then(|it| stated_encryption(&it).ok());
    let stated = stated.ok_or_else(|| malformed("it does not speak TDS 7"))?;
    Ok(stated != encryption::UNSUPPORTED)
}

/// What a PRELOGIN says about TLS.
pub fn stated_encryption(prelogin: &[u8]) -> io::Result<u8> {
    let mut options = Decoder::new(prelogin, Order::Big);
    loop {
        let id = options.u8()?;
        if id == END_OF_OPTIONS {
            return Ok(encryption::UNSUPPORTED);
        }
        let (offset, _length) = (options.u16()?, options.u16()?);
        if id == ENCRYPTION_OPTION {
            let wish = prelogin.get(usize::from(offset)).copied();
            return wish.ok_or_else(|| malformed("PRELOGIN points outside itself"));
        }
    }
}

/// It has the same form in both directions.
pub fn prelogin(encryption: u8) -> Vec<u8> {
    let version = [&version_bytes()[..], &[0, 0]].concat();
    // By their ids: version, encryption, instance, thread, and MARS.
    let values: [&[u8]; 5] = [&version, &[encryption], &[0], &[], &[0]];

    let mut message = Vec::new();
    let mut offset = 5 * values.len() + 1;
    for (id, value) in values.iter().enumerate() {
        message.push(id as u8);
        message.extend((offset as u16).to_be_bytes());
        message.extend((value.len() as u16).to_be_bytes());
        offset += value.len();
    }
    message.push(END_OF_OPTIONS);
    message.extend(values.concat());
    message
}

impl Login7 {
    pub fn decode(record: &[u8]) -> io::Result<Self> {
        let outside = || malformed("LOGIN7 points outside itself");
        let at =
            |offset: usize| Decoder::new(record.get(offset..).unwrap_or_default(), Order::Little);
        let bytes = |place: usize| {
            let (offset, units) = (at(place).u16()?, at(place + 2).u16()?);
            let text = record.get(offset.into()..).unwrap_or_default();
            text.get(..2 * usize::from(units)).ok_or_else(outside)
        };
        let text = |bytes: &[u8]| from_utf16(bytes).unwrap_or_else(|lossy| lossy);

        let unscramble = |byte: &u8| (byte ^ 0xa5).rotate_left(4);
        let password: Vec<u8> = bytes(44)?.iter().map(unscramble).collect();
        Ok(Login7 {
            version: at(4).u32()?.min(VERSION_7_4),
            packet_bytes: at(8).u32()? as usize,
            user: text(bytes(40)?),
            password: text(&password),
            application: text(bytes(48)?),
            database: text(bytes(68)?),
        })
    }
}

/// The text of a batch, as UTF-16.
pub fn batch_text(message: &[u8], version: u32) -> io::Result<&[u8]> {
    if version < VERSION_7_2 {
        return Ok(message);
    }
    let header_bytes = Decoder::new(message, Order::Little).u32()?;
    let text = message.get(header_bytes as usize..);
    text.ok_or_else(|| malformed("a batch is shorter than its headers"))
}
