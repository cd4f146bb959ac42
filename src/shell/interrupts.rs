//! Turns Ctrl-C and SIGTERM into requests, so that the shell can stop its engine before it leaves.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};

/// How soon a shell that waits for input notices a signal.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The default value is tied to no signal.
#[derive(Clone, Debug, Default)]
pub struct Interrupts {
    cancel: Cancel,
    interrupted: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
}

impl Interrupts {
    /// Takes over SIGINT and SIGTERM for the rest of the process's life.
    pub fn watch() -> Result<Self> {
        let interrupts = Interrupts::default();
        interrupts.route(SIGINT, &interrupts.interrupted)?;
        interrupts.route(SIGTERM, &interrupts.terminated)?;
        Ok(interrupts)
    }

    /// The signal that has asked the shell to stop, if any.
    pub fn signal(&self) -> Option<i32> {
        if self.terminated.load(Ordering::SeqCst) {
            Some(SIGTERM)
        } else {
            self.interrupted.load(Ordering::SeqCst).then_some(SIGINT)
        }
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// At a terminal, Ctrl-C ends one command and not the shell.
    pub(super) fn forget_ctrl_c(&self) {
        self.interrupted.store(false, Ordering::SeqCst);
    }

    /// Lets SIGTERM, or the closing of the terminal, end a shell that waits at its prompt.
    pub(super) fn watch_at_terminal(&self) -> Result<()> {
        self.route(SIGHUP, &self.terminated)?;

        // The line editor gives up a read for SIGINT only, so pass the request on as that.
        let terminated = Arc::clone(&self.terminated);
        let relay = move || {
            loop {
                thread::sleep(POLL_INTERVAL * 4);
                if terminated.load(Ordering::SeqCst) {
                    let this_process = rustix::process::getpid();
                    let _ =
                        rustix::process::kill_process(this_process, rustix::process::Signal::INT);
                }
            }
        };
        let builder = thread::Builder::new().name("signal relay".to_owned());
        builder.spawn(relay).map(drop).map_err(setup_error)
    }

    /// The flag is set before the cancellation, so whoever sees the second can learn its cause.
    fn route(&self, signal: i32, flag: &Arc<AtomicBool>) -> Result<()> {
        signal_hook::flag::register(signal, Arc::clone(flag)).map_err(setup_error)?;
        self.cancel.on_signal(signal).map_err(setup_error)
    }
}

fn setup_error(cause: io::Error) -> Error {
    Error::new(Code::Io, format!("Could not watch for signals: {cause}."))
}
