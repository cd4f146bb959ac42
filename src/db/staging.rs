//! Loads a table beside the one that readers see.

pub trait Staging {}
