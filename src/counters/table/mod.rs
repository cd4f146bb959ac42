//! Every counter, by module. Ids whose last three digits are 500 or more are repsh's own.
//!
//! A command is a row change, a begin or a commit. What `admin who` shows is `MUST_SAMPLE`.

mod capture;
mod distributor;
mod dsi;
mod executor;
mod queues;
mod routes;
mod server;
mod sorter;

pub use capture::RepAgentCounters;
pub use distributor::DistCounters;
pub use dsi::DsiCounters;
pub use executor::DsiExecCounters;
pub use queues::{SqmCounters, SqmrCounters};
pub use routes::RsiCounters;
pub use server::{CmCounters, StsCounters, SyncCounters, SyncElementCounters};
pub use sorter::SqtCounters;

use super::{Counter, Module};

/// The stages in the order of a change's way, and then the rest.
pub const MODULES: &[&Module] = &[
    RepAgentCounters::MODULE,
    SqmCounters::MODULE,
    SqmrCounters::MODULE,
    SqtCounters::MODULE,
    DistCounters::MODULE,
    DsiCounters::MODULE,
    DsiExecCounters::MODULE,
    RsiCounters::MODULE,
    CmCounters::MODULE,
    StsCounters::MODULE,
    SyncCounters::MODULE,
    SyncElementCounters::MODULE,
];

/// What later releases of RCL call some of them. Commands take either name.
pub(super) const NEWER_NAMES: &[(u32, &str)] = &[
    (5030, "DSICmdsRead"),
    (24000, "CmdsRead"),
    (30000, "CmdsRead"),
    (57041, "SendTime"),
    (57067, "DSIEResultTime"),
    (57081, "DSIEOCmdCount"),
    (58000, "CmdsRecv"),
];

pub fn find_counter(id: u32) -> Option<(&'static Module, &'static Counter)> {
    MODULES.iter().find_map(|&module| {
        let counter = module.counters.iter().find(|counter| counter.id == id)?;
        Some((module, counter))
    })
}
