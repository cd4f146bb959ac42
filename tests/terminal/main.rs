//! Types into the real `repsh` program through a pseudo-terminal, and reads its screen.

mod colour;
mod completion;
mod console;
mod demo;
mod history;
mod keys;
mod results;
#[path = "../replication/support/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the replication tests"
)]
mod support;
