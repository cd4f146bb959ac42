//! Where `go > FILE` and `go | COMMAND` send the results of one batch.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::process::Child;

use super::directive::Destination;
use super::{Output, programs};
use crate::error::{Error, Result};

pub struct Diversion {
    pub output: Output,
    destination: Destination,
    reader: Option<Child>,
    write_error: Option<io::Error>,
}

impl Diversion {
    pub fn open(destination: &Destination) -> Result<Self> {
        let (output, reader) = match destination {
            Destination::File { path, append } => {
                let mut options = OpenOptions::new();
                options
                    .write(true)
                    .create(true)
                    .append(*append)
                    .truncate(!append);
                let file = options
                    .open(path)
                    .map_err(|cause| Error::io("write", path, cause))?;
                let is_terminal = file.is_terminal();
                (Output::new(file, is_terminal), None)
            }
            Destination::Command(command_line) => {
                let mut child = programs::spawn_reader(command_line)?;
                let pipe: Box<dyn Write> = match child.stdin.take() {
                    Some(pipe) => Box::new(pipe),
                    None => Box::new(io::sink()),
                };
                // What a filter such as grep lets through ends up where our own output does.
                (
                    Output::new(pipe, false).escaping(io::stdout().is_terminal()),
                    Some(child),
                )
            }
        };
        Ok(Diversion {
            output,
            destination: destination.clone(),
            reader,
            write_error: None,
        })
    }

    /// A failure is kept for `close`. The batch goes on: its commands are wanted even if their
    /// results no longer are.
    pub fn write(&mut self, action: impl FnOnce(&mut Output) -> io::Result<()>) {
        if self.write_error.is_none() {
            self.write_error = action(&mut self.output).err();
        }
    }

    pub fn close(mut self) -> Result<()> {
        self.write(Output::flush);
        drop(self.output);
        match (self.destination, self.reader, self.write_error) {
            (Destination::Command(command_line), Some(mut reader), _) => {
                programs::check_ran(&command_line, reader.wait())
            }
            (Destination::File { path, .. }, _, Some(cause)) => {
                Err(Error::io("write", &path, cause))
            }
            _ => Ok(()),
        }
    }
}
