//! Stands between a client and a server of the test's, keeps what each of them sends, and can be cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Segment {
    pub is_from_client: bool,
    pub bytes: Vec<u8>,
}

pub struct Relay {
    pub address: String,
    segments: Arc<Mutex<Vec<Segment>>>,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

impl Relay {
    pub fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay {
            address: listener.local_addr().unwrap().to_string(),
            segments: Arc::default(),
            sockets: Arc::default(),
        };
        let (server, segments) = (server.to_owned(), Arc::clone(&relay.segments));
        let sockets = Arc::clone(&relay.sockets);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&server) else {
                    continue;
                };
                for (from, to, is_from_client) in
                    [(&client, &server, true), (&server, &client, false)]
                {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let segments = Arc::clone(&segments);
                    thread::spawn(move || forward(from, to, is_from_client, &segments));
                }
                sockets.lock().extend([client, server]);
            }
        });
        relay
    }

    /// Breaks every connection that it has made, and says how many of them were still open.
    pub fn cut(&self) -> usize {
        let sockets = std::mem::take(&mut *self.sockets.lock());
        let open = sockets.iter().filter(|it| it.peer_addr().is_ok()).count();
        for socket in sockets {
            socket.shutdown(Shutdown::Both).ok();
        }
        open / 2
    }

    pub fn segments(&self) -> Vec<Segment> {
        self.segments.lock().clone()
    }

    /// Whether an eavesdropper could read this ASCII text, in any of the forms that TDS gives it.
    pub fn has_seen(&self, text: &str) -> bool {
        let wide: Vec<u8> = text.bytes().flat_map(|byte| [byte, 0]).collect();
        let scrambled = wide.iter().map(|byte| byte.rotate_left(4) ^ 0xa5).collect();
        let traffic: Vec<u8> = self
            .segments()
            .into_iter()
            .flat_map(|it| it.bytes)
            .collect();
        assert!(!traffic.is_empty(), "nothing went through the relay");

        let is_there = |form: &Vec<u8>| traffic.windows(form.len()).any(|window| window == form);
        [text.into(), scrambled, wide].iter().any(is_there)
    }
}

fn forward(
    mut from: TcpStream,
    mut to: TcpStream,
    is_from_client: bool,
    kept: &Mutex<Vec<Segment>>,
) {
    to.set_nodelay(true).ok();
    let mut buffer = [0; 16 * 1024];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        kept.lock().push(Segment {
            is_from_client,
            bytes: buffer[..count].to_vec(),
        });
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).ok();
}
