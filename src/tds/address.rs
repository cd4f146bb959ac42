//! Where a server listens, and getting a socket to it.

use std::fmt;
use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Limit;

const RECHECK_INTERVAL: Duration = Duration::from_millis(50);
/// So that a host which never answers leaves time for the next one.
const ATTEMPT_TIME_MAX: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
    /// `None` for no TLS.
    pub security: Option<Security>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Security {
    /// A file of certificates, in place of the system's.
    pub trusted: Option<PathBuf>,
    /// A name that the certificate may have in place of the host's.
    pub name: Option<String>,
}

impl Address {
    /// `host:port`, or `[address]:port` for IPv6.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':')?;
        Address::new(host, port)
    }

    pub fn new(host: &str, port: &str) -> Option<Self> {
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let fits = |it: char| it.is_alphanumeric() || ".-_:%".contains(it);
        if host.is_empty() || !host.chars().all(fits) {
            return None;
        }
        Some(Address {
            host: host.to_owned(),
            port: port.parse().ok()?,
            security: None,
        })
    }

    /// Neither looking a name up nor connecting can be interrupted, so another thread does both.
    pub fn connect(&self, limit: &Limit) -> io::Result<TcpStream> {
        let (sender, outcome) = mpsc::channel();
        let place = (self.host.clone(), self.port);
        thread::Builder::new().spawn(move || sender.send(connect_to_first(&place)).ok())?;

        let began = Instant::now();
        loop {
            match outcome.recv_timeout(RECHECK_INTERVAL) {
                Ok(connected) => return connected,
                Err(RecvTimeoutError::Timeout) => limit.check(began)?,
                Err(cause) => return Err(io::Error::other(cause)),
            }
        }
    }
}

fn connect_to_first(place: &(String, u16)) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the host has no address");
    for candidate in place.to_socket_addrs()? {
        match TcpStream::connect_timeout(&candidate, ATTEMPT_TIME_MAX) {
            Ok(socket) => return Ok(socket),
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}
