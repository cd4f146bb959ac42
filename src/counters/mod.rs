//! Counters. Each is declared once, in `table/`, and counted where the work happens.
//!
//! A thread writes to a *meter*, whose totals only grow. A *counter* is one view of a meter: its
//! total, its last value, its maximum, its average or its rate. The [`Registry`] adds what the
//! meters have gained to every open *period*, so no reader can disturb another.

mod declaration;
mod meter;
mod registry;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod waits;

pub use declaration::{Counter, Kind, Meters, Module, status};
pub use meter::{Amount, Class, Events, Gauge, Observations, Stopwatch};
pub use registry::{Label, Period, Registry, Report, Sample};
pub use table::*;
pub use tally::{Tally, rounded};
pub use waits::WaitPoint;
