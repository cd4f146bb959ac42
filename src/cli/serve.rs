//! `repsh serve`: the engine in the foreground, until a signal or `shutdown` stops it.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::home::Home;
use crate::session::{Host, Tenure};
use crate::shell::{Interrupts, notify};

/// A shell that runs its own engine for one command is gone within this time.
const HOME_WAIT_MAX: Duration = Duration::from_secs(1);
const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

pub fn run(home: &Path, name: Option<&str>) -> Result<ExitCode> {
    super::server::refuse_in_scheduled_script()?;
    let interrupts = Interrupts::watch()?;
    let home = Home::at(home)?;
    let host = take_home(&home, name)?;
    super::announce(&format!(
        "Server '{}' is ready in '{}'.",
        host.engine.server_name(),
        home.root().display()
    ));

    while interrupts.signal().is_none() && !host.is_stopped() {
        thread::sleep(RECHECK_INTERVAL);
    }
    host.leave();
    Ok(ExitCode::SUCCESS)
}

fn take_home(home: &Home, name: Option<&str>) -> Result<Arc<Host>> {
    let began = Instant::now();
    while began.elapsed() < HOME_WAIT_MAX {
        if let Some(host) = Host::start(home, name, Tenure::Lasting, notify)? {
            return Ok(host);
        }
        thread::sleep(RECHECK_INTERVAL);
    }
    Err(home.held_by_another())
}
