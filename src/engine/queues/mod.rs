//! To be written.

use super::{Call, not_supported};
use crate::error::Result;
use crate::rcl::QueueCommand;

pub fn run(_call: &mut Call<'_>, _command: &QueueCommand) -> Result<()> {
    Err(not_supported("queues"))
}

pub fn check_not_hibernating(_call: &Call<'_>, _command: &crate::rcl::Command) -> Result<()> {
    Ok(())
}
