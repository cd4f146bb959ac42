//! Finds the rows that REPLACE removed, for which SQLite fires no delete trigger.
//!
//! Before each write, a trigger logs the rows that hold one of the new row's unique keys. Most
//! such writes are then ignored, or turn into updates. But if a later change does take that key
//! while the log still has the row holding it, the row must have been displaced.

use foldhash::HashMap;

use super::log::{BY_UPDATE, Event, Kind, Source, membership_flag};
use crate::change::Row;

/// Beyond this, the older half of the suspects is forgotten. A real REPLACE follows at once.
const SUSPECT_BYTES_MAX: usize = 16 * 1024 * 1024;

/// About what the maps take for one entry.
const BOOKKEEPING_BYTES: usize = 400;

/// A table's version, and the values that say where one of its rows is stored.
type Place = (u64, Row);

/// A table's version, the number of a key, and the values with which a write tried to take it.
type Claim = (u64, usize, Row);

struct Suspect {
    image: Row,
    claims: Vec<Claim>,
    sequence: u64,
    written: i64,
}

#[derive(Default)]
pub struct Suspects {
    rows: HashMap<Place, Suspect>,
    claims: HashMap<Claim, Place>,
    /// For a row whose update met suspects in a table with cascades, the places of those.
    updated: HashMap<Place, Vec<Place>>,
    bytes: usize,
}

impl Suspects {
    /// Whether this event leaves it unknown if a suspect was displaced. A displaced row's cascade
    /// can delete the very row being updated, and SQLite then drops the update without a word.
    pub fn leaves_doubt(&mut self, event: &Event) -> bool {
        if event.kind != Kind::Delete || self.updated.is_empty() {
            return false;
        }
        let met = self
            .updated
            .remove(&place(&event.source, &event.old))
            .unwrap_or_default();
        let is_of_this_statement = |suspect: &Suspect| suspect.written == event.written;
        met.iter()
            .any(|place| self.rows.get(place).is_some_and(is_of_this_statement))
    }

    /// Takes the next event in order, and returns the images of the rows that it displaced.
    pub fn observe(&mut self, event: &Event) -> Vec<Row> {
        if let Kind::Conflict(key) = event.kind {
            self.suspect(event, key);
            return Vec::new();
        }
        if self.rows.is_empty() {
            return Vec::new();
        }

        let source = &event.source;
        let own = if event.kind == Kind::Insert {
            None
        } else {
            self.remove(&place(source, &event.old))
        };
        if event.kind == Kind::Delete {
            return Vec::new();
        }
        let displaced = self.confirm(event);
        if let Some(mut own) = own {
            own.claims.retain(|&(_, key, _)| keeps_key(event, key));
            own.image = event.new.clone();
            self.insert(place(source, &event.new), own);
        }
        displaced
    }

    fn suspect(&mut self, event: &Event, key: usize) {
        let place = place(&event.source, &event.old);
        let mut claims = self
            .remove(&place)
            .map(|known| known.claims)
            .unwrap_or_default();
        claims.retain(|&(_, other, _)| other != key);
        let source = &event.source;
        let claim_width = source.claim_inputs[key].len();
        claims.push((source.version, key, event.new.first_columns(claim_width)));
        if event.flags & BY_UPDATE != 0 && source.surroundings.has_cascades {
            let writer = event
                .new
                .cells()
                .skip(claim_width)
                .take(source.place_inputs.len())
                .collect();
            self.updated
                .entry((source.version, writer))
                .or_default()
                .push(place.clone());
            self.bytes += BOOKKEEPING_BYTES;
        }
        let suspect = Suspect {
            image: event.old.clone(),
            claims,
            sequence: event.sequence,
            written: event.written,
        };
        self.insert(place, suspect);
        if self.bytes > SUSPECT_BYTES_MAX {
            self.forget_older_half();
        }
    }

    fn confirm(&mut self, event: &Event) -> Vec<Row> {
        let source = &event.source;
        let mut displaced = Vec::new();
        for (number, key) in source.shape.keys.iter().enumerate() {
            if key.predicate.is_some() && event.flags & membership_flag(number) == 0 {
                continue;
            }
            let claim = (
                source.version,
                number,
                pick(&event.new, &source.claim_inputs[number]),
            );
            // A row that stood in the new row's own place would have been met on the first key.
            // Met on another, it is the new row itself, seen by a cascade before it was logged.
            let is_other_row =
                |holder: &&Place| number == 0 || **holder != place(source, &event.new);
            if let Some(place) = self.claims.get(&claim).filter(is_other_row).cloned() {
                // Where VACUUM can renumber the rows, only the statement that met the row counts.
                let is_sound = |suspect: &Suspect| {
                    source.shape.has_stable_locator() || suspect.written == event.written
                };
                displaced.extend(
                    self.remove(&place)
                        .filter(is_sound)
                        .map(|suspect| suspect.image),
                );
            }
        }
        displaced
    }

    fn insert(&mut self, place: Place, suspect: Suspect) {
        self.remove(&place);
        if suspect.claims.is_empty() {
            return;
        }
        for claim in &suspect.claims {
            self.claims.insert(claim.clone(), place.clone());
        }
        self.bytes += suspect.size_bytes();
        self.rows.insert(place, suspect);
    }

    fn remove(&mut self, place: &Place) -> Option<Suspect> {
        let suspect = self.rows.remove(place)?;
        self.bytes -= suspect.size_bytes();
        for claim in &suspect.claims {
            if self.claims.get(claim) == Some(place) {
                self.claims.remove(claim);
            }
        }
        Some(suspect)
    }

    fn forget_older_half(&mut self) {
        /// One write can displace a row on each of its keys, however large those rows are.
        const KEPT_MIN: usize = 8;

        let mut by_age: Vec<(u64, Place)> = self
            .rows
            .iter()
            .map(|(place, suspect)| (suspect.sequence, place.clone()))
            .collect();
        by_age.sort_unstable_by_key(|(sequence, _)| *sequence);
        let forgotten = (by_age.len() / 2).min(by_age.len().saturating_sub(KEPT_MIN));
        for (_, place) in &by_age[..forgotten] {
            self.remove(place);
        }
        self.updated.retain(|_, met| {
            met.sort_unstable_by(|one, other| one.1.as_bytes().cmp(other.1.as_bytes()));
            met.dedup();
            met.retain(|place| self.rows.contains_key(place));
            !met.is_empty()
        });
        self.bytes = self.rows.values().map(Suspect::size_bytes).sum();
    }
}

impl Suspect {
    fn size_bytes(&self) -> usize {
        BOOKKEEPING_BYTES + self.image.as_bytes().len()
    }
}

fn place(source: &Source, image: &Row) -> Place {
    (source.version, pick(image, &source.place_inputs))
}

fn pick(image: &Row, indexes: &[usize]) -> Row {
    indexes
        .iter()
        .map(|&index| image.cells().nth(index).flatten())
        .collect()
}

/// Whether an update leaves its row holding the same value of a key.
fn keeps_key(update: &Event, number: usize) -> bool {
    let source = &update.source;
    let is_member = source.shape.keys[number].predicate.is_none()
        || update.flags & membership_flag(number) != 0;
    let inputs = &source.claim_inputs[number];
    is_member && pick(&update.old, inputs) == pick(&update.new, inputs)
}
