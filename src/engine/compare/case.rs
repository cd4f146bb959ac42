//! How one table's comparison stands, from round to round.

use super::sheet::Finding;
use super::writer::Writes;
use crate::error::{Code, Error, Result};

/// A repair takes up to four: one that the stream overtakes, one that finds the backlog in the way,
/// one that writes, and one that checks.
const ROUNDS_MAX: usize = 6;

pub struct Case {
    /// As the replicate knows it.
    pub table: String,
    /// What the first comparison found.
    pub finding: Option<Finding>,
    pub verdict: Option<Verdict>,
    pub writes: Writes,
    /// The next round is to bring the table level with the primary, past its backlog.
    pub must_overtake: bool,
    pub has_overtaken: bool,
    /// Why it may differ with nothing wrong.
    pub excuse: Option<&'static str>,
    rounds: usize,
}

pub enum Verdict {
    Equal,
    Differs,
    Unrepaired(Error),
    Uncompared(Error),
}

impl Case {
    pub fn new(table: String) -> Self {
        Case {
            table,
            finding: None,
            verdict: None,
            writes: Writes::default(),
            must_overtake: false,
            has_overtaken: false,
            excuse: None,
            rounds: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        self.verdict.is_none()
    }

    /// Counts a round that left the case open. `reason` ends it if that was the last.
    pub fn try_again(&mut self, reason: Error) {
        self.rounds += 1;
        if self.rounds == ROUNDS_MAX {
            self.give_up(reason);
        }
    }

    /// Passes on an error that is not this table's alone.
    pub fn fail(&mut self, error: Error) -> Result<()> {
        if error.is(Code::Cancelled) || error.is(Code::Io) {
            return Err(error);
        }
        self.must_overtake = false;
        if error.is(Code::Moved) || error.is(Code::QueueRewound) {
            self.try_again(error);
        } else {
            self.give_up(error);
        }
        Ok(())
    }

    fn give_up(&mut self, error: Error) {
        self.verdict = Some(match self.finding {
            Some(_) => Verdict::Unrepaired(error),
            None => Verdict::Uncompared(error),
        });
    }
}
