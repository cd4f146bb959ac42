//! A temporary directory with a home in it, the engine that serves that home, and shells on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use super::{Outcome, Process, Table};

const LOG_LINES_SHOWN: usize = 40;

pub struct Site {
    // Declared first, so that the engine dies before its files are removed.
    engine: Option<Process>,
    directory: TempDir,
    /// For `repsh serve`, at each start.
    pub(super) serve_flags: Vec<String>,
}

impl Site {
    /// A site whose home does not exist yet.
    pub fn new() -> Self {
        Site {
            engine: None,
            directory: TempDir::new().unwrap(),
            serve_flags: Vec::new(),
        }
    }

    pub fn serving() -> Self {
        let mut site = Site::new();
        site.start();
        site
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.home().join("repsh.log")).unwrap_or_default()
    }

    /// The program, set to work in this site and nowhere else.
    pub fn command(&self) -> Command {
        self.command_for(Path::new(env!("CARGO_BIN_EXE_repsh")))
    }

    /// Like `command`, for a link to the program or a script that calls it.
    pub fn command_for(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.directory.path());
        command.env("REPSH_HOME", self.home());
        command.env("XDG_CONFIG_HOME", self.path("config"));
        command.env("XDG_DATA_HOME", self.path("data"));
        command.env("XDG_STATE_HOME", self.path("state"));
        for variable in ["DSQUERY", "SYBASE", "REPSH_PASSWORD"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(self.command().args(arguments))
    }

    /// Starts `repsh serve` and does not wait for it.
    pub fn spawn_engine(&self) -> Process {
        let mut command = self.command();
        command.args(["serve", "--home"]).arg(self.home());
        Process::spawn(command.args(&self.serve_flags))
    }

    #[track_caller]
    pub fn start(&mut self) {
        assert!(self.engine.is_none(), "the engine is already running");
        let mut engine = self.spawn_engine();
        engine.await_output("ready");
        self.engine = Some(engine);
    }

    /// Stops the engine cleanly.
    #[track_caller]
    pub fn stop(&mut self) {
        self.take_engine().end_with(Signal::TERM).assert_success();
    }

    #[track_caller]
    pub fn kill(&mut self) {
        let outcome = self.take_engine().end_with(Signal::KILL);
        assert_eq!(
            outcome.exit_code, None,
            "the engine had ended by itself: {outcome}"
        );
    }

    pub fn back_up_home(&mut self) {
        self.stop();
        let mut copy = Command::new("cp");
        copy.arg("-a").arg(self.home()).arg(self.path("backup"));
        assert!(copy.status().unwrap().success());
        self.start();
    }

    /// Leaves the engine stopped.
    pub fn restore_home(&mut self) {
        self.stop();
        fs::remove_dir_all(self.home()).unwrap();
        fs::rename(self.path("backup"), self.home()).unwrap();
    }

    #[track_caller]
    pub fn take_engine(&mut self) -> Process {
        self.engine.take().expect("the engine is not running")
    }

    /// Runs one batch, whatever comes of it.
    #[track_caller]
    pub fn try_run(&self, batch: &str) -> Outcome {
        self.spawn(&["-C", batch]).finish()
    }

    /// Runs a batch that must succeed, and returns its output.
    #[track_caller]
    pub fn run(&self, batch: &str) -> String {
        let outcome = self.try_run(batch);
        assert!(outcome.succeeded(), "{batch}\n{outcome}");
        outcome.stdout
    }

    /// Runs a batch that must fail with just this error, and returns its output.
    #[track_caller]
    pub fn run_failing(&self, batch: &str, number: u32) -> String {
        let outcome = self.try_run(batch);
        assert_eq!(outcome.error_numbers(), [number], "{batch}\n{outcome}");
        assert_eq!(outcome.exit_code, Some(1), "{batch}\n{outcome}");
        outcome.stdout
    }

    /// Runs a batch that returns one result set.
    #[track_caller]
    pub fn table(&self, batch: &str) -> Table {
        Table::parse(&self.unwrapped(batch))
    }

    /// Runs a batch that must succeed, and returns its output in the layout that `Table` reads.
    #[track_caller]
    pub fn unwrapped(&self, batch: &str) -> String {
        let arguments = ["-s", Table::SEPARATOR, "-w", "100000", "-C", batch];
        let outcome = self.spawn(&arguments).finish();
        outcome.assert_success();
        outcome.stdout
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            let last_lines = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            println!("The server log ends:\n{}", last_lines.join("\n"));
        }
    }
}
