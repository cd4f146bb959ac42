//! The shell's loop: read a batch, send it, and decide whether to go on.
//!
//! Invariant: text in a script is either run or reported as not run, and the outcome tells a
//! caller that never reads the output whether everything worked.

use std::io::ErrorKind;
use std::ops::ControlFlow::{self, Break, Continue};
use std::process::ExitCode;

use signal_hook::consts::SIGPIPE;

use super::printer::Printer;
use super::render::Isql;
use super::source::{Event, Source, prompt};
use super::terminal::Terminal;
use super::{Batcher, Echo, Interrupts, Options, Output, Rules, Script, Step, notify};
use crate::error::{Code, Error};
use crate::rcl::mask_passwords;
use crate::reply::{Reply, Sink};
use crate::session::{Batch, Session};

/// How a run of the shell ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Success,
    /// A command failed, or the input or output did.
    Failure,
    /// A command failed under `--retserverror`.
    StoppedAtError,
    NoConnection,
    /// Cut short by this signal. A closed pipe counts as SIGPIPE.
    Signalled(i32),
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        ExitCode::from(match outcome {
            Outcome::Success => 0,
            Outcome::Failure => 1,
            Outcome::StoppedAtError => 2,
            Outcome::NoConnection => 255,
            Outcome::Signalled(signal) => u8::try_from(128 + signal).unwrap_or(1),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Terminal,
    Script,
    /// Text that was handed over whole, and so needs no last `go` under any rules.
    Text,
}

pub struct Shell<'a> {
    session: &'a mut dyn Session,
    options: Options,
    interrupts: Interrupts,
    printer: Printer,
    mode: Mode,
    has_failed: bool,
}

impl<'a> Shell<'a> {
    pub fn new(
        session: &'a mut dyn Session,
        options: Options,
        output: Output,
        interrupts: &Interrupts,
    ) -> Self {
        let format = Box::new(Isql::new(options.layout.clone()));
        Shell {
            session,
            options,
            interrupts: interrupts.clone(),
            printer: Printer::new(output, format, interrupts.cancel().clone()),
            mode: Mode::Script,
            has_failed: false,
        }
    }

    /// Shows `banner`, then prompts until the user leaves.
    pub fn interact(&mut self, banner: &str) -> Outcome {
        let terminal = self
            .interrupts
            .watch_at_terminal()
            .and_then(|()| Terminal::open(&self.options));
        notify(banner);
        self.run(terminal, Mode::Terminal)
    }

    pub fn run_script(&mut self, script: Script) -> Outcome {
        self.run(script.start(self.interrupts.clone()), Mode::Script)
    }

    /// Runs `text` as a script. The outcome is that of this text alone.
    pub fn run_text(&mut self, text: impl Into<Vec<u8>>) -> Outcome {
        let source = Script::text(text).start(self.interrupts.clone());
        self.run(source, Mode::Text)
    }

    fn run(&mut self, source: Result<impl Source, Error>, mode: Mode) -> Outcome {
        self.mode = mode;
        self.has_failed = false;
        let mut source = match source {
            Ok(source) => source,
            Err(error) => return input_failed(&error),
        };
        loop {
            if let Break(outcome) = self.next_batch(&mut source) {
                return outcome;
            }
        }
    }

    fn next_batch(&mut self, source: &mut dyn Source) -> ControlFlow<Outcome> {
        let mut batch = Batcher::new(self.session.language(), self.options.rules);
        loop {
            let line = match source.read(&batch) {
                Ok(Event::Line(line)) => line,
                Ok(Event::Interrupted) => return self.heed_signals(source),
                Ok(Event::End) => {
                    self.echo(&batch, None);
                    return self.leave(&batch, source);
                }
                Err(error) => return Break(input_failed(&error)),
            };

            let step = batch.push(&line);
            match step {
                Step::More => continue,
                Step::Swallowed => {
                    if self.mode == Mode::Terminal {
                        notify("A quote or comment is still open. Ctrl-C clears the batch.");
                    }
                    continue;
                }
                Step::Terminated => self.echo(&batch, None),
                _ => self.echo(&batch, Some(&line)),
            }
            return match step {
                Step::Reset => self.review(source),
                Step::Exit => self.leave(&batch, source),
                Step::GoWithOptions => self.refuse_go_options(source),
                _ => self.send(&batch, source),
            };
        }
    }

    /// Echoes a whole batch at once, since a password can stand on a line of its own.
    fn echo(&mut self, batch: &Batcher, last_line: Option<&str>) {
        if self.options.echo == Echo::Off || self.mode == Mode::Terminal {
            return;
        }
        let text = mask_passwords(batch.text());
        for (index, line) in text.lines().chain(last_line).enumerate() {
            match self.options.echo {
                Echo::BehindPrompts => self.printer.echo(&(prompt(index + 1) + line)),
                _ => self.printer.echo(line),
            }
        }
        self.printer.settle();
    }

    fn send(&mut self, batch: &Batcher, source: &mut dyn Source) -> ControlFlow<Outcome> {
        // Cleared before the look at the signals, so that one in between is not lost.
        self.interrupts.cancel().clear();
        let must_stop = self.interrupts.signal().is_some() || self.printer.write_error().is_some();
        if batch.is_blank() || must_stop {
            return self.review(source);
        }

        let request = Batch {
            text: batch.text(),
            stop_at_error: self.options.stop_at_error,
            cancel: self.interrupts.cancel(),
        };
        self.printer.set_server_name(self.session.server_name());
        if let Err(error) = self.session.run(&request, &mut self.printer) {
            self.printer.send(Reply::Error(error));
            if self.mode != Mode::Terminal && self.interrupts.signal().is_none() {
                self.printer.settle();
                return Break(Outcome::NoConnection);
            }
        }
        self.review(source)?;

        if self.session.has_ended() {
            return Break(self.final_outcome());
        }
        Continue(())
    }

    /// Running the batch once and printing the result would not be what was asked for.
    fn refuse_go_options(&mut self, source: &mut dyn Source) -> ControlFlow<Outcome> {
        let text = "A count, redirection or pipe after 'go' is not supported.";
        let error = Error::new(Code::NotSupported, text)
            .with_detail("The batch was not run.")
            .with_hint("End the batch with a plain 'go'.");
        self.printer.set_server_name(self.session.server_name());
        self.printer.send(Reply::Error(error));
        self.review(source)
    }

    /// Ends the input, dealing with the text that no `go` has sent.
    fn leave(&mut self, unsent: &Batcher, source: &mut dyn Source) -> ControlFlow<Outcome> {
        match (self.mode, self.options.rules) {
            (Mode::Terminal, _) => {}
            (Mode::Script, Rules::Isql) if !unsent.is_blank() => {
                notify("The last batch has no 'go', so it was not run.");
            }
            _ => self.send(unsent, source)?,
        }
        Break(self.final_outcome())
    }

    /// Decides, after a batch, whether there is to be another.
    fn review(&mut self, source: &mut dyn Source) -> ControlFlow<Outcome> {
        self.printer.settle();
        match self.printer.write_error() {
            Some(cause) if cause.kind() == ErrorKind::BrokenPipe => {
                return Break(Outcome::Signalled(SIGPIPE));
            }
            Some(cause) => {
                notify(&format!("Could not write the output: {cause}."));
                return Break(Outcome::Failure);
            }
            None => self.heed_signals(source)?,
        }

        let batch_failed = self.printer.take_failure();
        self.has_failed |= batch_failed;
        if batch_failed && self.options.stop_at_error {
            return Break(Outcome::StoppedAtError);
        }
        Continue(())
    }

    fn heed_signals(&mut self, source: &mut dyn Source) -> ControlFlow<Outcome> {
        if self.mode == Mode::Terminal && self.interrupts.signal().is_some() {
            self.interrupts.forget_ctrl_c();
            source.discard_ahead();
        }
        match self.interrupts.signal() {
            Some(signal) => Break(Outcome::Signalled(signal)),
            None => Continue(()),
        }
    }

    fn final_outcome(&self) -> Outcome {
        if self.has_failed && self.options.rules == Rules::Repsh {
            Outcome::Failure
        } else {
            Outcome::Success
        }
    }
}

fn input_failed(error: &Error) -> Outcome {
    notify(&error.to_string());
    Outcome::Failure
}
