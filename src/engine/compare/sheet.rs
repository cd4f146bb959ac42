//! Compares one table: holds the replicate's rows, plays the backlog over them, and strikes out
//! each that the primary has too.
//!
//! Rows with one key, or equal rows with none, pile up, and the newest is taken first. So a stale
//! row under a queued insert is left over as extra, and keyless tables are compared as multisets.

use rusqlite::{Connection, OptionalExtension, params};

use super::backlog::Queued;
use super::differences::Differences;
use super::layout::Layout;
use super::scratch::row_at;
use super::watch::Watch;
use crate::change::{Operation, Row};
use crate::error::Result;

pub const CREATE_TABLES: &str = "
    create table held (serial integer primary key, locator blob, provenance integer, image blob);
    create index held_by_row on held (locator)";

const NEWEST_FIRST: &str = "select serial, image, provenance from held indexed by held_by_row
                            where locator = ?1 order by serial desc";

const EXAMPLES_MAX: usize = 5;

/// A held row is as the replicate has it, or the backlog has made or changed it, or the backlog
/// needs it and the replicate lacks it. Of the last kind only the key is known for sure.
const STORED: u8 = 0;
const PLAYED: u8 = 1;
const LACKING: u8 = 2;

#[derive(Clone, Default)]
pub struct Finding {
    pub primary_rows: u64,
    /// With the backlog applied.
    pub replicate_rows: u64,
    pub missing: u64,
    pub extra: u64,
    pub different: u64,
    /// A few of the rows, in words.
    pub examples: Vec<String>,
    /// Whether the backlog has a change that the replicate would refuse.
    pub is_obstructed: bool,
    /// Whether a row differs whose state before the backlog is not known.
    pub is_entangled: bool,
}

impl Finding {
    pub fn differences(&self) -> u64 {
        self.missing + self.extra + self.different
    }

    fn add_example(&mut self, example: impl FnOnce() -> String) {
        if self.examples.len() < EXAMPLES_MAX {
            self.examples.push(example());
        }
    }
}

pub struct Sheet<'a> {
    database: &'a Connection,
    layout: &'a Layout,
    differences: &'a Differences<'a>,
    finding: Finding,
}

impl<'a> Sheet<'a> {
    pub fn new(
        database: &'a Connection,
        layout: &'a Layout,
        differences: &'a Differences<'a>,
    ) -> Self {
        Sheet {
            database,
            layout,
            differences,
            finding: Finding::default(),
        }
    }

    /// First: each row of the replicate.
    pub fn hold(&self, row: &Row) -> Result<()> {
        self.put(&self.layout.locator(row), row, STORED)
    }

    /// Second: each change that the primary's snapshot has and the replicate has not.
    pub fn play(&mut self, change: &Queued) -> Result<()> {
        if change.operation == Operation::Truncate {
            return self.truncate();
        }
        let (mut row, mut provenance) = (Row::default(), PLAYED);
        if change.operation != Operation::Insert {
            (row, provenance) = self.take_for(change)?;
        }
        if change.operation == Operation::Delete {
            return Ok(());
        }
        let row = self.layout.merged(&row, &change.after);
        let locator = self.layout.locator(&row);
        if self.layout.has_key(&row) && self.newest(&locator)?.is_some() {
            self.finding.is_obstructed = true;
        }
        self.put(&locator, &row, provenance)
    }

    /// Third: each row of the primary.
    pub fn strike_out(&mut self, wanted: &Row, part: usize) -> Result<()> {
        self.finding.primary_rows += 1;
        let locator = self.layout.locator(wanted);
        match self.twin(&locator, wanted)? {
            Some((serial, provenance)) => {
                self.finding.replicate_rows += u64::from(provenance != LACKING);
                self.remove(serial)
            }
            None => {
                self.finding.missing += 1;
                self.differences.add_missing(&locator, wanted, part)
            }
        }
    }

    /// Last: a row that is left is different if the primary has its key, and otherwise extra.
    pub fn finish(mut self, watch: &mut Watch<'_, '_>) -> Result<Finding> {
        let (layout, finding) = (self.layout, &mut self.finding);
        let query = "select locator, image, provenance from held where provenance <> ?1";
        let mut statement = self.database.prepare_cached(query)?;
        let mut left = statement.query([LACKING])?;
        while let Some(left) = left.next()? {
            watch.count(0)?;
            let (locator, stored) = (left.get::<_, Vec<u8>>(0)?, row_at(left, 1)?);
            finding.replicate_rows += 1;
            finding.is_entangled |= left.get::<_, u8>(2)? == PLAYED;

            let wanted = match layout.has_key(&stored) {
                true => self.differences.pair(&locator, &stored)?,
                false => None,
            };
            if let Some(wanted) = wanted {
                finding.missing -= 1;
                finding.different += 1;
                finding.add_example(|| describe_different(layout, &wanted, &stored));
            } else {
                finding.extra += 1;
                finding.add_example(|| format!("({}) is extra", layout.describe_row(&stored)));
                self.differences.add_extra(&locator, &stored)?;
            }
        }
        drop(left);

        for wanted in self.differences.first_missing(EXAMPLES_MAX)? {
            finding.add_example(|| format!("({}) is missing", layout.describe_row(&wanted)));
        }
        self.clear()?;
        Ok(self.finding)
    }

    /// Takes out the row that an update or a delete means, and says what it is from then on.
    fn take_for(&mut self, change: &Queued) -> Result<(Row, u8)> {
        let (layout, before) = (self.layout, &change.before);
        let locator = layout.locator(before);
        if let Some((serial, row, provenance)) = self.newest(&locator)? {
            self.remove(serial)?;
            return Ok((row, provenance.max(PLAYED)));
        }

        self.finding.missing += 1;
        self.finding.is_obstructed = true;
        if !layout.has_key(before) {
            // The change names the whole row, so a repair can put just that in.
            self.differences
                .add_missing(&locator, before, change.part)?;
            return Ok((before.clone(), PLAYED));
        }
        self.finding.is_entangled = true;
        self.finding.add_example(|| {
            let (row, operation) = (layout.describe_row(before), change.operation.name());
            format!("({row}) is missing, and a queued {operation} needs it")
        });
        Ok((before.clone(), LACKING))
    }

    fn truncate(&mut self) -> Result<()> {
        if self.layout.parts.len() == 1 {
            return self.clear();
        }
        // The replicate refuses it, for the sake of the other feeds' rows. This one's stay as extra.
        self.finding.is_obstructed = true;
        self.finding.is_entangled = true;
        Ok(())
    }

    fn put(&self, locator: &[u8], row: &Row, provenance: u8) -> Result<()> {
        self.database
            .prepare_cached("insert into held values (null, ?1, ?2, ?3)")?
            .execute(params![locator, provenance, row.as_bytes()])?;
        Ok(())
    }

    fn newest(&self, locator: &[u8]) -> Result<Option<(i64, Row, u8)>> {
        let mut statement = self.database.prepare_cached(NEWEST_FIRST)?;
        let found = statement.query_row([locator], |held| {
            Ok((held.get(0)?, row_at(held, 1)?, held.get(2)?))
        });
        Ok(found.optional()?)
    }

    /// The newest row that is the same as `wanted`, or has been counted as missing in its stead.
    fn twin(&self, locator: &[u8], wanted: &Row) -> Result<Option<(i64, u8)>> {
        let mut statement = self.database.prepare_cached(NEWEST_FIRST)?;
        let mut pile = statement.query([locator])?;
        while let Some(held) = pile.next()? {
            let provenance = held.get(2)?;
            if provenance == LACKING || self.layout.differing(wanted, &row_at(held, 1)?).is_empty()
            {
                return Ok(Some((held.get(0)?, provenance)));
            }
        }
        Ok(None)
    }

    fn remove(&self, serial: i64) -> Result<()> {
        self.database
            .prepare_cached("delete from held where serial = ?1")?
            .execute([serial])?;
        Ok(())
    }

    fn clear(&self) -> Result<()> {
        Ok(self.database.execute_batch("delete from held")?)
    }
}

fn describe_different(layout: &Layout, wanted: &Row, stored: &Row) -> String {
    let columns = layout.differing(wanted, stored).into_iter();
    let names = Vec::from_iter(columns.map(|index| layout.table.columns[index].name.as_str()));
    let row = layout.describe_row(stored);
    format!("({row}) differs in {}", names.join(", "))
}
