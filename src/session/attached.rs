//! The shell's end of the socket to an engine in another process.

use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use super::protocol::{self, ToEngine, ToShell};
use crate::cancel::Cancel;
use crate::engine::Request;
use crate::error::{Code, Error, Result};
use crate::home::Home;
use crate::rcl::Language;
use crate::reply::Sink;

const GREETING_WAIT_MAX: Duration = Duration::from_secs(10);
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long an engine may take over a cancellation before the shell gives up on it.
const CANCEL_CHECKS_MAX: u32 = 100;

pub struct Attachment {
    input: BufReader<Cancellable>,
    pub server_name: String,
}

pub enum Delivery {
    Finished {
        language: Language,
        has_ended: bool,
    },
    /// The engine went away before it took the batch.
    NotTaken,
}

impl Attachment {
    /// `None` if no engine answers in the home.
    pub fn open(home: &Home, directory: &Path) -> Result<Option<Self>> {
        let mut stream = match protocol::with_socket_path(home, |path| UnixStream::connect(path)) {
            Ok(stream) => stream,
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                return Err(Error::io("enter", home.root(), cause));
            }
            Err(_) => return Ok(None),
        };
        let greeted = stream
            .set_read_timeout(Some(GREETING_WAIT_MAX))
            .and_then(|()| protocol::exchange_versions(&mut stream));
        match greeted {
            Ok(protocol::VERSION) => Ok(Self::introduce(stream, directory).ok()),
            Ok(version) => {
                let text = format!(
                    "The running engine speaks protocol {version}, and this shell {}.",
                    protocol::VERSION
                );
                Err(Error::new(Code::NewerFormat, text)
                    .with_hint("Use the same repsh for both, or restart the engine."))
            }
            Err(_) => Ok(None),
        }
    }

    fn introduce(mut stream: UnixStream, directory: &Path) -> io::Result<Self> {
        protocol::write_frame(
            &mut stream,
            &ToEngine::Hello(directory.as_os_str().as_bytes()),
        )?;
        let ToShell::Welcome(server_name) = protocol::decode(&protocol::read_frame(&mut stream)?)?
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        stream.set_read_timeout(Some(CANCEL_CHECK_INTERVAL))?;
        let input = BufReader::new(Cancellable {
            stream,
            cancel: Cancel::default(),
            checks_since_cancel: None,
        });
        Ok(Attachment { input, server_name })
    }

    pub fn run(
        &mut self,
        request: Request<'_>,
        cancel: &Cancel,
        sink: &mut dyn Sink,
    ) -> Result<Delivery> {
        let socket = self.input.get_mut();
        (socket.cancel, socket.checks_since_cancel) = (cancel.clone(), None);
        if protocol::write_frame(&mut socket.stream, &ToEngine::Run(request)).is_err() {
            return Ok(Delivery::NotTaken);
        }

        let mut is_accepted = false;
        loop {
            match protocol::read_frame(&mut self.input).and_then(|frame| protocol::decode(&frame)) {
                Ok(ToShell::Accepted | ToShell::Welcome(_)) => is_accepted = true,
                Ok(ToShell::Reply(reply)) => sink.send(reply),
                Ok(ToShell::Finished {
                    language,
                    has_ended,
                }) => {
                    return Ok(Delivery::Finished {
                        language,
                        has_ended,
                    });
                }
                Err(cause) if !is_accepted && cause.kind() != io::ErrorKind::TimedOut => {
                    return Ok(Delivery::NotTaken);
                }
                Err(_) => {
                    return Err(Error::new(
                        Code::NotRunning,
                        "The engine went away in the middle of a batch, and is not running.",
                    )
                    .with_detail(
                        "Some of its commands may have been carried out. None is sent again.",
                    ));
                }
            }
        }
    }
}

/// Reads the socket, and passes a cancellation on while it waits.
struct Cancellable {
    stream: UnixStream,
    cancel: Cancel,
    checks_since_cancel: Option<u32>,
}

impl Read for Cancellable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.cancel.is_requested() && self.checks_since_cancel.is_none() {
                self.checks_since_cancel = Some(0);
                // If this fails the engine has gone, which the read below finds out.
                protocol::write_frame(&mut self.stream, &ToEngine::Cancel).ok();
            }
            match self.stream.read(buffer) {
                Err(cause)
                    if matches!(
                        cause.kind(),
                        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                    ) => {}
                outcome => return outcome,
            }
            match &mut self.checks_since_cancel {
                Some(checks) if *checks >= CANCEL_CHECKS_MAX => {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Some(checks) => *checks += 1,
                None => {}
            }
        }
    }
}
