//! `repsh` with no subcommand: opens the input, the output and a session, and runs the shell.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::process::ExitCode;

use super::flags::{InputFlags, ShellFlags};
use super::settings::Settings;
use super::{announce, options, report, server};
use crate::error::{Code, Error, Result};
use crate::session::{self, Start};
use crate::shell::{FormatName, Interrupts, Outcome, Output, Rules, Script, Shell, notify};

const PASSWORD_PROMPT: &str = "Password: ";

enum Input<'a> {
    Terminal,
    Script(Script),
    Text(&'a [u8]),
}

pub fn run(home_flag: Option<&Path>, flags: &ShellFlags) -> Result<ExitCode> {
    flags.security.refuse_any()?;
    let only_home = server::only_home();
    let settings = match only_home {
        Some(_) => Settings::default(),
        None => Settings::load()?,
    };
    let rules = rules_for_program_name();

    let server_name = server::requested_name(&flags.login, rules);
    let found = match (&only_home, &server_name) {
        (Some(home), _) => {
            server::check_is_only_home(home, home_flag, &flags.login).map(|()| home.clone())
        }
        (None, Some(name)) => server::home_of(name, home_flag, &settings),
        (None, None) => Ok(server::default_home(home_flag, &settings)?),
    };
    let home = match found {
        Ok(home) => home,
        Err(error) => return Ok(no_connection(&error)),
    };
    let logs_in = server_name.is_some() || flags.login.user.is_some();
    let password_is_piped = logs_in
        && flags.login.password.is_none()
        && flags.input.text.is_none()
        && !io::stdin().is_terminal();

    // The files come first, so that a mistyped name starts no engine.
    let input = open_input(&flags.input, password_is_piped)?;
    let output = open_output(flags)?;
    let interrupts = Interrupts::watch()?;

    let to_terminal = flags.output.file.is_none() && io::stdout().is_terminal();
    let options = options::choose(flags, &settings, rules, to_terminal);
    if password_is_piped {
        prompt_for_password(options.format);
    }
    // Out of habit it would be typed anyway, and at the prompt everyone could read it.
    let expects_prompt = flags.login.user.is_some() || (logs_in && rules == Rules::Isql);
    if expects_prompt && flags.login.password.is_none() && matches!(input, Input::Terminal) {
        rpassword::prompt_password(PASSWORD_PROMPT)
            .map_err(|cause| Error::io("read", Path::new("/dev/tty"), cause))?;
    }

    let start = match input {
        _ if only_home.is_some() => Start::Never,
        Input::Terminal => Start::AtOnce,
        Input::Script(_) | Input::Text(_) => Start::OnDemand,
    };
    let mut session = match session::open_local(&home, start, notify) {
        Ok(session) => session,
        Err(error) => return Ok(no_connection(&error)),
    };

    let terminator = options.terminator.as_deref().unwrap_or("go");
    let banner = banner(session.server_name(), &home, terminator);
    let mut shell = Shell::new(session.as_mut(), options, output, &interrupts);
    let outcome = match input {
        Input::Terminal => shell.interact(&banner),
        Input::Script(script) => shell.run_script(script),
        Input::Text(text) => shell.run_text(text),
    };
    Ok(outcome.into())
}

fn no_connection(error: &Error) -> ExitCode {
    report(error);
    Outcome::NoConnection.into()
}

/// Nothing checks the password, but scripts that were written for isql skip this line of output.
fn prompt_for_password(format: Option<FormatName>) {
    match format {
        Some(FormatName::Csv | FormatName::Json) => notify(PASSWORD_PROMPT),
        _ => announce(PASSWORD_PROMPT),
    }
}

fn open_input(flags: &InputFlags, password_is_piped: bool) -> Result<Input<'_>> {
    let script = match (&flags.text, &flags.file) {
        (Some(text), _) => return Ok(Input::Text(text.as_bytes())),
        (None, Some(path)) => Script::open(path)?,
        (None, None) if io::stdin().is_terminal() => return Ok(Input::Terminal),
        (None, None) if password_is_piped => Script::standard_input().after_password(),
        (None, None) => Script::standard_input(),
    };
    Ok(Input::Script(script.in_charset(options::charset(flags))))
}

fn open_output(flags: &ShellFlags) -> Result<Output> {
    let Some(path) = &flags.output.file else {
        return Ok(Output::standard());
    };
    let script = flags.input.file.as_deref();
    if is_same_file(script.unwrap_or(Path::new("/dev/stdin")), path) {
        let text = format!(
            "The output would overwrite the script '{}'.",
            path.display()
        );
        return Err(Error::new(Code::BadValue, text).with_hint("Give -o another file."));
    }

    match flags.output.file_mode {
        Some(mode) => create_with_mode(path, mode),
        None => Output::create(path),
    }
}

/// A new file starts out private, and gets `mode` only once it is open: that may be read-only.
fn create_with_mode(path: &Path, mode: u32) -> Result<Output> {
    if !path.exists() {
        let mut private = OpenOptions::new();
        let created = private.append(true).create(true).mode(0o600).open(path);
        created.map_err(|cause| Error::io("write", path, cause))?;
    }
    let output = Output::create(path)?;
    if path.is_file() {
        fs::set_permissions(path, Permissions::from_mode(mode))
            .map_err(|cause| Error::io("set the permissions of", path, cause))?;
    }
    Ok(output)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    let (Ok(first), Ok(second)) = (fs::metadata(first), fs::metadata(second)) else {
        return false;
    };
    first.is_file() && first.dev() == second.dev() && first.ino() == second.ino()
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

fn banner(server_name: &str, home: &Path, terminator: &str) -> String {
    format!(
        "repsh {} on server {server_name} in {}\n\
         '{terminator}' on a line of its own sends what you have typed; 'exit' leaves.",
        env!("CARGO_PKG_VERSION"),
        home.display()
    )
}
