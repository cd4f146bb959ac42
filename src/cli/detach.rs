//! `repsh detach`: cleans a database without the help of a home.

use std::path::Path;
use std::process::ExitCode;

use crate::cancel::Cancel;
use crate::db::{Patience, Url};
use crate::engine::COMMAND_LOCK_WAIT_MAX;
use crate::error::{Error, Result};

pub fn run(url: &str) -> Result<ExitCode> {
    let directory =
        std::env::current_dir().map_err(|cause| Error::io("find", Path::new("."), cause))?;
    let url = Url::parse(url, &directory)?;
    let removed = url.detach(Patience {
        limit: COMMAND_LOCK_WAIT_MAX,
        stop: Cancel::default(),
    })?;
    if removed.is_empty() {
        super::announce(&format!("'{url}' has nothing of repsh's in it."));
    } else {
        super::announce(&format!("Removed from '{url}': {}.", removed.join(", ")));
    }
    Ok(ExitCode::SUCCESS)
}
