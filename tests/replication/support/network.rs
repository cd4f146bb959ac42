//! A site whose engine takes logins on loopback.

use super::{Outcome, Process, Site};

/// That of `sa`.
pub const PASSWORD: &str = "open-sesame";

const ANY_PORT: &str = "127.0.0.1:0";

impl Site {
    /// A running site that listens on a free port, and in which `sa` has a password.
    pub fn listening(name: &str) -> Self {
        let mut site = Site::new();
        site.listen(name, &[]);
        site.run(&format!("alter user sa set password '{PASSWORD}'"));
        site
    }

    /// Starts the engine on a free port, which it takes again at later starts.
    pub fn listen(&mut self, name: &str, other_flags: &[&str]) {
        let flags = [&["--listen", ANY_PORT, "--name", name], other_flags].concat();
        self.serve_flags = flags.into_iter().map(str::to_owned).collect();
        self.start();

        let log = self.log();
        let (_, rest) = log.rsplit_once("Listening on ").unwrap();
        let address = rest.lines().next().unwrap().trim_end_matches('.');
        self.serve_flags[1] = address.to_owned();
    }

    /// `HOST:PORT`
    pub fn address(&self) -> &str {
        &self.serve_flags[1]
    }

    /// Starts a shell that logs in over TDS 5.0.
    pub fn log_in(&self, user: &str, password: &str, arguments: &[&str]) -> Process {
        let login = ["-S", self.address(), "-U", user, "-P", password];
        self.spawn(&[&login, arguments].concat())
    }

    /// Runs one batch over TDS 5.0 as a user whose password is `PASSWORD`, whatever comes of it.
    #[track_caller]
    pub fn try_run_as(&self, user: &str, batch: &str) -> Outcome {
        self.log_in(user, PASSWORD, &["-C", batch]).finish()
    }
}
