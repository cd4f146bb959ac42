//! To be written.

use super::{Call, not_supported};
use crate::error::Result;
use crate::rcl::StandbyCommand;

pub fn run(_call: &mut Call<'_>, _command: &StandbyCommand) -> Result<()> {
    Err(not_supported("standby"))
}

/// Before `drop connection`, and before a connection loses its log transfer.
pub fn before_leaving(
    _call: &mut Call<'_>,
    _connection: &crate::catalog::Connection,
    _is_dropped: bool,
) -> Result<()> {
    Ok(())
}
