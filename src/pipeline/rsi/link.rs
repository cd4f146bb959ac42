//! One connection between two servers, after its TDS login.
//!
//! A frame is a kind, a length of four bytes, and either a message in JSON or a bundle of records.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::messages::Hello;
use crate::error::{Code, Error, Result};
use crate::tds::{Stream, is_cancellation};

const MESSAGE: u8 = 0;
const BUNDLE: u8 = 1;
const HELLO_BYTES_MAX: u32 = 64 * 1024;

pub enum Frame<T> {
    Message(T),
    Bundle(Bytes),
}

pub struct Link {
    pub stream: Arc<Stream>,
    /// The name of the server at the other end.
    pub peer: String,
    read_ahead: io::Cursor<Vec<u8>>,
}

impl Link {
    pub fn new((stream, read_ahead): (Arc<Stream>, Vec<u8>), peer: String) -> Self {
        Link {
            stream,
            peer,
            read_ahead: io::Cursor::new(read_ahead),
        }
    }

    /// Returns the bytes that it took.
    pub fn send(&mut self, message: &impl Serialize) -> Result<u64> {
        let json = crate::json::to_text(message)?;
        self.send_frame(MESSAGE, json.as_bytes())
    }

    pub fn send_bundle(&mut self, bundle: &[u8]) -> Result<u64> {
        self.send_frame(BUNDLE, bundle)
    }

    fn send_frame(&mut self, kind: u8, body: &[u8]) -> Result<u64> {
        let length = u32::try_from(body.len()).map_err(|_| self.garbled())?;
        let frame = [&[kind][..], &length.to_le_bytes(), body].concat();
        let sent = (&*self.stream).write_all(&frame);
        sent.map_err(|cause| self.broken(&cause))?;
        Ok(frame.len() as u64)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Frame<T>> {
        self.receive_up_to(u32::MAX)
    }

    /// It is read before the login's permission is known, and so must be short.
    pub fn receive_hello(&mut self) -> Result<Hello> {
        match self.receive_up_to(HELLO_BYTES_MAX)? {
            Frame::Message(hello) => Ok(hello),
            Frame::Bundle(_) => Err(self.garbled()),
        }
    }

    fn receive_up_to<T: DeserializeOwned>(&mut self, bytes_max: u32) -> Result<Frame<T>> {
        match self
            .read_frame(bytes_max)
            .map_err(|cause| self.broken(&cause))?
        {
            (BUNDLE, body) => Ok(Frame::Bundle(body.into())),
            (_, body) => serde_json::from_slice(&body)
                .map(Frame::Message)
                .map_err(|_| self.garbled()),
        }
    }

    pub fn receive_message<T: DeserializeOwned>(&mut self) -> Result<T> {
        match self.receive()? {
            Frame::Message(message) => Ok(message),
            Frame::Bundle(_) => Err(self.garbled()),
        }
    }

    /// The outer error is the link's, and the inner one the other server's.
    pub fn receive_answer<T: DeserializeOwned>(&mut self) -> Result<Result<T>> {
        let answer: Result<T> = self.receive_message()?;
        Ok(answer.map_err(|error| self.relayed(error)))
    }

    fn read_frame(&mut self, bytes_max: u32) -> io::Result<(u8, Vec<u8>)> {
        let mut input = (&mut self.read_ahead).chain(&*self.stream);
        let mut header = [0; 5];
        input.read_exact(&mut header)?;
        let [kind, length @ ..] = header;
        let length = u32::from_le_bytes(length);
        if length > bytes_max {
            return Err(io::Error::other("a message is too long"));
        }

        // Grown as the bytes arrive, so that a wrong length cannot claim memory.
        let mut body = Vec::with_capacity(length.min(1 << 20) as usize);
        if input.take(length.into()).read_to_end(&mut body)? < length as usize {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok((kind, body))
    }

    /// An error of the other server's, as this one reports it.
    pub fn relayed(&self, error: Error) -> Error {
        if error.is(Code::Cancelled) || error.is(Code::NotRunning) {
            return self.broken(&io::Error::other("that server is stopping its end"));
        }
        error.relayed_from(&self.peer)
    }

    pub fn garbled(&self) -> Error {
        self.broken(&io::Error::other("it carries bytes that make no sense"))
    }

    fn broken(&self, cause: &io::Error) -> Error {
        if is_cancellation(cause) {
            return Error::cancelled();
        }
        let cause = match cause.kind() {
            io::ErrorKind::UnexpectedEof => "the other side closed it".to_owned(),
            _ => cause.to_string(),
        };
        let text = format!("The link with server '{}' is broken: {cause}.", self.peer);
        Error::new(Code::Unreachable, text)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stream.close();
    }
}
