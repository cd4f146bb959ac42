//! A flag by which one thread, or a signal handler, asks another to give up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn clear(&self) {
        self.0.store(false, Ordering::SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// An error if cancellation was requested.
    pub fn check(&self) -> Result<()> {
        if self.is_requested() {
            return Err(Error::cancelled());
        }
        Ok(())
    }

    /// Makes `signal` request cancellation instead of ending the process.
    pub fn on_signal(&self, signal: i32) -> std::io::Result<()> {
        signal_hook::flag::register(signal, Arc::clone(&self.0)).map(drop)
    }
}
