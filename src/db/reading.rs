//! Reads a replicate's rows, to compare them.
