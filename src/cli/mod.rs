//! Flags and subcommands; wires the parts together.

mod arguments;
mod check;
mod demo;
mod detach;
mod serve;
mod shell;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser as _;

use crate::error::Result;
use crate::shell::{notify, printable};
use arguments::{Arguments, Subcommand};

/// Runs the `repsh` program with this process's arguments.
pub fn run() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            // Not clap's 2, which scripts take for a server error under --retserverror.
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    dispatch(&arguments).unwrap_or_else(|error| {
        notify(&format!("Msg {}: {error}", error.number));
        ExitCode::FAILURE
    })
}

fn dispatch(arguments: &Arguments) -> Result<ExitCode> {
    match &arguments.subcommand {
        None => shell::run(&arguments.home()?, &arguments.shell),
        Some(Subcommand::Check { files }) => Ok(check::run(files)),
        Some(Subcommand::Serve { name }) => serve::run(&arguments.home()?, name.as_deref()),
        Some(Subcommand::Demo) => demo::run(),
        Some(Subcommand::Detach { url }) => detach::run(url),
    }
}

/// Prints a line on standard output. Nobody reading it is no reason to stop.
fn announce(text: &str) {
    writeln!(io::stdout(), "{}", printable(text)).ok();
}
