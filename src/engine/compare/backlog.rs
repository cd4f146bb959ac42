//! The changes in a replicate's queue, sorted out by table so that the queue is read only once.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::{Connection, params};

use super::layout::Layout;
use super::scratch::{Batch, row_at};
use super::watch::Watch;
use crate::catalog::{Contents, Treatment};
use crate::change::{Change, Commit, Operation, Position, Record, Row};
use crate::error::{Code, Error, Result};
use crate::queue::{Pin, Queue, Reader};

/// `id` has the queue's order, which within one statement at SQLite is not that of the positions.
/// `operation` is NULL for a change whose table had other columns.
pub const CREATE_TABLES: &str = "
    create table changes (
        id integer primary key, sheet integer, part integer, position blob, operation integer,
        before_image blob, after_image blob);
    create index changes_in_order on changes (sheet);
    create index changes_by_position on changes (sheet, part, position)";

/// A change in the layout's form.
pub struct Queued {
    pub part: usize,
    pub operation: Operation,
    pub before: Row,
    pub after: Row,
}

/// For each part of a table, the changes after one position and up to another.
pub type Span<'a> = (&'a [Position], &'a [Position]);

pub struct Backlog<'a> {
    database: &'a Connection,
    queue: Arc<Queue>,
    reader: Reader,
    _pin: Pin,
    /// By feed: its table's number and layout, and its place among the parts.
    followed: HashMap<u64, (i64, &'a Layout, usize)>,
    /// The identities under which the replicate is a primary too.
    own_origins: Vec<[u8; 8]>,
    treatment: &'a Treatment,
    /// `None` until a transaction has begun. What comes before that was applied and released.
    transaction: Option<Commit>,
}

impl<'a> Backlog<'a> {
    /// `pin` must be older than the view of the replicate.
    pub fn new(
        database: &'a Connection,
        (queue, pin): (Arc<Queue>, Pin),
        contents: &'a Contents,
        replicate: u64,
    ) -> Self {
        let url = &contents.connections[&replicate].url;
        let connections = contents.connections.values();
        let own = connections.filter(|it| it.url.is_same_database(url));
        Backlog {
            database,
            queue,
            reader: pin.reader(),
            _pin: pin,
            followed: HashMap::default(),
            own_origins: own.map(|it| it.identity.to_le_bytes()).collect(),
            treatment: contents.treatment(replicate),
            transaction: None,
        }
    }

    pub fn follow(&mut self, sheet: i64, layout: &'a Layout) {
        for (index, part) in layout.parts.iter().enumerate() {
            self.followed.insert(part.feed.id, (sheet, layout, index));
        }
    }

    pub fn stop_following(&mut self, sheet: i64) {
        self.followed.retain(|_, (known, ..)| *known != sheet);
    }

    /// Takes in all that the queue has by now.
    pub fn read_on(&mut self, watch: &mut Watch<'_, '_>) -> Result<()> {
        let end = self.queue.published().end;
        while self.reader.after_last() < end
            && let Some(record) = self.reader.next()?
        {
            watch.count(0)?;
            match (record, self.transaction) {
                (Record::BeginSorted(commit), _) => self.transaction = Some(commit),
                (Record::Change { change, .. }, Some(commit)) => self.keep(&change, &commit)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn keep(&self, change: &Change, commit: &Commit) -> Result<()> {
        let followed = change.table.feed.and_then(|feed| self.followed.get(&feed));
        let Some(&(sheet, layout, index)) = followed else {
            return Ok(());
        };
        if self.is_passed_over(change, commit) {
            return Ok(());
        }

        let part = &layout.parts[index];
        let width = part.projection.target.columns.len();
        let arranged = |row: &Row| part.arrange(&row.to_cells(width));
        let operation = Operation::ALL.iter().position(|it| *it == change.operation);
        let operation = operation.filter(|_| part.is_described_by(&change.table));
        self.database
            .prepare_cached("insert into changes values (null, ?1, ?2, ?3, ?4, ?5, ?6)")?
            .execute(params![
                sheet,
                index as i64,
                change.position(commit.mark.position).to_bytes(),
                operation.map(|it| it as i64),
                arranged(&change.before).as_bytes(),
                arranged(&change.after).as_bytes(),
            ])?;
        Ok(())
    }

    /// Whether it began at the replicate, or is in a transaction that is to be skipped whole.
    fn is_passed_over(&self, change: &Change, commit: &Commit) -> bool {
        let is_own = |hop: &[u8]| self.own_origins.iter().any(|own| own == hop);
        change.route.chunks(size_of::<u64>()).any(is_own)
            || (change.sequence.is_none() && self.treatment.skip_of(commit).is_some())
    }

    pub fn has_any(&self, sheet: i64, (after, up_to): Span<'_>) -> Result<bool> {
        let mut statement = self.database.prepare_cached(
            "select 1 from changes indexed by changes_by_position
             where sheet = ?1 and part = ?2 and position > ?3 and position <= ?4",
        )?;
        for (part, (after, up_to)) in (0_i64..).zip(after.iter().zip(up_to)) {
            if statement.exists(params![sheet, part, after.to_bytes(), up_to.to_bytes()])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives the changes in their order, with the values that the replicate would store.
    pub fn play(
        &self,
        sheet: i64,
        layout: &Layout,
        span @ (after, up_to): Span<'_>,
        take: &mut dyn FnMut(Queued) -> Result<()>,
    ) -> Result<()> {
        let Some((first, last)) = self.bounds(sheet, span)? else {
            return Ok(());
        };
        let mut statement = self.database.prepare_cached(
            "select part, position, operation, before_image, after_image from changes
             indexed by changes_in_order where sheet = ?1 and id between ?2 and ?3 order by id",
        )?;
        let mut found = statement.query([sheet, first, last])?;
        let (mut changes, mut batch) = (Vec::new(), Batch::default());
        while let Some(found) = found.next()? {
            let part = found.get::<_, u32>(0)? as usize;
            let position: [u8; 16] = found.get(1)?;
            if position <= after[part].to_bytes() || position > up_to[part].to_bytes() {
                continue;
            }
            let operation = found.get::<_, Option<u8>>(2)?.ok_or_else(reshaped)?;
            let change = Queued {
                part,
                operation: Operation::ALL[usize::from(operation)],
                before: row_at(found, 3)?,
                after: row_at(found, 4)?,
            };
            let is_full = batch.is_filled_by(&[&change.before, &change.after]);
            changes.push(change);
            if is_full {
                hand_over(layout, std::mem::take(&mut changes), take)?;
            }
        }
        hand_over(layout, changes, take)
    }

    /// The first and the last id in the span.
    fn bounds(&self, sheet: i64, (after, up_to): Span<'_>) -> Result<Option<(i64, i64)>> {
        let mut statement = self.database.prepare_cached(
            "select min(id), max(id) from changes indexed by changes_by_position
             where sheet = ?1 and part = ?2 and position > ?3 and position <= ?4",
        )?;
        let mut ids: Vec<i64> = Vec::new();
        for (part, (after, up_to)) in (0_i64..).zip(after.iter().zip(up_to)) {
            let values = params![sheet, part, after.to_bytes(), up_to.to_bytes()];
            let ends: [Option<i64>; 2] =
                statement.query_row(values, |row| Ok([row.get(0)?, row.get(1)?]))?;
            ids.extend(ends.into_iter().flatten());
        }
        Ok(ids.iter().copied().min().zip(ids.iter().copied().max()))
    }
}

fn hand_over(
    layout: &Layout,
    changes: Vec<Queued>,
    take: &mut dyn FnMut(Queued) -> Result<()>,
) -> Result<()> {
    let images = changes.iter().flat_map(|it| [&it.before, &it.after]);
    let mut images = Vec::from_iter(images.cloned());
    layout.converter.convert(&mut images)?;
    for (change, images) in changes.into_iter().zip(images.chunks_exact(2)) {
        take(Queued {
            before: images[0].clone(),
            after: images[1].clone(),
            ..change
        })?;
    }
    Ok(())
}

fn reshaped() -> Error {
    let text = "Changes from before its columns or its key changed are still in the queue.";
    Error::new(Code::Moved, text).with_hint("Compare it once they have been applied.")
}
