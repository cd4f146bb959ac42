//! Writes `completions/` from the command line's declaration, and fails when a file is stale.

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::arguments::Arguments;
use crate::reference::check_current;

#[test]
fn the_completion_files_are_current() {
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut offered(), "repsh", &mut script);
        let name = format!("completions/{}", shell.file_name("repsh"));
        check_current(&name, str::from_utf8(&script).unwrap());
    }
}

/// The command line without the flags that are only ignored or refused.
fn offered() -> clap::Command {
    let whole = Arguments::command();
    let shown = whole.get_arguments().filter(|flag| !flag.is_hide_set());
    clap::Command::new("repsh")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args(shown)
        .subcommands(whole.get_subcommands())
}
