//! Wakes one sleeping thread. A ring while it is awake is kept for its next wait, so none is lost.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Bell {
    rung: Mutex<bool>,
    waiter: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rung.lock() = true;
        self.waiter.notify_one();
    }

    pub fn wait(&self, at_most: Duration) {
        let mut rung = self.rung.lock();
        if !*rung {
            self.waiter.wait_for(&mut rung, at_most);
        }
        *rung = false;
    }
}
