//! A psql that stays connected, to hold a transaction or a lock while the test goes on.

use std::process::Command;

use crate::support::Process;

pub struct Session {
    psql: Process,
    batches_sent: usize,
}

impl Session {
    pub(super) fn of(mut psql: Command) -> Self {
        Session {
            psql: Process::spawn(&mut psql),
            batches_sent: 0,
        }
    }

    #[track_caller]
    pub fn execute(&mut self, sql: &str) {
        self.send(sql);
        self.await_done();
    }

    /// Does not wait, so the statements may block.
    pub fn send(&mut self, sql: &str) {
        self.batches_sent += 1;
        let marker = self.marker();
        self.psql.send(&format!("{sql};\n\\echo {marker}\n"));
    }

    /// Waits for all that was sent, and fails if a statement did.
    #[track_caller]
    pub fn await_done(&mut self) {
        self.psql.await_output(&self.marker());
    }

    fn marker(&self) -> String {
        format!("batch {} is done", self.batches_sent)
    }
}
