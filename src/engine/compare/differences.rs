//! The rows of one table that a repair must write, in the order in which it must write them.

use rusqlite::{Connection, OptionalExtension, params};

use super::backlog::Queued;
use super::layout::Layout;
use super::scratch::{Batch, row_at};
use crate::change::{Operation, Row};
use crate::error::Result;

pub const CREATE_TABLES: &str = "
    create table differences (
        id integer primary key, sheet integer, locator blob, step integer, part integer,
        stored blob, wanted blob);
    create index differences_by_row on differences (sheet, locator);
    create index differences_by_step on differences (sheet, step)";

/// Each step frees the unique values that the later ones need.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Delete,
    Update,
    /// For rows that refused their update, as two do that have swapped a unique value.
    TakeOut,
    PutBack,
    Insert,
}

const STEPS: [Step; 5] = [
    Step::Delete,
    Step::Update,
    Step::TakeOut,
    Step::PutBack,
    Step::Insert,
];

pub struct Difference {
    id: i64,
    pub part: usize,
    /// The replicate's row, and the primary's. One that is not there has every column absent.
    pub stored: Row,
    pub wanted: Row,
}

pub struct Differences<'a> {
    pub database: &'a Connection,
    pub sheet: i64,
}

impl Differences<'_> {
    pub fn add_missing(&self, locator: &[u8], wanted: &Row, part: usize) -> Result<()> {
        self.add(locator, Step::Insert, part, None, Some(wanted))
    }

    pub fn add_extra(&self, locator: &[u8], stored: &Row) -> Result<()> {
        self.add(locator, Step::Delete, 0, Some(stored), None)
    }

    /// If a row with this key is missing, makes that a different one and returns the primary's.
    pub fn pair(&self, locator: &[u8], stored: &Row) -> Result<Option<Row>> {
        let mut statement = self.database.prepare_cached(
            "update differences set stored = ?3, step = ?4
             where id = (select id from differences indexed by differences_by_row
                         where sheet = ?1 and locator = ?2 and stored is null limit 1)
             returning wanted",
        )?;
        let values = params![self.sheet, locator, stored.as_bytes(), Step::Update as u8];
        let wanted = statement.query_row(values, |found| row_at(found, 0));
        Ok(wanted.optional()?)
    }

    pub fn first_missing(&self, count: usize) -> Result<Vec<Row>> {
        let missing = self.some_at(Step::Insert)?.into_iter();
        Ok(missing.take(count).map(|it| it.wanted).collect())
    }

    /// Some of those that are at the earliest step.
    pub fn next(&self) -> Result<Option<(Step, Vec<Difference>)>> {
        for step in STEPS {
            let some = self.some_at(step)?;
            if !some.is_empty() {
                return Ok(Some((step, some)));
            }
        }
        Ok(None)
    }

    pub fn move_to(&self, step: Step, difference: &Difference) -> Result<()> {
        self.database
            .prepare_cached("update differences set step = ?2 where id = ?1")?
            .execute([difference.id, step as i64])?;
        Ok(())
    }

    pub fn remove(&self, difference: &Difference) -> Result<()> {
        self.database
            .prepare_cached("delete from differences where id = ?1")?
            .execute([difference.id])?;
        Ok(())
    }

    pub fn clear(&self) -> Result<()> {
        self.database
            .prepare_cached("delete from differences where sheet = ?1")?
            .execute([self.sheet])?;
        Ok(())
    }

    /// Follows a change that both sides have had since the snapshot. Says whether it mattered.
    ///
    /// A row that it deleted, made anew or gave another key is left to the next round. A row with
    /// no key is as often missing or extra as it was, whatever both sides gain or lose.
    pub fn follow(&self, layout: &Layout, change: &Queued) -> Result<bool> {
        if change.operation == Operation::Truncate {
            return self.clear().map(|()| true);
        }
        let locator = |row: &Row| layout.has_key(row).then(|| layout.locator(row));
        let old = locator(&change.before);
        let new = locator(&layout.merged(&change.before, &change.after));
        let stays = change.operation == Operation::Update && old == new;

        let mut has_mattered = false;
        for locator in old.iter().chain(new.iter().filter(|_| new != old)) {
            for difference in self.of_row(locator)? {
                has_mattered = true;
                match stays {
                    true => self.update(layout, &difference, &change.after)?,
                    false => self.remove(&difference)?,
                }
            }
        }
        Ok(has_mattered)
    }

    fn update(&self, layout: &Layout, difference: &Difference, written: &Row) -> Result<()> {
        let stored = layout.merged(&difference.stored, written);
        let wanted = layout.merged(&difference.wanted, written);
        let has_both = difference.stored != Row::default() && difference.wanted != Row::default();
        if has_both && layout.differing(&wanted, &stored).is_empty() {
            return self.remove(difference);
        }
        self.database
            .prepare_cached(
                "update differences
                 set stored = iif(stored is null, null, ?2), wanted = iif(wanted is null, null, ?3)
                 where id = ?1",
            )?
            .execute(params![difference.id, stored.as_bytes(), wanted.as_bytes()])?;
        Ok(())
    }

    fn add(
        &self,
        locator: &[u8],
        step: Step,
        part: usize,
        stored: Option<&Row>,
        wanted: Option<&Row>,
    ) -> Result<()> {
        let (stored, wanted) = (stored.map(Row::as_bytes), wanted.map(Row::as_bytes));
        self.database
            .prepare_cached("insert into differences values (null, ?1, ?2, ?3, ?4, ?5, ?6)")?
            .execute(params![
                self.sheet,
                locator,
                step as u8,
                part as i64,
                stored,
                wanted
            ])?;
        Ok(())
    }

    fn some_at(&self, step: Step) -> Result<Vec<Difference>> {
        let query = "select id, part, stored, wanted from differences
                     indexed by differences_by_step where sheet = ?1 and step = ?2";
        self.read(query, params![self.sheet, step as u8])
    }

    fn of_row(&self, locator: &[u8]) -> Result<Vec<Difference>> {
        let query = "select id, part, stored, wanted from differences
                     indexed by differences_by_row where sheet = ?1 and locator = ?2";
        self.read(query, params![self.sheet, locator])
    }

    /// At most one batch.
    fn read(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<Difference>> {
        let mut statement = self.database.prepare_cached(query)?;
        let mut found = statement.query(values)?;
        let (mut differences, mut batch) = (Vec::new(), Batch::default());
        while let Some(found) = found.next()? {
            let difference = Difference {
                id: found.get(0)?,
                part: found.get::<_, u32>(1)? as usize,
                stored: row_at(found, 2)?,
                wanted: row_at(found, 3)?,
            };
            let is_full = batch.is_filled_by(&[&difference.stored, &difference.wanted]);
            differences.push(difference);
            if is_full {
                break;
            }
        }
        Ok(differences)
    }
}
