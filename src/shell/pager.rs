//! Sends a result that is taller than the window through a pager, and a shorter one straight on.

use std::io::{self, BufWriter, Write};
use std::process::{Child, ChildStdin};

use super::programs;

/// Takes one result's text.
pub struct Paging {
    command_line: String,
    lines_left: usize,
    /// The text so far, while it may yet fit the window.
    held: Vec<u8>,
    pager: Option<(Child, BufWriter<ChildStdin>)>,
}

impl Paging {
    pub fn new(command_line: &str, window_rows: usize) -> Self {
        // The prompt needs a line too.
        Paging {
            command_line: command_line.to_owned(),
            lines_left: window_rows.saturating_sub(1),
            held: Vec::new(),
            pager: None,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some((_, pipe)) = &mut self.pager {
            // The user may leave the pager before the end.
            pipe.write_all(bytes).ok();
            return Ok(());
        }
        self.held.extend_from_slice(bytes);
        let lines = bytes.iter().filter(|&&byte| byte == b'\n').count();
        match self.lines_left.checked_sub(lines) {
            Some(left) => self.lines_left = left,
            None => self.start_pager()?,
        }
        Ok(())
    }

    /// Waits for the pager, if it was needed. Otherwise returns the text, to be printed.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        if let Some((mut child, pipe)) = self.pager {
            drop(pipe);
            child.wait()?;
        }
        Ok(self.held)
    }

    fn start_pager(&mut self) -> io::Result<()> {
        let mut child = programs::spawn_reader(&self.command_line).map_err(io::Error::other)?;
        let pipe = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        self.pager = Some((child, BufWriter::new(pipe)));
        let held = std::mem::take(&mut self.held);
        self.write(&held)
    }
}
