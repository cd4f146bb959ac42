//! Takes a session's replies as they come: renders them, draws progress, and notes failures.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};

use super::render::Format;
use super::{Output, printable};
use crate::cancel::Cancel;
use crate::reply::{Progress, Reply, Sink};

const PROGRESS_TEMPLATE: &str = "{msg} [{wide_bar}] {human_pos}/{human_len} {elapsed}";

pub struct Printer {
    output: Output,
    format: Box<dyn Format>,
    server_name: String,
    cancel: Cancel,
    progress: Option<ProgressBar>,
    has_seen_error: bool,
    /// Once a write has failed, nothing more is written.
    write_error: Option<io::Error>,
}

impl Printer {
    pub fn new(output: Output, format: Box<dyn Format>, cancel: Cancel) -> Self {
        Printer {
            output,
            format,
            server_name: String::new(),
            cancel,
            progress: None,
            has_seen_error: false,
            write_error: None,
        }
    }

    pub fn echo(&mut self, line: &str) {
        self.write(|printer| printer.output.line(line));
    }

    /// Leaves nothing in a buffer and no progress bar on the screen.
    pub fn settle(&mut self) {
        self.clear_progress();
        self.write(|printer| {
            printer.format.done(&mut printer.output, None)?;
            printer.output.flush()
        });
    }

    /// Whether a command has failed since the last call.
    pub fn take_failure(&mut self) -> bool {
        std::mem::take(&mut self.has_seen_error)
    }

    pub fn write_error(&self) -> Option<&io::Error> {
        self.write_error.as_ref()
    }

    fn write(&mut self, action: impl FnOnce(&mut Self) -> io::Result<()>) {
        if self.write_error.is_none() {
            self.write_error = action(self).err();
        }
        if self.write_error.is_some() {
            self.cancel.request();
        }
    }

    fn render(&mut self, reply: Reply) -> io::Result<()> {
        let more_follows = matches!(reply, Reply::Columns(_) | Reply::Row(_));
        if !matches!(reply, Reply::Progress(_)) {
            self.clear_progress();
        }

        let output = &mut self.output;
        match reply {
            Reply::Columns(columns) => self.format.columns(output, columns)?,
            Reply::Row(cells) => self.format.row(output, &cells)?,
            Reply::Done { rows_affected } => self.format.done(output, rows_affected)?,
            Reply::Message(text) => self.format.message(output, &text)?,
            Reply::Error(error) => self.format.error(output, &self.server_name, &error)?,
            Reply::Progress(progress) => self.show_progress(&progress),
        }

        if !more_follows || self.output.is_terminal() {
            self.output.flush()?;
        }
        Ok(())
    }

    /// The bar draws on standard error, and only if that is a terminal.
    fn show_progress(&mut self, progress: &Progress) {
        let bar = self.progress.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(PROGRESS_TEMPLATE)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> ");
            ProgressBar::new(progress.total).with_style(style)
        });
        bar.update(|state| {
            state.set_len(progress.total);
            state.set_pos(progress.done);
        });
        bar.set_message(printable(&progress.label).replace(['\n', '\t'], " "));
    }

    fn clear_progress(&mut self) {
        if let Some(bar) = self.progress.take() {
            bar.finish_and_clear();
        }
    }
}

impl Sink for Printer {
    fn set_server_name(&mut self, name: &str) {
        name.clone_into(&mut self.server_name);
    }

    fn send(&mut self, reply: Reply) {
        self.has_seen_error |= matches!(reply, Reply::Error(_));
        self.write(|printer| printer.render(reply));
    }
}
