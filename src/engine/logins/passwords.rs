//! Hashes and checks passwords, with Argon2id at its recommended cost.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;

use crate::catalog::secrets::User;
use crate::error::{Code, Error, Result};

/// What the RSA login can carry beside its nonce.
const PASSWORD_BYTES_MAX: usize = 128;

/// Each hash takes 19 MB and a processor, so a crowd of logins takes turns.
static HASHING: Mutex<()> = Mutex::new(());

pub fn hash(password: &str) -> Result<String> {
    if password.is_empty() || password.len() > PASSWORD_BYTES_MAX {
        let text = format!("A password has from 1 to {PASSWORD_BYTES_MAX} bytes.");
        return Err(Error::new(Code::BadValue, text)
            .with_hint("To keep a user from logging in, write: set password null"));
    }
    let _alone = HASHING.lock();
    let hashed = Argon2::default().hash_password(password.as_bytes());
    hashed.map(|hash| hash.to_string()).map_err(|cause| {
        Error::new(
            Code::Internal,
            format!("Could not hash a password: {cause}."),
        )
    })
}

pub fn is_right(user: &User, password: &str) -> bool {
    let stored = user.password_hash.as_deref().map(PasswordHash::new);
    let Some(Ok(hash)) = stored else {
        return false;
    };
    let _alone = HASHING.lock();
    Argon2::default()
        .verify_password(password.as_bytes(), &hash)
        .is_ok()
}
