//! The command line. The shell's letters are isql's, which is why `-h` is not help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgAction;
use directories::ProjectDirs;

use crate::error::{Code, Error, Result};

/// An isql-like admin shell and a database replication engine.
#[derive(Debug, clap::Parser)]
#[command(name = "repsh", version, args_override_self = true)]
#[command(disable_help_flag = true, disable_version_flag = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,

    /// The directory with the engine's state [default: $REPSH_HOME, else your data directory]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,

    #[command(flatten)]
    pub shell: ShellFlags,

    /// Print the version
    #[arg(short = 'v', long, action = ArgAction::Version)]
    version: (),

    /// Print this help
    #[arg(long, global = true, action = ArgAction::Help)]
    help: (),
}

#[derive(Debug, clap::Subcommand)]
pub enum Subcommand {
    /// Show replication at work between two temporary databases
    Demo,

    /// Run the engine in the foreground, for shells to attach to
    Serve {
        /// The server's name, kept for later starts [default: repsh]
        #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: Option<String>,
    },

    /// Remove all that repsh added to a database whose home is gone
    Detach {
        /// Such as sqlite:shop.db
        url: String,
    },

    /// Check the syntax of scripts without running them
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

#[derive(Debug, clap::Args)]
pub struct ShellFlags {
    /// Read commands from a file
    #[arg(short = 'i', value_name = "FILE")]
    pub input: Option<PathBuf>,

    /// Write results to a file
    #[arg(short = 'o', value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Run this text and exit
    #[arg(short = 'C', value_name = "TEXT")]
    #[arg(conflicts_with = "input", allow_hyphen_values = true)]
    pub text: Option<OsString>,

    /// Leave out column headings
    #[arg(short = 'b')]
    pub no_headings: bool,

    /// Repeat the headings after this many rows
    #[arg(short = 'h', value_name = "ROWS")]
    pub rows_per_heading: Option<usize>,

    /// Put this between columns [default: a blank]
    #[arg(short = 's', value_name = "SEPARATOR", allow_hyphen_values = true)]
    pub separator: Option<String>,

    /// Wrap rows that are wider than this [default: 80]
    #[arg(short = 'w', value_name = "WIDTH")]
    pub line_width: Option<usize>,

    /// Echo the input
    #[arg(short = 'e')]
    pub echo: bool,

    /// Leave the prompts out of the echo
    #[arg(short = 'n')]
    pub no_prompts: bool,

    /// Stop at the first failed command, and exit with 2
    #[arg(long = "retserverror")]
    pub stop_at_error: bool,
}

impl Arguments {
    /// The home to work in. It may not exist yet.
    pub fn home(&self) -> Result<PathBuf> {
        let from_environment = std::env::var_os("REPSH_HOME").filter(|value| !value.is_empty());
        if let Some(home) = self.home.clone().or(from_environment.map(PathBuf::from)) {
            return Ok(home);
        }
        match ProjectDirs::from("", "", "repsh") {
            Some(directories) => Ok(directories.data_dir().to_owned()),
            None => Err(Error::new(Code::Io, "This user has no data directory.")
                .with_hint("Name a directory with --home or REPSH_HOME.")),
        }
    }
}
