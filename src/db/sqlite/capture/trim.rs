//! Deletes log rows that are safe in the inbound queue.
//!
//! Any write of ours can make an application's read-then-write transaction fail as busy, whatever
//! its timeout. So a trim waits for a quiet moment, unless the log has grown large.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::log;
use crate::change::Mark;
use crate::db::Patience;
use crate::db::sqlite::file::{Database, set_patience};
use crate::error::{Code, Result};

/// A trim is due once the log has this many rows or bytes and has been quiet this long.
struct Threshold {
    rows: u64,
    bytes: u64,
    quiet: Duration,
}

const WORTHWHILE: Threshold = Threshold {
    rows: 1000,
    bytes: 1 << 20,
    quiet: Duration::from_secs(2),
};
const THRESHOLDS: [Threshold; 3] = [
    Threshold {
        rows: 1,
        bytes: 1,
        quiet: Duration::from_secs(30),
    },
    WORTHWHILE,
    Threshold {
        rows: 250_000,
        bytes: 64 << 20,
        quiet: Duration::ZERO,
    },
];

const LOCK_WAIT_MAX: Duration = Duration::from_millis(100);
const LOCK_HOLD_MAX: Duration = Duration::from_millis(25);
/// Longer than SQLite's own sleep between tries, so that a waiting writer gets its turn.
const PAUSE_BETWEEN_STEPS: Duration = Duration::from_millis(120);
const ROWS_PER_DELETE: u64 = 100;

pub struct Trimmer {
    /// The first row of the log, once it has been looked up.
    first: Option<u64>,
    bytes: u64,
    last_activity: Instant,
    last_step: Option<Instant>,
    /// A trim has begun and has more steps to go.
    goal: u64,
}

impl Default for Trimmer {
    fn default() -> Self {
        Trimmer {
            first: None,
            bytes: 0,
            last_activity: Instant::now(),
            last_step: None,
            goal: 0,
        }
    }
}

impl Trimmer {
    pub fn note_activity(&mut self, bytes: u64) {
        self.bytes += bytes;
        self.last_activity = Instant::now();
    }

    /// Takes one step of a trim if one is due, and returns how many rows went.
    pub fn trim_if_due(
        &mut self,
        database: &mut Database,
        patience: &Patience,
        safe: Mark,
        leaving: bool,
    ) -> Result<u64> {
        // An engine that only ever runs for a moment would otherwise never trim.
        let stop = if leaving {
            Default::default()
        } else {
            patience.stop.clone()
        };
        set_patience(
            &mut database.connection,
            Patience {
                limit: LOCK_WAIT_MAX,
                stop,
            },
        )?;
        let trimmed = self.step(database, safe, leaving);
        set_patience(&mut database.connection, patience.clone())?;
        match trimmed {
            Err(error) if error.is(Code::Busy) => Ok(0),
            other => other,
        }
    }

    fn step(&mut self, database: &Database, safe: Mark, leaving: bool) -> Result<u64> {
        let first = match self.first {
            Some(first) => first,
            None => *self.first.insert(database.read(first_row)?),
        };
        let rows = safe.position.commit.saturating_sub(first);
        let reaches = |threshold: &Threshold| {
            rows >= threshold.rows || (rows > 0 && self.bytes >= threshold.bytes)
        };
        let quiet = self.last_activity.elapsed();
        let is_due = THRESHOLDS
            .iter()
            .any(|threshold| reaches(threshold) && quiet >= threshold.quiet);
        if is_due || (leaving && reaches(&WORTHWHILE)) {
            self.goal = safe.position.commit;
            self.bytes = 0;
        }
        let is_pausing = self
            .last_step
            .is_some_and(|at| at.elapsed() < PAUSE_BETWEEN_STEPS);
        if first >= self.goal || (is_pausing && !leaving) {
            return Ok(0);
        }

        let hold_max = if leaving {
            LOCK_HOLD_MAX * 10
        } else {
            LOCK_HOLD_MAX
        };
        let deleted = database.write(|connection| {
            log::check_present(connection, safe)?;
            delete_for_a_while(connection, first, self.goal, hold_max)
        });
        self.last_step = Some(Instant::now());
        let new_first = deleted?;
        self.first = Some(new_first);
        Ok(new_first - first)
    }
}

fn first_row(connection: &Connection) -> Result<u64> {
    let query = "select coalesce(min(seq), 0) from rs_capture_log";
    Ok(connection
        .query_row(query, [], |row| row.get::<_, i64>(0))?
        .unsigned_abs())
}

/// Deletes rows from `first` towards `goal`, and returns the first that is left.
fn delete_for_a_while(
    connection: &Connection,
    mut first: u64,
    goal: u64,
    hold_max: Duration,
) -> Result<u64> {
    let began = Instant::now();
    let mut delete = connection.prepare_cached("delete from rs_capture_log where seq < ?1")?;
    while first < goal && began.elapsed() < hold_max {
        first = goal.min(first + ROWS_PER_DELETE);
        delete.execute([first as i64])?;
    }
    Ok(first)
}
