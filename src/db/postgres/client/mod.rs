//! A small blocking client: plain queries, pipelines of prepared statements, and COPY.
//!
//! It is our own because logical replication needs the stream's bytes, and control of when they
//! are read. After any error that the server did not send, the client is of no further use.

mod errors;
mod fields;
mod login;
mod pipeline;
mod socket;
mod tls;

use std::str::FromStr;
use std::time::Duration;

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use serde::de::DeserializeOwned;

pub use errors::{Report, garbled, state_of};
pub use fields::Fields;
pub use pipeline::{Answers, Format};
pub use socket::{Peer, Socket};

use super::Address;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use errors::unsendable;

const CANCEL_WAIT_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    Writing,
    /// It takes the commands of the replication protocol too, and no pipeline.
    Decoding,
    /// A user's own session, with the server's usual settings.
    Gateway,
}

/// A row of a result, as text. NULL is empty.
pub struct Row(Vec<String>);

pub struct Client {
    pub socket: Socket,
    process: (i32, i32),
    /// Messages that are still to be sent.
    output: BytesMut,
    prepared: pipeline::Prepared,
    /// Whether the server may be working on something.
    is_busy: bool,
}

impl Client {
    pub fn connect(address: &Address, purpose: Purpose, stop: Cancel) -> Result<Self> {
        let login = login::log_in(address, purpose, &stop)?;
        let mut client = Client {
            socket: login.socket,
            process: login.process,
            output: BytesMut::new(),
            prepared: pipeline::Prepared::default(),
            is_busy: false,
        };
        if login.has_no_encoding {
            client.run("set client_encoding = 'SQL_ASCII'")?;
        }
        Ok(client)
    }

    pub fn process_id(&self) -> i32 {
        self.process.0
    }

    /// Runs any number of statements, and returns all their rows.
    pub fn run(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.send_query(sql)?;
        let mut rows = Vec::new();
        self.read_answer(|tag, body| {
            if tag == b'D' {
                rows.push(Row::parse(body)?);
            }
            Ok(())
        })?;
        Ok(rows)
    }

    /// For a query that always gives a row.
    pub fn row(&mut self, sql: &str) -> Result<Row> {
        self.run(sql)?.pop().ok_or_else(garbled)
    }

    /// Each row of a query, with a field for each column.
    pub fn records<T: DeserializeOwned>(&mut self, query: &str) -> Result<Vec<T>> {
        let rows = self.run(&format!("select to_json(found) from ({query}) as found"))?;
        rows.iter()
            .map(|row| crate::json::from_text(row.text(0)))
            .collect()
    }

    pub fn send_query(&mut self, sql: &str) -> Result<()> {
        let mut message = BytesMut::new();
        frontend::query(sql, &mut message).map_err(unsendable)?;
        self.output.extend_from_slice(&message);
        self.flush()
    }

    /// Hands over each message until the server is ready again, and gives the first error.
    pub fn read_answer(&mut self, mut take: impl FnMut(u8, &[u8]) -> Result<()>) -> Result<()> {
        let mut failure: Option<Error> = None;
        loop {
            let (tag, body) = match self.socket.receive() {
                Ok(message) => message,
                Err(error) => return Err(failure.unwrap_or(error)),
            };
            match tag {
                b'Z' => break,
                b'1' => self.prepared.confirm_next(),
                b'E' => failure = failure.or_else(|| Some(Report::parse(body).into_error())),
                _ if failure.is_none() => take(tag, body)?,
                _ => {}
            }
        }
        self.is_busy = false;
        self.prepared.forget_unconfirmed();
        failure.map_or(Ok(()), Err)
    }

    /// Sends a statement that goes on as a stream, and waits until it has begun.
    pub fn begin_stream(&mut self, sql: &str) -> Result<()> {
        self.send_query(sql)?;
        loop {
            match self.socket.receive()? {
                (b'G' | b'W', _) => return Ok(()),
                (b'E', body) => {
                    let error = Report::parse(body).into_error();
                    self.read_answer(|_, _| Ok(())).ok();
                    return Err(error);
                }
                (b'Z', _) => return Err(garbled()),
                _ => {}
            }
        }
    }

    pub fn send_data(&mut self, data: &[u8]) -> Result<()> {
        frontend::CopyData::new(data)
            .map_err(unsendable)?
            .write(&mut self.output);
        self.flush()
    }

    /// Ends `copy from stdin`, and returns how many rows it took.
    pub fn end_copy(&mut self) -> Result<u64> {
        frontend::copy_done(&mut self.output);
        self.flush()?;
        let mut rows = 0;
        self.read_answer(|tag, body| {
            if tag == b'C' {
                rows = row_count(body).unwrap_or(0);
            }
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn refuse_copy(&mut self, reason: &str) -> Result<()> {
        frontend::copy_fail(reason, &mut self.output).map_err(unsendable)?;
        self.flush()
    }

    /// Fails if the server has sent an error unasked, or has gone.
    pub fn check_alive(&mut self) -> Result<()> {
        loop {
            if let Some((tag, body)) = self.socket.peek()? {
                if tag == b'E' {
                    return Err(Report::parse(body).into_error());
                }
                self.socket.skip();
            } else if self.socket.fill()? == 0 {
                return Ok(());
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        const KEPT_BYTES_MAX: usize = 4 * 1024 * 1024;

        self.is_busy = true;
        let sent = self.socket.send(&self.output);
        self.output.clear();
        if self.output.capacity() > KEPT_BYTES_MAX {
            self.output = BytesMut::new();
        }
        sent
    }

    /// Asks the server to give up the statement at hand. It may be too late, and says nothing.
    pub fn cancel(&self) {
        let mut request = BytesMut::new();
        frontend::cancel_request(self.process.0, self.process.1, &mut request);
        let peer = self.socket.peer.clone();
        if let Ok(mut socket) = Socket::connect_to(peer, CANCEL_WAIT_MAX, Cancel::default()) {
            // The server hangs up once it has acted.
            socket.send(&request).and_then(|()| socket.read_byte()).ok();
        }
    }

    /// Says that the server stops by itself when the connection closes.
    pub fn needs_no_cancel(&mut self) {
        self.is_busy = false;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.is_busy {
            // A session that waits for a lock would not notice that we have gone.
            self.cancel();
        } else {
            self.output.clear();
            frontend::terminate(&mut self.output);
            self.socket.deadline = Some(std::time::Instant::now());
            self.flush().ok();
        }
    }
}

impl Row {
    fn parse(body: &[u8]) -> Result<Self> {
        let mut fields = Fields(body);
        let mut values = Vec::new();
        for _ in 0..fields.u16()? {
            let value = fields.value()?.unwrap_or_default();
            values.push(String::from_utf8_lossy(value).into_owned());
        }
        Ok(Row(values))
    }

    pub fn text(&self, index: usize) -> &str {
        self.0.get(index).map_or("", String::as_str)
    }

    pub fn is_true(&self, index: usize) -> bool {
        self.text(index) == "t"
    }

    pub fn number<T: FromStr>(&self, index: usize) -> Result<T> {
        self.text(index).parse().map_err(|_| garbled())
    }

    pub fn lsn(&self, index: usize) -> Result<u64> {
        super::sql::parse_lsn(self.text(index)).ok_or_else(garbled)
    }
}

/// The number that ends a command's tag, such as `UPDATE 3`.
pub fn row_count(tag: &[u8]) -> Option<u64> {
    let last_word = tag
        .strip_suffix(&[0])?
        .rsplit(|&byte| byte == b' ')
        .next()?;
    std::str::from_utf8(last_word).ok()?.parse().ok()
}
