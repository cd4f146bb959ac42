//! Turns the bytes of a script into lines of text, however an editor saved them.
//!
//! A line is yielded as soon as its break has arrived, so nothing here may look far ahead: UTF-16
//! is told from the first two bytes, and any other encoding line by line.

use std::io::{self, BufRead, Bytes, ErrorKind};
use std::iter::Peekable;

use crate::charset::Charset;
use crate::rcl::{Language, Scanner};

const CARRIAGE_RETURN: u16 = b'\r' as u16;
const LINE_FEED: u16 = b'\n' as u16;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The lines of a script as text, without their line breaks.
pub fn decoded_lines(reader: impl BufRead) -> impl Iterator<Item = io::Result<String>> {
    Lines::new(reader, Charset::default())
}

/// How bytes make up the units of text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Bytes,
    Utf16LittleEndian,
    Utf16BigEndian,
}

pub(super) struct Lines<R: BufRead> {
    bytes: Peekable<Bytes<R>>,
    pub charset: Charset,
    /// `None` until the first bytes have been seen.
    form: Option<Form>,
    unit_ahead: Option<u16>,
    lines_read: usize,
    /// The last line ended at a carriage return, whose line feed may yet come.
    follows_carriage_return: bool,
    /// Some line has ended at a carriage return with no line feed.
    has_lone_returns: bool,
    has_failed: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(reader: R, charset: Charset) -> Self {
        Lines {
            bytes: reader.bytes().peekable(),
            charset,
            form: None,
            unit_ahead: None,
            lines_read: 0,
            follows_carriage_return: false,
            has_lone_returns: false,
            has_failed: false,
        }
    }

    /// The next line, which is no part of a command: a quote in it opens no string.
    pub fn free_text(&mut self) -> io::Result<Option<String>> {
        self.read_line(false)
    }

    fn read_line(&mut self, may_hold_strings: bool) -> io::Result<Option<String>> {
        self.finish_line_break()?;
        let mut units = Vec::new();

        loop {
            match self.next_unit()? {
                None if units.is_empty() => return Ok(None),
                None | Some(LINE_FEED) => break,
                Some(CARRIAGE_RETURN) => {
                    let is_value = may_hold_strings && self.stops_inside_string(&units);
                    if !is_value || self.peek_unit()? == Some(LINE_FEED) {
                        self.follows_carriage_return = true;
                        break;
                    }
                    units.push(CARRIAGE_RETURN);
                }
                Some(unit) => units.push(unit),
            }
        }

        self.lines_read += 1;
        match self.decode(&units) {
            Ok(line) => Ok(Some(line)),
            Err(fault) => Err(invalid(format!("line {} {fault}", self.lines_read))),
        }
    }

    fn finish_line_break(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.follows_carriage_return) {
            return Ok(());
        }
        match self.peek_unit()? {
            Some(LINE_FEED) => self.unit_ahead = None,
            _ => self.has_lone_returns = true,
        }
        Ok(())
    }

    /// A carriage return there is part of a value, unless the script ends its lines with them.
    fn stops_inside_string(&self, units: &[u16]) -> bool {
        if self.has_lone_returns {
            return false;
        }
        let mut scanner = Scanner::new(Language::Rcl);
        scanner.feed(&self.decode(units).unwrap_or_default());
        scanner.is_inside_string()
    }

    /// The error completes "line 3 ...".
    fn decode(&self, units: &[u16]) -> Result<String, String> {
        let mut line = if self.form == Some(Form::Bytes) {
            let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
            self.charset.decode(&bytes)?
        } else {
            String::from_utf16(units).map_err(|_| "is not valid UTF-16")?
        };
        if self.lines_read <= 1 && line.starts_with(BYTE_ORDER_MARK) {
            line.remove(0);
        }
        Ok(line)
    }

    fn peek_unit(&mut self) -> io::Result<Option<u16>> {
        self.unit_ahead = self.next_unit()?;
        Ok(self.unit_ahead)
    }

    fn next_unit(&mut self) -> io::Result<Option<u16>> {
        if let Some(unit) = self.unit_ahead.take() {
            return Ok(Some(unit));
        }
        let Some(first) = self.bytes.next().transpose()? else {
            return Ok(None);
        };
        let form = match self.form {
            Some(form) => form,
            None => self.detect_form(first),
        };
        if form == Form::Bytes {
            return Ok(Some(u16::from(first)));
        }

        let Some(second) = self.bytes.next().transpose()? else {
            return Err(invalid("it stops in the middle of a UTF-16 character"));
        };
        match [first, second] {
            [0, 0] => Err(invalid("it is UTF-32, or not text; save it as UTF-8")),
            pair if form == Form::Utf16BigEndian => Ok(Some(u16::from_be_bytes(pair))),
            pair => Ok(Some(u16::from_le_bytes(pair))),
        }
    }

    /// With no byte-order mark, UTF-16 shows in the zero half of the first character.
    fn detect_form(&mut self, first: u8) -> Form {
        let second = self.bytes.peek().and_then(|byte| byte.as_ref().ok());
        let form = match (first, second) {
            (0xff, Some(0xfe)) | (_, Some(0)) => Form::Utf16LittleEndian,
            (0xfe, Some(0xff)) | (0, Some(_)) => Form::Utf16BigEndian,
            (0xef, Some(0xbb)) => {
                // The start of UTF-8's mark, which knows better than a flag does.
                self.charset = Charset::default();
                Form::Bytes
            }
            _ => Form::Bytes,
        };
        self.form = Some(form);
        form
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let line = self.read_line(true);
        self.has_failed = line.is_err();
        line.transpose()
    }
}

fn invalid(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason.into())
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    /// One byte at a time, as a slow pipe delivers them.
    fn read(bytes: &[u8]) -> io::Result<Vec<String>> {
        decoded_lines(BufReader::with_capacity(1, bytes)).collect()
    }

    #[test]
    fn every_line_break_counts_once() {
        assert_eq!(read(b"a\r\nb\nc\r\rd").unwrap(), ["a", "b", "c", "", "d"]);
        assert_eq!(read(b"'a\r\nb'\r\n").unwrap(), ["'a", "b'"]);
        assert_eq!(read(b"/*\r*/\r'a\rb'").unwrap(), ["/*", "*/", "'a", "b'"]);
    }

    #[test]
    fn a_carriage_return_in_a_value_is_kept() {
        assert_eq!(read(b"'a\rb'\ngo\n").unwrap(), ["'a\rb'", "go"]);
        assert_eq!(read(b"'a\rb'\rgo\r").unwrap(), ["'a\rb'", "go"]);
    }

    #[test]
    fn half_of_a_utf_16_character_is_no_line_break() {
        let units = "a\u{10a}\u{d0a}🦀\nb".encode_utf16();
        let bytes: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(&bytes).unwrap(), ["a\u{10a}\u{d0a}🦀", "b"]);
    }

    #[test]
    fn broken_text_is_an_error_and_never_a_guess() {
        for (bytes, reason) in [
            (&b"a\0\n\0\0\xd8\n\0"[..], "line 2 is not valid UTF-16"),
            (b"a\0b", "middle of a UTF-16 character"),
            (b"\xff\xfe\0\0a\0\0\0", "UTF-32"),
            (b"\0\0\xfe\xff\0\0\0a", "UTF-32"),
        ] {
            let error = read(bytes).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
