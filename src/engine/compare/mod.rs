//! To be written.

use super::{Call, not_supported};
use crate::error::Result;
use crate::rcl::Compare;

pub fn run(_call: &mut Call<'_>, _command: &Compare) -> Result<()> {
    Err(not_supported("admin compare"))
}
