//! What a replicate does when it reaches the place in the stream where a table's shape changes.

use super::executor::Executor;
use super::ledger::Ledger;
use crate::catalog::{Contents, Feed};
use crate::change::Commit;
use crate::db::{Replicate, Target};
use crate::error::{Error, Result};
use crate::pipeline::stage::Run;

pub fn are_ahead(_contents: &Contents, _replicate: u64) -> bool {
    false
}

pub fn is_due(_executor: &Executor<'_>, _ledger: &Ledger, _next: Option<&Commit>) -> Result<bool> {
    Ok(false)
}

pub fn attend(
    _executor: &Executor<'_>,
    _ledger: &Ledger,
    _replicate: &mut dyn Replicate,
    _next: Option<&Commit>,
) -> Result<()> {
    Ok(())
}

pub fn widen_for_copy(
    _contents: &Contents,
    _feed: &Feed,
    _replicate: &mut dyn Replicate,
    _target: &Target<'_>,
) -> Result<()> {
    Ok(())
}

pub fn add_missing_labels(_run: &Run<'_>, _replicate: u64, _refusal: &Error) -> bool {
    false
}
