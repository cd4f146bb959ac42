//! Integers and counted strings, in the byte order that the client chose at its login.

use std::io::{self, ErrorKind, Read};

use super::malformed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Little,
    Big,
}

#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
    order: Order,
}

impl Encoder {
    pub fn new(order: Order) -> Self {
        Encoder {
            bytes: Vec::new(),
            order,
        }
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn u8(&mut self, value: u8) {
        self.bytes.push(value);
    }

    pub fn u16(&mut self, value: u16) {
        self.number(value.into(), 2);
    }

    pub fn u32(&mut self, value: u32) {
        self.number(value.into(), 4);
    }

    /// The low `width` bytes of `value`.
    pub fn number(&mut self, value: u64, width: usize) {
        match self.order {
            Order::Little => self.raw(&value.to_le_bytes()[..width]),
            Order::Big => self.raw(&value.to_be_bytes()[8 - width..]),
        }
    }

    /// Bytes behind their count, which takes `width` bytes and which the caller has made fit.
    pub fn counted(&mut self, width: usize, bytes: &[u8]) {
        self.number(bytes.len() as u64, width);
        self.raw(bytes);
    }

    /// A token whose body is behind a length of `width` bytes.
    pub fn token(&mut self, tag: u8, width: usize, write_body: impl FnOnce(&mut Encoder)) {
        let mut body = Encoder::new(self.order);
        write_body(&mut body);
        self.u8(tag);
        self.counted(width, &body.bytes);
    }
}

pub struct Decoder<R> {
    input: R,
    pub order: Order,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R, order: Order) -> Self {
        Decoder { input, order }
    }

    /// `None` at the end of the input.
    pub fn next_byte(&mut self) -> io::Result<Option<u8>> {
        let mut byte = [0];
        Ok((self.input.read(&mut byte)? > 0).then_some(byte[0]))
    }

    pub fn u8(&mut self) -> io::Result<u8> {
        self.next_byte()?.ok_or_else(cut_short)
    }

    pub fn u16(&mut self) -> io::Result<u16> {
        self.number(2).map(|value| value as u16)
    }

    pub fn u32(&mut self) -> io::Result<u32> {
        self.number(4).map(|value| value as u32)
    }

    pub fn number(&mut self, width: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        let place = match self.order {
            Order::Little => &mut bytes[..width],
            Order::Big => &mut bytes[8 - width..],
        };
        match self.input.read_exact(place) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Err(cut_short()),
            outcome => outcome?,
        }
        Ok(match self.order {
            Order::Little => u64::from_le_bytes(bytes),
            Order::Big => u64::from_be_bytes(bytes),
        })
    }

    /// Grows as the bytes arrive, so that a wrong length cannot claim memory.
    pub fn raw(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(1024) as usize);
        let count = self.input.by_ref().take(length).read_to_end(&mut bytes)?;
        if (count as u64) < length {
            return Err(cut_short());
        }
        Ok(bytes)
    }

    /// Bytes behind their count, which takes `width` bytes.
    pub fn counted(&mut self, width: usize) -> io::Result<Vec<u8>> {
        let length = self.number(width)?;
        self.raw(length)
    }

    /// The body of a token, behind a length of `width` bytes.
    pub fn body(&mut self, width: usize) -> io::Result<Decoder<io::Cursor<Vec<u8>>>> {
        let bytes = self.counted(width)?;
        Ok(Decoder::new(io::Cursor::new(bytes), self.order))
    }
}

fn cut_short() -> io::Error {
    malformed("a message ends in the middle of a token")
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The error has the text with its bad units replaced.
pub fn from_utf16(bytes: &[u8]) -> Result<String, String> {
    let (text, had_errors) = encoding_rs::UTF_16LE.decode_without_bom_handling(bytes);
    match had_errors {
        false => Ok(text.into_owned()),
        true => Err(text.into_owned()),
    }
}
