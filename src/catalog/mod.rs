//! The catalog: connections, definitions, subscriptions and parameters, kept in the RSSD.
//!
//! Readers take an immutable copy of the whole. A change is durable before any reader sees it.

mod contents;
mod objects;
pub mod parameters;
mod rssd;
pub mod schedules;
mod unsupported_parameters;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

pub use contents::{Contents, DEFAULT_SERVER_NAME, SERVER, unknown};
pub use objects::*;
pub use rssd::stored_server_name;

use crate::bell::Bell;
use crate::error::Result;
use parameters::Parameter;

pub struct Catalog {
    rssd: Mutex<rssd::Rssd>,
    contents: RwLock<Arc<Contents>>,
    version: AtomicU64,
    listeners: Mutex<Vec<Weak<Bell>>>,
}

impl Catalog {
    pub fn open(path: &Path) -> Result<Self> {
        let rssd = rssd::Rssd::open(path)?;
        Ok(Catalog {
            contents: RwLock::new(Arc::new(rssd.load()?)),
            rssd: Mutex::new(rssd),
            version: AtomicU64::new(0),
            listeners: Mutex::default(),
        })
    }

    pub fn contents(&self) -> Arc<Contents> {
        Arc::clone(&self.contents.read())
    }

    /// Whether `contents` is still the latest. Cheap enough to ask for each transaction.
    pub fn is_current(&self, contents: &Contents) -> bool {
        self.version.load(Ordering::SeqCst) == contents.version
    }

    /// A parameter's value for `owner`. A negative setting, which means "off", gives zero.
    pub fn number(&self, parameter: &Parameter, owner: u64) -> Result<u64> {
        Ok(self.contents().number(parameter, owner))
    }

    pub fn is_on(&self, parameter: &Parameter, owner: u64) -> Result<bool> {
        Ok(self.contents().is_on(parameter, owner))
    }

    /// Runs `work` in one transaction on the tables of the RSSD that `Contents` does not hold.
    fn with_rssd<T>(&self, work: impl FnOnce(&rusqlite::Connection) -> Result<T>) -> Result<T> {
        self.rssd.lock().transaction(work)
    }

    /// Rings `bell` after each change, for as long as it lives.
    pub fn listen(&self, bell: &Arc<Bell>) {
        self.listeners.lock().push(Arc::downgrade(bell));
    }

    /// Edits a draft of the catalog, and stores all of the edit or, on an error, none of it.
    pub fn change<T>(&self, edit: impl FnOnce(&mut Contents) -> Result<T>) -> Result<T> {
        let mut rssd = self.rssd.lock();
        let before = self.contents();
        let mut draft = Contents::clone(&before);
        let outcome = edit(&mut draft)?;
        if rssd.store_difference(&before, &draft)? {
            draft.version += 1;
            let mut contents = self.contents.write();
            self.version.store(draft.version, Ordering::SeqCst);
            *contents = Arc::new(draft);
            drop(contents);
            self.listeners
                .lock()
                .retain(|bell| bell.upgrade().inspect(|bell| bell.ring()).is_some());
        }
        Ok(outcome)
    }
}
