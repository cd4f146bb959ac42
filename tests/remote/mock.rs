//! A TDS 5.0 server that is not ours. It answers as its test says, and notes all that it is sent.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use crate::support::{Outcome, Process, Site, wait_until};
use crate::wire::{self, counted, done, token};

pub const REPLICATION_SERVER: &str = "Replication Server";
pub const ASE: &str = "ASE";

pub enum Action {
    Reply(Vec<u8>),
    /// Says nothing until the client cancels, and then sends these packets as they are.
    AwaitAttention(Vec<u8>),
    HangUp,
}

#[derive(Default)]
struct Heard {
    logins: Vec<Vec<u8>>,
    /// The text of each language command. Anything else is described in angle brackets.
    requests: Vec<Vec<u8>>,
}

type Script = dyn Fn(&[u8]) -> Action + Send + Sync;

pub struct Mock {
    pub address: String,
    heard: Arc<Mutex<Heard>>,
}

/// The reply that lets a client in.
pub fn welcome(product: &str, charset: &str) -> Vec<u8> {
    let all_requests = [&[1, 14][..], &[0xff; 14]].concat();
    let no_refusals = [&[2, 14][..], &[0; 14]].concat();
    [
        token(0xe3, 2, &[&[3], &counted(1, charset), &[0]]),
        wire::message(5701, 10, "Changed database context to 'master'.\n"),
        token(0xe3, 2, &[&[4], &counted(1, "512"), &counted(1, "512")]),
        login_ack(5, product),
        token(0xe2, 2, &[&all_requests, &no_refusals]),
        done(0, 0),
    ]
    .concat()
}

pub fn login_ack(verdict: u8, product: &str) -> Vec<u8> {
    let (protocol, version) = ([5, 0, 0, 0], [16, 0, 0, 0]);
    token(
        0xad,
        2,
        &[&[verdict], &protocol, &counted(1, product), &version],
    )
}

impl Mock {
    pub fn start(product: &str, script: impl Fn(&[u8]) -> Action + Send + Sync + 'static) -> Self {
        Mock::greeting_with(welcome(product, "utf8"), script)
    }

    pub fn greeting_with(
        greeting: Vec<u8>,
        script: impl Fn(&[u8]) -> Action + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock {
            address: listener.local_addr().unwrap().to_string(),
            heard: Arc::default(),
        };
        let heard = Arc::clone(&mock.heard);
        thread::spawn(move || {
            for socket in listener.incoming() {
                serve(socket.unwrap(), &greeting, &script, &heard).ok();
            }
        });
        mock
    }

    /// Starts our shell on this server.
    pub fn log_in(&self, site: &Site, arguments: &[&str]) -> Process {
        let login = ["-S", &self.address, "-U", "sa", "-P", "far-secret"];
        site.spawn(&[&login, arguments].concat())
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.log_in(&Site::new(), arguments).finish()
    }

    pub fn logins(&self) -> Vec<Vec<u8>> {
        self.heard.lock().logins.clone()
    }

    pub fn requests(&self) -> Vec<String> {
        let as_text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).trim_end().to_owned();
        self.heard.lock().requests.iter().map(as_text).collect()
    }

    #[track_caller]
    pub fn await_request(&self, text: &str) {
        wait_until(&format!("the server is sent '{text}'"), || {
            self.requests().iter().any(|request| request == text)
        });
    }
}

fn serve(
    mut socket: TcpStream,
    greeting: &[u8],
    script: &Script,
    heard: &Mutex<Heard>,
) -> io::Result<()> {
    let note = |request: &[u8]| heard.lock().requests.push(request.to_vec());
    let mut acknowledgement = Vec::new();
    loop {
        let (kind, payload) = wire::read_message(&mut socket)?;
        let action = match (kind, &payload[..]) {
            (wire::LOGIN, record) => {
                heard.lock().logins.push(record.to_vec());
                Action::Reply(greeting.to_vec())
            }
            (wire::ATTENTION, _) => {
                note(b"<attention>");
                socket.write_all(&acknowledgement)?;
                continue;
            }
            (wire::TOKENS, [0x21, _, _, _, _, 0, text @ ..]) => {
                note(text);
                script(text.trim_ascii_end())
            }
            (wire::TOKENS, [0x71, 0]) => {
                note(b"<logout>");
                Action::Reply(done(0, 0))
            }
            _ => {
                note(format!("<{kind}: {payload:?}>").as_bytes());
                Action::Reply(done(0, 0))
            }
        };
        match action {
            Action::Reply(tokens) => wire::write_message(&mut socket, wire::REPLY, &tokens)?,
            Action::AwaitAttention(packets) => acknowledgement = packets,
            Action::HangUp => return Ok(()),
        }
    }
}
