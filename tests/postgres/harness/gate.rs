//! Holds a writer at a chosen row for as long as a test needs, with no sleeping.
//!
//! A table opts in with a constraint such as `check (id <> 7 or pass_gate())`. Unlike a trigger,
//! a check always runs and does not alter the way in which changes are applied.

use super::{Postgres, Session};

pub struct Gate {
    database: Postgres,
    keeper: Session,
}

impl Gate {
    /// Creates `pass_gate()` in the database.
    pub fn closed(database: &Postgres) -> Self {
        database.execute(
            "create function pass_gate() returns boolean language plpgsql as $$ begin
                 perform pg_advisory_lock_shared(1);
                 return pg_advisory_unlock_shared(1);
             end $$",
        );
        let mut gate = Gate {
            database: database.clone(),
            keeper: database.session(),
        };
        gate.close();
        gate
    }

    pub fn close(&mut self) {
        self.keeper.execute("select pg_advisory_lock(1)");
    }

    pub fn open(&mut self) {
        self.keeper.execute("select pg_advisory_unlock(1)");
    }

    /// Waits until exactly this many connections stand at the gate.
    #[track_caller]
    pub fn await_waiters(&self, count: usize) {
        self.database.await_true(&format!(
            "count(*) = {count} from pg_locks
             where locktype = 'advisory' and objid = 1 and not granted"
        ));
    }
}
