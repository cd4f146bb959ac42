//! The RSA exchange that keeps a 5.0 login's password from eavesdroppers.
//!
//! The server sends a public key and a nonce, and the client encrypts the nonce and the password.
//! Nothing vouches for the key, so only TLS stops someone who can alter the traffic.

use std::io;

use rsa::pkcs1::{DecodeRsaPublicKey, EncodeRsaPublicKey, LineEnding};
use rsa::{PrivateKey, PublicKey};
use sha1::Sha1;

use super::malformed;
use super::token::{Parameter, write_message};
use super::types::Raw;
use super::wire::Encoder;

const CHALLENGE: u16 = 30;
/// The same, from a server that would also encrypt commands.
const CHALLENGE_WITH_SESSION_KEY: u16 = 35;
pub const LOGIN_PASSWORD: u16 = 31;
const REMOTE_PASSWORD: u16 = 32;
const SESSION_KEY: u16 = 34;

const RSA_CIPHER: u32 = 1;
const KEY_BITS: usize = 2048;

pub type Nonce = [u8; 32];

pub fn random_bytes() -> io::Result<Nonce> {
    let mut bytes = Nonce::default();
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

/// The client's answer to a server's MSG token.
pub fn answer(id: u16, challenge: &[Raw], password: &[u8]) -> io::Result<Vec<u8>> {
    let ([CHALLENGE | CHALLENGE_WITH_SESSION_KEY], [_, Some(key), Some(nonce)]) = ([id], challenge)
    else {
        let text = format!("it asks for password cipher {id}, which is unpublished");
        return Err(malformed(text));
    };
    let pem = String::from_utf8_lossy(key);
    let key = PublicKey::from_pkcs1_pem(pem.trim_end_matches('\0'))
        .map_err(|cause| malformed(format!("its public key cannot be read ({cause})")))?;
    let encrypt = |secret: &[u8]| {
        let encrypted = key.oaep_encrypt::<Sha1>(&[nonce, secret].concat());
        encrypted.map_err(|_| malformed("the password is too long for its public key"))
    };

    let encrypted = encrypt(password)?;
    let mut out = Encoder::default();
    write_message(&mut out, LOGIN_PASSWORD, &[Parameter::Bytes(&encrypted)]);
    let for_all_servers = [Parameter::NoName, Parameter::Bytes(&encrypted)];
    write_message(&mut out, REMOTE_PASSWORD, &for_all_servers);
    if id == CHALLENGE_WITH_SESSION_KEY {
        let session_key = encrypt(&random_bytes()?)?;
        write_message(&mut out, SESSION_KEY, &[Parameter::Bytes(&session_key)]);
    }
    Ok(out.bytes)
}

/// A server's key. It lives in memory only.
pub struct ServerKey {
    private: PrivateKey,
    public_pem: String,
}

impl ServerKey {
    pub fn generate() -> io::Result<Self> {
        let private =
            PrivateKey::new(&mut getrandom::SysRng, KEY_BITS).map_err(io::Error::other)?;
        let pem = private.as_public_key().to_pkcs1_pem(LineEnding::LF);
        Ok(ServerKey {
            public_pem: pem.map_err(io::Error::other)?,
            private,
        })
    }

    pub fn write_challenge(&self, out: &mut Encoder, nonce: &Nonce) {
        let parameters = [
            Parameter::Integer(RSA_CIPHER),
            Parameter::Bytes(self.public_pem.as_bytes()),
            Parameter::Bytes(nonce),
        ];
        write_message(out, CHALLENGE, &parameters);
    }

    /// `None` if it was not encrypted for this login, which is to pass for a wrong password.
    pub fn decrypt(&self, encrypted: &[u8], nonce: &Nonce) -> Option<Vec<u8>> {
        let plain = self.private.oaep_decrypt::<Sha1>(encrypted).ok()?;
        plain.strip_prefix(nonce).map(<[u8]>::to_vec)
    }
}
