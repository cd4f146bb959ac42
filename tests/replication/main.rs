//! Runs the real `repsh` program against real SQLite files, as an operator and an application would.
//!
//! Random tests print their seed. `REPSH_TEST_SEED` replaces it, and `REPSH_TEST_CASES` sets how
//! many schemas the property tests try.

mod comparison;
mod crash;
mod failing_change;
mod property;
mod queues;
mod restore;
mod support;
mod suspension;
mod table_kinds;
mod write_order;
