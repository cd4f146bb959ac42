//! Reads a line from a terminal that cannot move its cursor, with the system's own line editing.
//!
//! The line editor has such a mode too, but sleeps through Ctrl-C and SIGTERM in it.

use std::env;
use std::io::{self, ErrorKind, Write};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustyline::error::ReadlineError;

const PLAIN_TERMINALS: &[&str] = &["dumb", "cons25", "emacs"];

pub fn is_needed() -> bool {
    env::var("TERM").is_ok_and(|name| PLAIN_TERMINALS.contains(&name.to_lowercase().as_str()))
}

pub fn read_line(prompt: &str) -> rustyline::Result<String> {
    write!(io::stderr(), "{prompt}")?;
    let mut line = Vec::new();
    loop {
        match next_byte() {
            Ok(Some(b'\n')) => break,
            Ok(Some(byte)) => line.push(byte),
            Ok(None) => return Err(end_line(ReadlineError::Eof)),
            Err(Errno::INTR) => return Err(end_line(ReadlineError::Interrupted)),
            Err(cause) => return Err(io::Error::from(cause).into()),
        }
    }
    String::from_utf8(line).map_err(|_| io::Error::from(ErrorKind::InvalidData).into())
}

fn next_byte() -> rustix::io::Result<Option<u8>> {
    let input = io::stdin();
    // A signal always ends a poll, whereas a read would be restarted.
    poll(&mut [PollFd::new(&input, PollFlags::IN)], None)?;

    let mut byte = [0];
    let count = rustix::io::read(&input, &mut byte)?;
    Ok((count > 0).then_some(byte[0]))
}

fn end_line(reason: ReadlineError) -> ReadlineError {
    writeln!(io::stderr()).ok();
    reason
}
