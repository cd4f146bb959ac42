//! The scripts that the demo's schedules can run.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::error::{Error, Result};
use crate::home::{self, Home};

const SCRIPTS: [(&str, &str); 2] = [
    (
        "suspend_conn.sh",
        include_str!("../../../scripts/suspend_conn.sh"),
    ),
    (
        "resume_conn.sh",
        include_str!("../../../scripts/resume_conn.sh"),
    ),
];

pub fn install(home: &Home) -> Result<()> {
    home::create_private_directory(&home.scripts())?;
    for (name, text) in SCRIPTS {
        let path = home.scripts().join(name);
        fs::write(&path, text)
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o700)))
            .map_err(|cause| Error::io("write", &path, cause))?;
    }
    Ok(())
}
