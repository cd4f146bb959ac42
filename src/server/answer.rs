//! Turns the engine's replies to one request into tokens.

use std::io;

use super::result_set::ResultSet;
use crate::cancel::Cancel;
use crate::engine::Engine;
use crate::error::Error;
use crate::reply::{Reply, Sink};
use crate::session::extension::{self, ToClient};
use crate::tds::response::{Notice, Responder};
use crate::tds::token::{INFORMATION_SEVERITY, done};

/// From this level on, drivers take an error for the end of the connection.
const FATAL_SEVERITY: u8 = 20;

pub struct Answer<'a> {
    responder: &'a mut Responder,
    engine: &'a Engine,
    cancel: &'a Cancel,
    is_ours: bool,
    result: Option<ResultSet>,
    /// The status and count of a DONE that waits until it is known whether more follows.
    held_done: Option<(u16, u64)>,
    /// Once a write has failed, nothing more is written.
    failure: Option<io::Error>,
}

impl<'a> Answer<'a> {
    pub fn new(
        responder: &'a mut Responder,
        engine: &'a Engine,
        cancel: &'a Cancel,
        is_ours: bool,
    ) -> Self {
        Answer {
            responder,
            engine,
            cancel,
            is_ours,
            result: None,
            held_done: None,
            failure: None,
        }
    }

    /// Sends what only a shell of ours understands, if the client is one.
    pub fn remark(&mut self, remark: &ToClient) {
        self.attempt(|answer| answer.write_remark(remark));
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.attempt(|answer| {
            answer.end_result(None)?;
            let (status, count) = answer.held_done.take().unwrap_or_default();
            let responder = &mut answer.responder;
            responder.write(|dialect, out| dialect.done(out, status, count))?;
            responder.output.finish_message()
        });
        self.failure.map_or(Ok(()), Err)
    }

    /// Leaves the message for an attention's acknowledgement to end. Some clients look no further.
    pub fn break_off(mut self) -> io::Result<()> {
        self.attempt(|answer| {
            answer.end_result(None)?;
            answer.release_done()
        });
        self.failure.map_or(Ok(()), Err)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = write(self).err();
        }
        if self.failure.is_some() {
            self.cancel.request();
        }
    }

    fn take(&mut self, reply: Reply) -> io::Result<()> {
        match reply {
            Reply::Columns(columns) => {
                self.end_result(None)?;
                self.result = Some(ResultSet::new(columns, self.engine.scratch_directory()));
            }
            Reply::Row(cells) => {
                if let Some(result) = &mut self.result
                    && let Err(cause) = result.push(&cells, &self.responder.dialect)
                {
                    self.result = None;
                    self.cancel.request();
                    let scratch = self.engine.scratch_directory();
                    self.write_error(Error::io("keep the result in", &scratch, cause))?;
                }
            }
            Reply::Done { rows_affected } => self.end_result(rows_affected)?,
            Reply::Message(text) => self.write_notice(0, INFORMATION_SEVERITY, &text)?,
            Reply::Error(error) => self.write_error(error)?,
            Reply::Progress(_) => {
                self.write_remark(&ToClient::Reply(reply))?;
                self.send_so_far()?;
            }
            Reply::BeginReport | Reply::EndReport => self.write_remark(&ToClient::Reply(reply))?,
        }
        Ok(())
    }

    fn end_result(&mut self, rows_affected: Option<u64>) -> io::Result<()> {
        if self.result.is_none() && rows_affected.is_none() {
            return Ok(());
        }
        self.release_done()?;
        if let Some(result) = self.result.take() {
            result.write(self.responder, self.is_ours, self.cancel)?;
        }
        self.held_done = Some(rows_affected.map_or((0, 0), |count| (done::COUNT, count)));
        Ok(())
    }

    fn release_done(&mut self) -> io::Result<()> {
        let Some((status, count)) = self.held_done.take() else {
            return Ok(());
        };
        let status = status | done::MORE;
        self.responder
            .write(|dialect, out| dialect.done(out, status, count))
    }

    fn write_error(&mut self, error: Error) -> io::Result<()> {
        self.end_result(None)?;
        let severity = error.level.min(FATAL_SEVERITY - 1);
        let (number, text) = (error.number, error.to_string());
        self.write_remark(&ToClient::Reply(Reply::Error(error)))?;
        self.write_notice(number, severity, &text)?;
        self.held_done = Some((done::ERROR, 0));
        Ok(())
    }

    fn write_notice(&mut self, number: u32, severity: u8, text: &str) -> io::Result<()> {
        self.release_done()?;
        let notice = Notice {
            number,
            severity,
            text,
            server: &self.engine.server_name(),
        };
        self.responder
            .write(|dialect, out| dialect.notice(out, &notice))
    }

    fn write_remark(&mut self, remark: &ToClient) -> io::Result<()> {
        if !self.is_ours {
            return Ok(());
        }
        self.release_done()?;
        self.responder.write(|_, out| extension::write(out, remark))
    }

    /// Other clients get full packets only, as the protocol demands.
    fn send_so_far(&mut self) -> io::Result<()> {
        if !self.is_ours {
            return Ok(());
        }
        self.release_done()?;
        self.responder.output.send_so_far()
    }
}

impl Sink for Answer<'_> {
    fn send(&mut self, reply: Reply) {
        self.attempt(|answer| answer.take(reply));
    }

    fn flush(&mut self) {
        self.attempt(Self::send_so_far);
    }
}
