//! What `help` says.

use crate::error::Result;

/// The text for `help` followed by `topic`, which may be empty.
pub fn answer(topic: &str) -> Result<String> {
    Ok(topic.to_owned())
}

/// Every topic, with one line of meaning.
pub fn topics() -> Vec<(&'static str, &'static str)> {
    Vec::new()
}
