//! A logged-in TDS 5.0 connection: sends a request, and reads the tokens of its reply.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use super::packet::{PACKET_BYTES_MIN, PacketReader, PacketWriter, kind};
use super::token::{Token, TokenReader, done, environment, tag};
use super::wire::{Decoder, Encoder, Order};
use super::{Limit, Stream, is_cancellation};
use crate::cancel::Cancel;
use crate::charset::Charset;

/// How long a server may take to acknowledge a cancellation, before the connection is given up.
const ATTENTION_WAIT_MAX: Duration = Duration::from_secs(10);
const LOGOUT_WAIT_MAX: Duration = Duration::from_secs(1);

pub struct Client {
    /// What the server calls itself.
    pub product: String,
    pub charset: Charset,
    pub(super) stream: Arc<Stream>,
    pub(super) input: PacketReader,
    pub(super) output: PacketWriter,
}

impl Client {
    pub(super) fn new(stream: Arc<Stream>, charset: Charset) -> Self {
        Client {
            product: String::new(),
            charset,
            input: PacketReader::new(Arc::clone(&stream)),
            output: PacketWriter::new(Arc::clone(&stream), kind::LOGIN),
            stream,
        }
    }

    pub fn write_language(out: &mut Encoder, text: &[u8]) {
        out.token(tag::LANGUAGE, 4, |body| {
            body.u8(0);
            body.raw(text);
        });
    }

    /// Once the request has gone out, the limit's `stop` cancels it at the server.
    pub fn request(&mut self, tokens: &[u8], limit: Limit) -> io::Result<Replies<'_>> {
        let cancel = limit.stop.clone();
        self.stream.set_limit(limit);
        self.output.kind = kind::TOKENS;
        self.output.send_message(tokens)?;
        Ok(Replies::new(self, Some(cancel)))
    }

    pub fn log_out(&mut self) {
        let limit = Limit::within(LOGOUT_WAIT_MAX, &Cancel::default());
        if let Ok(mut replies) = self.request(&[tag::LOGOUT, 0], limit) {
            replies.next().ok();
        }
    }

    /// For a connection that goes on in another protocol.
    pub fn into_stream(self) -> (Arc<Stream>, Vec<u8>) {
        self.input.into_rest()
    }

    fn follow(&mut self, changes: &[(u8, Vec<u8>)]) {
        for (what, value) in changes {
            let value = String::from_utf8_lossy(value);
            if *what == environment::CHARSET && !value.is_empty() {
                self.charset = Charset::named(&value);
            } else if let (environment::PACKET_SIZE, Ok(bytes)) = (*what, value.parse::<u16>()) {
                self.output.packet_bytes = PACKET_BYTES_MIN.max(bytes.into());
            }
        }
    }
}

/// The tokens that answer one request. It must be read to its end before the next is sent.
pub struct Replies<'a> {
    source: Source<'a>,
    tokens: TokenReader,
    is_in_message: bool,
    is_over: bool,
}

/// Reads packets, and passes a cancellation on while it waits.
struct Source<'a> {
    client: &'a mut Client,
    /// `None` during a login, where a cancellation simply ends the wait.
    cancel: Option<Cancel>,
    has_sent_attention: bool,
}

impl<'a> Replies<'a> {
    pub(super) fn new(client: &'a mut Client, cancel: Option<Cancel>) -> Self {
        Replies {
            source: Source {
                client,
                cancel,
                has_sent_attention: false,
            },
            tokens: TokenReader::default(),
            is_in_message: false,
            is_over: false,
        }
    }

    pub fn charset(&self) -> &Charset {
        &self.source.client.charset
    }

    pub fn was_cancelled(&self) -> bool {
        self.source.has_sent_attention
    }

    /// `None` once the reply has ended. After a cancellation, all up to its acknowledgement comes.
    pub fn next(&mut self) -> io::Result<Option<Token>> {
        loop {
            if !self.is_in_message {
                if self.is_over {
                    return Ok(None);
                }
                self.source.persist(PacketReader::begin_message)?;
                self.is_in_message = true;
            }
            let mut input = Decoder::new(&mut self.source, Order::Little);
            let Some(token) = self.tokens.next(&mut input)? else {
                self.is_in_message = false;
                // Some servers acknowledge in the packet's header alone.
                self.is_over |= self.was_cancelled() && self.source.client.input.is_interrupted();
                continue;
            };
            self.note(&token);
            return Ok(Some(token));
        }
    }

    fn note(&mut self, token: &Token) {
        match token {
            Token::Environment(changes) => self.source.client.follow(changes),
            Token::Done { status, .. } if self.was_cancelled() => {
                self.is_over = status & done::ATTENTION != 0;
            }
            Token::Done { tag, status, .. } => {
                self.is_over = status & done::MORE == 0 && *tag != tag::DONE_IN_PROCEDURE;
                if self.is_over {
                    // There is nothing left to cancel, and no acknowledgement would be read.
                    self.source.cancel = None;
                }
            }
            _ => {}
        }
    }
}

impl Source<'_> {
    fn persist<T>(
        &mut self,
        mut read: impl FnMut(&mut PacketReader) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match read(&mut self.client.input) {
                Err(cause) if is_cancellation(&cause) && self.cancel.is_some() => {
                    self.send_attention()?;
                }
                outcome => return outcome,
            }
        }
    }

    fn send_attention(&mut self) -> io::Result<()> {
        self.client.stream.set_limit(Limit {
            silence: Some(ATTENTION_WAIT_MAX),
            ..Limit::default()
        });
        self.has_sent_attention = true;
        self.client.output.kind = kind::ATTENTION;
        self.client.output.finish_message()
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.persist(|input| input.read(buffer))
    }
}
