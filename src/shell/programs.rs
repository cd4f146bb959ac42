//! The other programs that the user has the shell run: commands, the editor and the pager.
//!
//! A command line is the user's own, and goes to `sh` as typed. No data is ever put into one.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::NamedTempFile;

use crate::error::{Code, Error, Result};

/// What `sh` exits with when it cannot run, or cannot find, a program.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

/// Runs a command. In a script it gets no input, so that it cannot eat the script.
pub fn run(command_line: &str, has_terminal: bool) -> Result<()> {
    let status = shell(command_line).stdin(input(has_terminal)).status();
    check_ran(command_line, status)
}

/// Starts a command that reads what is written to the child's input.
pub fn spawn_reader(command_line: &str) -> Result<Child> {
    let mut command = shell(command_line);
    // Unless the user says otherwise, less leaves the result on the screen and wraps nothing.
    if env::var_os("LESS").is_none() {
        command.env("LESS", "FSX");
    }
    command
        .stdin(Stdio::piped())
        .spawn()
        .map_err(|cause| not_run(command_line, &cause.to_string()))
}

/// Fails if the program could not be run. Its own exit status is its own business, as grep's is.
pub fn check_ran(command_line: &str, status: io::Result<ExitStatus>) -> Result<()> {
    match status {
        Ok(status)
            if status
                .code()
                .is_some_and(|code| COULD_NOT_RUN.contains(&code)) =>
        {
            Err(not_run(
                command_line,
                "no such program, or it may not be run",
            ))
        }
        Ok(_) => Ok(()),
        Err(cause) => Err(not_run(command_line, &cause.to_string())),
    }
}

/// Lets the user edit `text`, and returns the file, which is private and goes when it is dropped.
pub fn edit(text: &str, editor: Option<&str>, has_terminal: bool) -> Result<NamedTempFile> {
    let unwritable = |cause| Error::io("write in", &env::temp_dir(), cause);
    let mut file = NamedTempFile::with_suffix(".rcl").map_err(unwritable)?;
    file.write_all(text.as_bytes()).map_err(unwritable)?;

    let editor = editor
        .map(str::to_owned)
        .or_else(|| variable("VISUAL"))
        .or_else(|| variable("EDITOR"));
    let editor = editor
        .or_else(|| has_terminal.then(|| "vi".to_owned()))
        .ok_or_else(|| {
            Error::new(Code::BadValue, "There is no terminal to edit at.")
                .with_hint("In a script, name an editor that needs none with -E.")
        })?;
    let mut command = shell(&format!("{editor} \"$1\""));
    let status = command
        .arg("sh")
        .arg(file.path())
        .stdin(input(has_terminal))
        .status();
    let has_saved = status.as_ref().is_ok_and(ExitStatus::success);
    check_ran(&editor, status)?;
    if !has_saved {
        return Err(Error::new(
            Code::Cancelled,
            "The editor failed, so the batch stays as it was.",
        ));
    }
    Ok(file)
}

/// The pager to use, if there is one. A missing one would swallow the result, so it is looked for.
pub fn find_pager(chosen: Option<&str>) -> Option<String> {
    let candidates = match chosen.map(str::to_owned).or_else(|| env::var("PAGER").ok()) {
        Some(pager) => vec![pager],
        None => vec!["less".to_owned(), "more".to_owned()],
    };
    candidates.into_iter().find(|command_line| {
        let program = command_line
            .split_whitespace()
            .find(|word| !word.contains('='));
        program.is_some_and(is_installed)
    })
}

fn is_installed(program: &str) -> bool {
    let directories = env::var_os("PATH").unwrap_or_default();
    Path::new(program).is_file()
        || env::split_paths(&directories).any(|directory| directory.join(program).is_file())
}

fn shell(command_line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(command_line);
    command
}

fn input(has_terminal: bool) -> Stdio {
    if has_terminal {
        Stdio::inherit()
    } else {
        Stdio::null()
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Names only the program: the rest of the line may hold a password.
fn not_run(command_line: &str, cause: &str) -> Error {
    let program = command_line
        .split_whitespace()
        .find(|word| !word.contains('='))
        .unwrap_or_default();
    Error::new(Code::Io, format!("Could not run '{program}': {cause}."))
}
