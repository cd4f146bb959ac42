//! Flags and subcommands; wires the parts together.

use std::process::ExitCode;

/// Runs the `repsh` program with this process's arguments.
pub fn run() -> ExitCode {
    ExitCode::FAILURE
}
