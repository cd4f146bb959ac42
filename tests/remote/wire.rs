//! Packets and tokens of TDS 5.0, built by hand.

use std::io::{self, Read, Write};

pub const LOGIN: u8 = 0x02;
pub const REPLY: u8 = 0x04;
pub const ATTENTION: u8 = 0x06;
pub const TOKENS: u8 = 0x0f;

pub const DONE_MORE: u16 = 0x01;
pub const DONE_ERROR: u16 = 0x02;
pub const DONE_COUNT: u16 = 0x10;
pub const DONE_ATTENTION: u16 = 0x20;

const PAYLOAD_BYTES_MAX: usize = 512 - 8;

pub fn write_message(socket: &mut impl Write, kind: u8, payload: &[u8]) -> io::Result<()> {
    let mut packets = Vec::new();
    let mut rest = payload;
    loop {
        let (part, later) = rest.split_at(rest.len().min(PAYLOAD_BYTES_MAX));
        packets.extend([kind, u8::from(later.is_empty())]);
        packets.extend((8 + part.len() as u16).to_be_bytes());
        packets.extend([0; 4]);
        packets.extend(part);
        if later.is_empty() {
            return socket.write_all(&packets);
        }
        rest = later;
    }
}

/// The message's type and its payload.
pub fn read_message(socket: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut payload = Vec::new();
    loop {
        let mut header = [0; 8];
        socket.read_exact(&mut header)?;
        let mut part = vec![0; usize::from(u16::from_be_bytes([header[2], header[3]])) - 8];
        socket.read_exact(&mut part)?;
        payload.extend(part);
        if header[1] & 1 == 1 {
            return Ok((header[0], payload));
        }
    }
}

/// Bytes behind their count, which is little-endian and `width` bytes long.
pub fn counted(width: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [&bytes.len().to_le_bytes()[..width], bytes].concat()
}

/// A token whose parts are behind a length of `width` bytes.
pub fn token(tag: u8, width: usize, parts: &[&[u8]]) -> Vec<u8> {
    [vec![tag], counted(width, parts.concat())].concat()
}

pub fn done(status: u16, count: u32) -> Vec<u8> {
    done_as(0xfd, status, count)
}

pub fn done_as(tag: u8, status: u16, count: u32) -> Vec<u8> {
    [
        &[tag][..],
        &status.to_le_bytes(),
        &[0, 0],
        &count.to_le_bytes(),
    ]
    .concat()
}

/// An EED token from line 3 of a batch on the server FAR.
pub fn message(number: u32, severity: u8, text: impl AsRef<[u8]>) -> Vec<u8> {
    message_with_flags(number, severity, text.as_ref(), 0)
}

pub fn message_with_flags(number: u32, severity: u8, text: &[u8], flags: u8) -> Vec<u8> {
    let head = [
        &number.to_le_bytes()[..],
        &[1, severity],
        &counted(1, "ZZZZZ"),
    ]
    .concat();
    let origin = [counted(1, "FAR"), counted(1, ""), vec![3, 0]].concat();
    token(
        0xe5,
        2,
        &[&head, &[flags, 0, 0], &counted(2, text), &origin],
    )
}

/// One column of a ROWFMT or a PARAMFMT. `declaration` is its type, and what follows that.
pub fn column(name: &str, flags: u8, user_type: u32, declaration: &[u8]) -> Vec<u8> {
    let name = counted(1, name);
    [
        &name[..],
        &[flags],
        &user_type.to_le_bytes(),
        declaration,
        &[0],
    ]
    .concat()
}

pub fn row_format(columns: &[Vec<u8>]) -> Vec<u8> {
    let count = (columns.len() as u16).to_le_bytes();
    token(0xee, 2, &[&count, &columns.concat()])
}

pub fn row(values: &[&[u8]]) -> Vec<u8> {
    [vec![0xd1], values.concat()].concat()
}

/// A whole reply of one row, with one varchar in it.
pub fn one_text(text: impl AsRef<[u8]>) -> Vec<u8> {
    let format = row_format(&[column("word", 0x20, 0, &[0x27, 40])]);
    [format, row(&[&counted(1, text)]), done(DONE_COUNT, 1)].concat()
}
