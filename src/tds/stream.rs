//! A TCP connection, in clear or under TLS, that one thread may read while another writes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::net::sockopt;

use crate::cancel::Cancel;

/// How often a wait looks at its limit.
const TICK: Duration = Duration::from_millis(50);

/// With these a peer that has vanished is noticed in about two minutes.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(60);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(6);

/// What ends a wait for the peer.
#[derive(Clone, Default)]
pub struct Limit {
    pub stop: Cancel,
    pub deadline: Option<Instant>,
    /// How long the peer may go without sending or taking a byte.
    pub silence: Option<Duration>,
}

impl Limit {
    pub fn within(time: Duration, stop: &Cancel) -> Self {
        Limit {
            stop: stop.clone(),
            deadline: Instant::now().checked_add(time),
            silence: None,
        }
    }

    pub(super) fn check(&self, waiting_since: Instant) -> io::Result<()> {
        if self.stop.is_requested() {
            return Err(io::Error::other(Cancelled));
        }
        let is_late = self.deadline.is_some_and(|end| Instant::now() >= end);
        let is_silent = self.silence.is_some_and(|it| waiting_since.elapsed() >= it);
        if is_late || is_silent {
            return Err(io::Error::new(ErrorKind::TimedOut, "no answer in time"));
        }
        Ok(())
    }
}

#[derive(Debug)]
struct Cancelled;

impl std::fmt::Display for Cancelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// Whether a read was ended by its limit's `stop`. Nothing is lost, and it may be tried again.
pub fn is_cancellation(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Cancelled>())
}

pub struct Stream {
    socket: TcpStream,
    /// Never held while waiting for the peer.
    tls: Mutex<Option<rustls::Connection>>,
    limit: Mutex<Limit>,
}

impl Stream {
    pub fn new(socket: TcpStream, limit: Limit) -> io::Result<Arc<Self>> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TICK))?;
        socket.set_write_timeout(Some(TICK))?;
        sockopt::set_socket_keepalive(&socket, true)?;
        sockopt::set_tcp_keepidle(&socket, KEEPALIVE_IDLE)?;
        sockopt::set_tcp_keepintvl(&socket, KEEPALIVE_INTERVAL)?;
        Ok(Arc::new(Stream {
            socket,
            tls: Mutex::default(),
            limit: Mutex::new(limit),
        }))
    }

    pub fn set_limit(&self, limit: Limit) {
        *self.limit.lock() = limit;
    }

    /// From now on only `close` ends a wait, and an idle connection costs no wake-ups.
    pub fn wait_for_ever(&self) -> io::Result<()> {
        self.set_limit(Limit::default());
        self.socket.set_read_timeout(None)?;
        self.socket.set_write_timeout(None)
    }

    /// Takes a session whose handshake is done, or `None` to go back to clear text.
    pub fn set_tls(&self, tls: Option<rustls::Connection>) {
        *self.tls.lock() = tls;
    }

    /// Ends every read and write, in whichever thread.
    pub fn close(&self) {
        self.socket.shutdown(Shutdown::Both).ok();
    }

    /// Waits for the next byte on the wire, and leaves it there. `None` if the peer has closed.
    pub fn peek(&self) -> io::Result<Option<u8>> {
        let mut byte = [0];
        let count = self.patiently(|| self.socket.peek(&mut byte))?;
        Ok((count > 0).then_some(byte[0]))
    }

    fn patiently(&self, mut attempt: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
        let began = Instant::now();
        loop {
            self.limit.lock().check(began)?;
            match attempt() {
                Err(cause) if is_pause(&cause) => {}
                outcome => return outcome,
            }
        }
    }

    /// `None` if the text that has come so far is used up.
    fn read_decrypted(&self, buffer: &mut [u8]) -> Option<io::Result<usize>> {
        match self.tls.lock().as_mut()?.reader().read(buffer) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => None,
            // TDS has its own lengths, so a close with no TLS farewell hides nothing.
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Some(Ok(0)),
            outcome => Some(outcome),
        }
    }

    fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.patiently(|| (&self.socket).write(bytes))? {
                0 => return Err(ErrorKind::WriteZero.into()),
                count => bytes = &bytes[count..],
            }
        }
        Ok(())
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.tls.lock().is_none() {
            return self.patiently(|| (&self.socket).read(buffer));
        }
        loop {
            if let Some(outcome) = self.read_decrypted(buffer) {
                return outcome;
            }
            self.peek()?;
            if let Some(tls) = self.tls.lock().as_mut() {
                tls.read_tls(&mut &self.socket)?;
                tls.process_new_packets().map_err(io::Error::other)?;
            }
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut guard = self.tls.lock();
        let Some(tls) = guard.as_mut() else {
            drop(guard);
            return self.send(bytes).map(|()| bytes.len());
        };
        let taken = tls.writer().write(bytes)?;
        let mut records = Vec::new();
        while tls.wants_write() {
            tls.write_tls(&mut records)?;
        }
        drop(guard);
        self.send(&records).map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_pause(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
