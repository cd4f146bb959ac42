//! `repsh` with no subcommand: opens the input, the output and a session, and runs the shell.

use std::fs;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;

use super::arguments::ShellFlags;
use crate::error::{Code, Error, Result};
use crate::session::{self, Start};
use crate::shell::{
    Echo, Interrupts, Layout, Options, Outcome, Output, Rules, Script, Shell, notify,
};

enum Input<'a> {
    Terminal,
    Script(Script),
    Text(&'a [u8]),
}

pub fn run(home: &Path, flags: &ShellFlags) -> Result<ExitCode> {
    // The files come first, so that a mistyped name starts no engine.
    let input = open_input(flags)?;
    let output = open_output(flags)?;
    let interrupts = Interrupts::watch()?;

    let start = match input {
        Input::Terminal => Start::AtOnce,
        Input::Script(_) | Input::Text(_) => Start::OnDemand,
    };
    let mut session = match session::open_local(home, start, notify) {
        Ok(session) => session,
        Err(error) => {
            notify(&format!("Msg {}: {error}", error.number));
            return Ok(Outcome::NoConnection.into());
        }
    };

    let banner = banner(session.server_name(), home);
    let mut shell = Shell::new(session.as_mut(), options(flags), output, &interrupts);
    let outcome = match input {
        Input::Terminal => shell.interact(&banner),
        Input::Script(script) => shell.run_script(script),
        Input::Text(text) => shell.run_text(text),
    };
    Ok(outcome.into())
}

fn open_input(flags: &ShellFlags) -> Result<Input<'_>> {
    Ok(match (&flags.text, &flags.input) {
        (Some(text), _) => Input::Text(text.as_bytes()),
        (None, Some(path)) => Input::Script(Script::open(path)?),
        (None, None) if io::stdin().is_terminal() => Input::Terminal,
        (None, None) => Input::Script(Script::standard_input()),
    })
}

fn open_output(flags: &ShellFlags) -> Result<Output> {
    let Some(path) = &flags.output else {
        return Ok(Output::standard());
    };
    if let Some(input) = &flags.input
        && is_same_file(input, path)
    {
        let text = format!(
            "The output would overwrite the script '{}'.",
            path.display()
        );
        return Err(Error::new(Code::BadValue, text).with_hint("Give -o another file."));
    }
    Output::create(path)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    let (Ok(first), Ok(second)) = (fs::metadata(first), fs::metadata(second)) else {
        return false;
    };
    first.is_file() && first.dev() == second.dev() && first.ino() == second.ino()
}

fn options(flags: &ShellFlags) -> Options {
    let defaults = Layout::default();
    let layout = Layout {
        headings: !flags.no_headings,
        rows_per_heading: flags.rows_per_heading.and_then(NonZeroUsize::new),
        separator: flags.separator.clone().unwrap_or(defaults.separator),
        line_width: flags.line_width.unwrap_or(defaults.line_width),
    };
    let echo = match (flags.echo, flags.no_prompts) {
        (false, _) => Echo::Off,
        (true, false) => Echo::BehindPrompts,
        (true, true) => Echo::Bare,
    };
    Options {
        rules: rules_for_program_name(),
        echo,
        layout,
        stop_at_error: flags.stop_at_error,
        ..Options::default()
    }
}

/// A link named `isql` behaves as isql does, so that old scripts need no change.
fn rules_for_program_name() -> Rules {
    let program = std::env::args_os().next().unwrap_or_default();
    if Path::new(&program).ends_with("isql") {
        Rules::Isql
    } else {
        Rules::Repsh
    }
}

fn banner(server_name: &str, home: &Path) -> String {
    format!(
        "repsh {} on server {server_name} in {}\n\
         'go' on a line of its own sends what you have typed; 'exit' leaves.",
        env!("CARGO_PKG_VERSION"),
        home.display()
    )
}
