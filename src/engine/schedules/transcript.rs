//! Copies what a run prints to the server log, line by line, up to a bound.

use crate::log::Log;

const LINES_MAX: usize = 200;
/// A longer line goes on in the next.
const LINE_BYTES_MAX: usize = 1000;

pub struct Transcript<'a> {
    log: &'a Log,
    schedule: &'a str,
    line: Vec<u8>,
    lines_logged: usize,
    bytes_left_out: u64,
}

impl<'a> Transcript<'a> {
    pub fn new(log: &'a Log, schedule: &'a str) -> Self {
        Transcript {
            log,
            schedule,
            line: Vec::new(),
            lines_logged: 0,
            bytes_left_out: 0,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate() {
            if byte == b'\n' || self.is_line_full(byte) {
                self.end_line();
            }
            if self.lines_logged == LINES_MAX {
                let rest = &bytes[index..];
                self.bytes_left_out += rest.strip_prefix(b"\n").unwrap_or(rest).len() as u64;
                return;
            }
            if byte != b'\n' {
                self.line.push(byte);
            }
        }
    }

    pub fn write_line(&mut self, text: &str) {
        self.write(format!("{text}\n").as_bytes());
    }

    pub fn close(mut self) {
        self.end_line();
        if self.bytes_left_out > 0 {
            self.log.warning(&format!(
                "Schedule '{}' printed {} bytes after its first {LINES_MAX} lines, which are not \
                 logged.",
                self.schedule, self.bytes_left_out
            ));
        }
    }

    /// Goes a little beyond the bound rather than cut a UTF-8 character in two.
    fn is_line_full(&self, next: u8) -> bool {
        let continues_character = next & 0b1100_0000 == 0b1000_0000;
        let slack = if continues_character { 3 } else { 0 };
        self.line.len() >= LINE_BYTES_MAX + slack
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let text = String::from_utf8_lossy(line.trim_ascii_end());
        if !text.is_empty() {
            let schedule = self.schedule;
            self.log.info(&format!("Schedule '{schedule}': {text}"));
            self.lines_logged += 1;
        }
    }
}
