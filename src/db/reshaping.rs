//! Changes to a replicate's table that keep its rows.

pub trait Reshaping {}
