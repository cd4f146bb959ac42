//! Carries out the shell's own commands that leave the batch open: `:r`, `vi`, `!!`, `help` and
//! the settings.

use clap::ValueEnum;

use super::driver::{Mode, Shell};
use super::input::Input;
use super::{Batcher, FormatName, notify, programs};
use crate::charset::Charset;
use crate::error::{Code, Error, Result};
use crate::help;

impl Shell<'_> {
    /// Edits the batch, or the last one if there is none, and reads the result as if it were typed.
    pub(super) fn edit(&mut self, batch: &mut Batcher, input: &mut Input<'_>) -> Result<()> {
        let edited = self
            .last_batch
            .as_ref()
            .filter(|_| batch.is_blank())
            .unwrap_or(batch);
        if edited.has_concealed_lines() {
            return Err(Error::new(
                Code::BadValue,
                "A batch with a concealed value in it cannot be edited.",
            ));
        }
        let file = programs::edit(
            edited.text(),
            self.options.editor.as_deref(),
            self.mode == Mode::Terminal,
        )?;
        input.include(file.path(), Charset::default(), self.mode == Mode::Terminal)?;
        *batch = self.new_batch();
        Ok(())
    }

    pub(super) fn run_program(&mut self, command_line: &str) -> Result<()> {
        self.printer.settle();
        programs::run(command_line, self.mode == Mode::Terminal)
    }

    pub(super) fn show_help(&mut self, topic: &str) -> Result<()> {
        self.printer.page(help::answer(topic)?.trim_end());
        Ok(())
    }

    pub(super) fn set_format(&mut self, name: Option<FormatName>) {
        if let Some(name) = name {
            self.printer.choose_format(name);
        }
        let current = self.printer.format_name().to_possible_value();
        let text = format!(
            "The format is {}.",
            current.as_ref().map_or("", |value| value.get_name())
        );
        if name.is_some() {
            self.confirm(&text)
        } else {
            self.printer.say(&text)
        }
    }

    pub(super) fn set_timing(&mut self, is_on: Option<bool>) {
        self.options.timing = is_on.unwrap_or(!self.options.timing);
        self.confirm(if self.options.timing {
            "Timing is on."
        } else {
            "Timing is off."
        });
    }

    /// Only someone at a terminal is ever given a pager.
    pub(super) fn use_pager(&mut self, is_wanted: bool) {
        let is_possible = self.mode == Mode::Terminal && self.printer.is_terminal();
        self.printer.pager = (is_wanted && is_possible)
            .then(|| programs::find_pager(self.options.pager.as_deref()))
            .flatten();
    }

    pub(super) fn set_pager(&mut self, is_on: Option<bool>) {
        let is_wanted = is_on.unwrap_or(self.printer.pager.is_none());
        self.use_pager(is_wanted);
        self.confirm(&match &self.printer.pager {
            Some(pager) => format!("The pager is {pager}."),
            None if is_wanted => "There is no pager to use. Set PAGER.".to_owned(),
            None => "The pager is off.".to_owned(),
        });
    }

    /// Asks for a value without showing it, if the line is one that `--conceal` marks.
    pub(super) fn read_concealed(&self, line: &str, batch: &Batcher) -> Option<Result<String>> {
        if batch.is_open() {
            return None;
        }
        let label = line
            .trim_start()
            .strip_prefix(self.options.conceal.as_deref()?)?
            .trim();
        let value = rpassword::prompt_password(format!(
            "{} ",
            if label.is_empty() { "Value:" } else { label }
        ));
        Some(value.map_err(|cause| {
            Error::new(
                Code::Io,
                format!("Could not ask for a concealed value: {cause}."),
            )
        }))
    }

    /// A script's output holds nothing but what it asked for.
    fn confirm(&self, text: &str) {
        if self.mode == Mode::Terminal {
            notify(text);
        }
    }
}
