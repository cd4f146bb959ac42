//! The login record of TDS 5.0, and the capabilities that follow it.

use std::io;
use std::ops::Range;

use super::token::tag;
use super::wire::{Decoder, Encoder, Order};
use super::{malformed, version_bytes};

const RECORD_BYTES: usize = 568;

/// Each text is padded with zeros, and followed by a byte that says how much of it is used.
const HOST: Range<usize> = 0..30;
const USER: Range<usize> = 31..61;
const PASSWORD: Range<usize> = 62..92;
const PROCESS: Range<usize> = 93..123;
const APPLICATION: Range<usize> = 140..170;
const SERVER: Range<usize> = 171..201;
const REMOTE_PASSWORDS: Range<usize> = 202..457;
const LIBRARY: Range<usize> = 462..472;
const LANGUAGE: Range<usize> = 480..510;
const CHARSET: Range<usize> = 525..555;
const PACKET_SIZE: Range<usize> = 557..563;

const FORMATS: usize = 124;
const PROTOCOL: usize = 458;
const LIBRARY_VERSION: usize = 473;
const SHORT_FORMATS: usize = 477;
const SECURITY: usize = 514;
const REPORTS_CHARSET: usize = 556;

const BIG_ENDIAN_SHORTS: u8 = 2;
const RSA_WITH_NONCE: u8 = 0x80;
const RSA: u8 = 0x20;
const OLD_CIPHER: u8 = 0x01;

pub const USER_BYTES_MAX: usize = USER.end - USER.start;
pub const PASSWORD_BYTES_MAX: usize = REMOTE_PASSWORDS.end - REMOTE_PASSWORDS.start - 2;

const REQUESTS: u8 = 1;
const REFUSALS: u8 = 2;
/// Language commands, messages, attention, and every type and token that `token` reads.
const OUR_REQUESTS: [u8; 14] = [
    0x00, 0x00, 0x60, 0x09, 0x81, 0x81, 0xe8, 0x0e, 0x01, 0x01, 0xff, 0xff, 0xff, 0x12,
];
const OUR_REFUSALS: [u8; 14] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0x42, 0x08, 0, 0, 0];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protection {
    #[default]
    Clear,
    Rsa,
    /// A cipher that is unpublished, or RSA with no nonce.
    Unsupported,
}

/// Text is in the character set that the record names.
#[derive(Clone, Default, PartialEq)]
pub struct Login {
    pub order: Order,
    pub host: Vec<u8>,
    pub user: Vec<u8>,
    pub password: Vec<u8>,
    pub application: Vec<u8>,
    pub server: Vec<u8>,
    pub library: Vec<u8>,
    pub language: Vec<u8>,
    pub charset: Vec<u8>,
    pub packet_bytes: usize,
    pub protection: Protection,
    pub capabilities: Capabilities,
}

/// Two bit masks, as big-endian numbers of any length.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    requests: Vec<u8>,
    refusals: Vec<u8>,
}

impl Login {
    /// Texts that are too long are cut, so the caller checks the user and the password first.
    pub fn encode(&self) -> Vec<u8> {
        let mut record = vec![0; RECORD_BYTES];
        let mut remote_passwords = Vec::new();
        let mut password = &[][..];
        if self.protection == Protection::Clear {
            password = &self.password;
            remote_passwords = [&[0, password.len() as u8], password].concat();
        } else {
            record[SECURITY] = RSA_WITH_NONCE | RSA;
        }

        for (place, text) in [
            (HOST, &self.host[..]),
            (USER, &self.user),
            (PASSWORD, password),
            (PROCESS, std::process::id().to_string().as_bytes()),
            (APPLICATION, &self.application),
            (SERVER, &self.server),
            (REMOTE_PASSWORDS, &remote_passwords),
            (LIBRARY, &self.library),
            (LANGUAGE, &self.language),
            (CHARSET, &self.charset),
            (PACKET_SIZE, self.packet_bytes.to_string().as_bytes()),
        ] {
            let used = text.len().min(place.len());
            record[place.start..][..used].copy_from_slice(&text[..used]);
            record[place.end] = used as u8;
        }
        for (offset, bytes) in [
            // Little-endian integers, ASCII, IEEE floats; then: report database changes, no bulk.
            (FORMATS, &[0x03, 0x01, 0x06, 0x0a, 0x09, 1, 1][..]),
            (PROTOCOL, &[5, 0, 0, 0]),
            (LIBRARY_VERSION, &version_bytes()),
            (SHORT_FORMATS, &[0x00, 0x0d, 0x11]),
            (REPORTS_CHARSET, &[1]),
        ] {
            record[offset..][..bytes.len()].copy_from_slice(bytes);
        }

        let mut out = Encoder::default();
        out.raw(&record);
        self.capabilities.write(&mut out);
        out.bytes
    }

    pub fn decode(message: &[u8]) -> io::Result<Self> {
        let (record, rest) = message
            .split_at_checked(RECORD_BYTES)
            .ok_or_else(|| malformed("the login record is too short"))?;
        if record[PROTOCOL] != 5 {
            let (major, minor) = (record[PROTOCOL], record[PROTOCOL + 1]);
            return Err(malformed(format!("TDS {major}.{minor} is not spoken here")));
        }
        let text = |place: Range<usize>| {
            let used = usize::from(record[place.end]).min(place.len());
            record[place.start..][..used].to_vec()
        };
        let order = match record[FORMATS] {
            BIG_ENDIAN_SHORTS => Order::Big,
            _ => Order::Little,
        };
        let protection = match record[SECURITY] {
            flags if flags & RSA_WITH_NONCE != 0 => Protection::Rsa,
            flags if flags & (RSA | OLD_CIPHER) != 0 => Protection::Unsupported,
            _ => Protection::Clear,
        };
        let packet_size = String::from_utf8_lossy(&text(PACKET_SIZE)).trim().parse();
        Ok(Login {
            order,
            host: text(HOST),
            user: text(USER),
            password: whole_password(text(PASSWORD), &text(REMOTE_PASSWORDS)),
            application: text(APPLICATION),
            server: text(SERVER),
            library: text(LIBRARY),
            language: text(LANGUAGE),
            charset: text(CHARSET),
            packet_bytes: packet_size.unwrap_or(0),
            protection,
            capabilities: Capabilities::read(&mut Decoder::new(rest, order))?,
        })
    }
}

/// A password that is too long for its own field is whole among the remote ones.
fn whole_password(cut: Vec<u8>, remote_passwords: &[u8]) -> Vec<u8> {
    let mut entries = Decoder::new(remote_passwords, Order::Little);
    match (entries.counted(1), entries.counted(1)) {
        (Ok(server), Ok(whole)) if server.is_empty() && whole.starts_with(&cut) => whole,
        _ => cut,
    }
}

impl Default for Capabilities {
    fn default() -> Self {
        Capabilities {
            requests: OUR_REQUESTS.to_vec(),
            refusals: OUR_REFUSALS.to_vec(),
        }
    }
}

impl Capabilities {
    fn read(input: &mut Decoder<&[u8]>) -> io::Result<Self> {
        let mut found = Capabilities {
            requests: Vec::new(),
            refusals: OUR_REFUSALS.to_vec(),
        };
        if input.next_byte()? != Some(tag::CAPABILITY) {
            return Ok(found);
        }
        let mut body = input.body(2)?;
        while let Some(kind) = body.next_byte()? {
            match (kind, body.counted(1)?) {
                (REQUESTS, mask) => found.requests = mask,
                (REFUSALS, mask) => found.refusals = mask,
                _ => {}
            }
        }
        Ok(found)
    }

    /// What a server of ours grants of these.
    pub fn granted(&self) -> Self {
        let ours = OUR_REQUESTS.iter().rev().chain(std::iter::repeat(&0));
        let mut granted = self.clone();
        for (byte, allowed) in granted.requests.iter_mut().rev().zip(ours) {
            *byte &= allowed;
        }
        granted
    }

    pub fn write(&self, out: &mut Encoder) {
        out.token(tag::CAPABILITY, 2, |body| {
            for (kind, mask) in [(REQUESTS, &self.requests), (REFUSALS, &self.refusals)] {
                body.u8(kind);
                body.counted(1, mask);
            }
        });
    }

    pub fn takes_long_integers(&self) -> bool {
        has(&self.requests, 51) && !has(&self.refusals, 35)
    }

    pub fn takes_extended_errors(&self) -> bool {
        !has(&self.refusals, 2)
    }
}

fn has(mask: &[u8], capability: usize) -> bool {
    let byte = mask.iter().rev().nth(capability / 8);
    byte.is_some_and(|byte| byte >> (capability % 8) & 1 == 1)
}
