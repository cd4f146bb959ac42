//! Measures the transactions of an inbound queue, so that room can be kept to distribute them.

use std::collections::BTreeMap;

use super::SEGMENT_BYTES;
use crate::change::Record;

#[derive(Default)]
pub struct Spans {
    appended_bytes: u64,
    /// For each open transaction, `appended_bytes` at its begin.
    begun_at: BTreeMap<u64, u64>,
    longest_ended_bytes: u64,
}

impl Spans {
    pub fn note(&mut self, record: &Record, bytes: u64) {
        self.appended_bytes += bytes;
        match record {
            Record::Begin { transaction } => {
                self.begun_at.insert(*transaction, self.appended_bytes);
            }
            Record::Commit { transaction, .. } => {
                if let Some(begun_at) = self.begun_at.remove(transaction) {
                    let span = self.appended_bytes - begun_at;
                    self.longest_ended_bytes = self.longest_ended_bytes.max(span);
                }
            }
            Record::Rollback { transaction } => {
                self.begun_at.remove(transaction);
            }
            Record::VoidOpen => self.begun_at.clear(),
            _ => {}
        }
    }

    /// The longest that has ended since the last call, or could by the end of another segment.
    pub fn take_longest(&mut self) -> u64 {
        let oldest = self.begun_at.values().min();
        let open = oldest.map_or(0, |begun_at| self.appended_bytes - begun_at);
        std::mem::take(&mut self.longest_ended_bytes).max(open + SEGMENT_BYTES)
    }
}
