//! Our client's answer to a foreign server's RSA challenge, in the older form and the newer.

use std::net::TcpListener;

use rsa::PrivateKey;
use rsa::pkcs1::{EncodeRsaPublicKey, LineEnding};
use sha1::Sha1;

use crate::mock::{ASE, login_ack, welcome};
use crate::support::{PASSWORD, Site};
use crate::wire::{self, column, counted, done, token};

const NONCE: [u8; 32] = [9; 32];
const KEY_BYTES: usize = 256;

fn challenge(id: u8, key: &PrivateKey) -> Vec<u8> {
    let pem = key.as_public_key().to_pkcs1_pem(LineEnding::LF).unwrap() + "\0";
    let long_binary = column("", 0, 0, &[0xe1, 0xff, 0xff, 0xff, 0x7f]);
    let cipher = column("", 0, 0, &[0x38]);
    [
        login_ack(7, ASE),
        token(0x65, 1, &[&[1, id, 0]]),
        token(0xec, 2, &[&[3, 0], &cipher, &long_binary, &long_binary]),
        [vec![0xd7, 1, 0, 0, 0], counted(4, pem), counted(4, NONCE)].concat(),
        done(0, 0),
    ]
    .concat()
}

/// The id of each MSG token, and what its last parameter holds behind the nonce.
fn decrypt(mut answer: &[u8], key: &PrivateKey) -> Vec<(u8, Vec<u8>)> {
    let mut secrets = Vec::new();
    while let [0x65, 3, 1, id, 0, 0xec, length, 0, rest @ ..] = answer {
        let (format, values) = rest.split_at(usize::from(*length));
        // The PARAMS tag, an empty name if there are two parameters, and a length of four bytes.
        let values = &values[usize::from(format[0]) + 4..];
        let (encrypted, later) = values.split_at(KEY_BYTES);
        let plain = key.oaep_decrypt::<Sha1>(encrypted).unwrap();
        secrets.push((*id, plain.strip_prefix(&NONCE).unwrap().to_vec()));
        answer = later;
    }
    assert!(answer.is_empty());
    secrets
}

#[test]
fn the_password_is_encrypted_with_the_nonce_and_a_session_key_is_added_if_asked_for() {
    let key = PrivateKey::new(&mut getrandom::SysRng, 8 * KEY_BYTES).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (site, address) = (Site::new(), listener.local_addr().unwrap().to_string());

    for (id, expected_ids) in [(30, &[31, 32][..]), (35, &[31, 32, 34])] {
        let shell = site.spawn(&["-S", &address, "-Usa", "-P", PASSWORD, "-X", "-C", "exit"]);
        let (mut socket, _) = listener.accept().unwrap();
        let mut exchange = |reply: &[u8]| {
            let (_, request) = wire::read_message(&mut socket).unwrap();
            wire::write_message(&mut socket, wire::REPLY, reply).unwrap();
            request
        };
        exchange(&challenge(id, &key));
        let answer = exchange(&welcome(ASE, "utf8"));
        exchange(&done(0, 0));
        shell.finish().assert_success();

        let (ids, secrets): (Vec<u8>, Vec<Vec<u8>>) = decrypt(&answer, &key).into_iter().unzip();
        assert_eq!(ids, expected_ids);
        assert_eq!(secrets[..2], [PASSWORD.as_bytes(); 2]);
        assert!(
            secrets[2..]
                .iter()
                .all(|session_key| session_key.len() == 32)
        );
    }
}
