//! repsh: an isql-like admin shell and a database replication engine.
//!
//! The product is the `repsh` program; the library exports only its entry point.
//! `docs/architecture.md` is a guided walk through the modules.

mod cancel;
mod cli;
mod error;
mod rcl;
mod reply;
mod session;
mod shell;

pub use cli::run;
