//! Copies tables from a snapshot of their primary.
//!
//! Invariant: every table that is waiting is loaded in one transaction at the replicate, together
//! with the position of its snapshot. Readers see all of the copy or none, a crash leaves nothing
//! of it, and the stream takes over at exactly that position.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::executor::Executor;
use crate::catalog::{Connection, Contents, Feed, FeedState, Role};
use crate::change::Mark;
use crate::db::{self, CopyRecord, Replicate, Snapshot, TableSchema, Target};
use crate::error::{Code, Error, Result};
use crate::pipeline::{Projection, feeds, source};
use crate::reply::Progress;

const ROWS_BETWEEN_REPORTS: u64 = 1024;

/// Loads the feeds' tables in the replicate's open transaction, and returns how many rows they got.
pub fn load(
    executor: &Executor<'_>,
    contents: &Contents,
    replicate: &mut dyn Replicate,
    held: &db::Progress,
    feeds: &[Arc<Feed>],
) -> Result<u64> {
    let mut by_primary = BTreeMap::<u64, Vec<&Feed>>::new();
    for feed in feeds {
        by_primary
            .entry(contents.primary_of(feed.definition).id)
            .or_default()
            .push(feed);
    }
    let mut copier = Copier {
        executor,
        contents,
        replicate,
        held,
        prepared: BTreeSet::new(),
        rows: 0,
    };
    let outcome = by_primary
        .iter()
        .try_for_each(|(primary, feeds)| copier.load_from(&contents.connections[primary], feeds));
    *executor.outbound.copy_progress.lock() = None;
    outcome.map(|()| copier.rows)
}

/// Notes in the catalog that the replicate has committed these copies.
pub fn declare_live(executor: &Executor<'_>, feeds: &[Arc<Feed>], rows: u64) -> Result<()> {
    if feeds.is_empty() {
        return Ok(());
    }
    let pipeline = executor.run.pipeline;
    let tables = feeds
        .iter()
        .filter(|feed| feed.state != FeedState::Adopt)
        .count();
    if tables > 0 {
        let replicate = &pipeline.catalog.contents().connections[&executor.id].name;
        pipeline.log.info(&format!(
            "Copied {rows} row(s) of {tables} table(s) to {replicate}."
        ));
    }
    pipeline.catalog.change(|draft| {
        feeds
            .iter()
            .for_each(|feed| edit_if_unchanged(draft, feed, |feed| feed.state = FeedState::Live));
        Ok(())
    })
}

/// Leaves the feed alone if another copy has been ordered since.
fn edit_if_unchanged(draft: &mut Contents, copied: &Feed, edit: impl FnOnce(&mut Feed)) {
    if draft
        .feeds
        .get(&copied.id)
        .is_some_and(|feed| feed.copy_number == copied.copy_number)
    {
        draft.edit_feed(copied.id, edit);
    }
}

struct Copier<'a> {
    executor: &'a Executor<'a>,
    contents: &'a Contents,
    replicate: &'a mut dyn Replicate,
    held: &'a db::Progress,
    /// The targets, in lower case, that are ready for rows.
    prepared: BTreeSet<String>,
    rows: u64,
}

impl Copier<'_> {
    fn load_from(&mut self, primary: &Connection, feeds: &[&Feed]) -> Result<()> {
        let (adopted, copied): (Vec<&Feed>, Vec<&Feed>) = feeds
            .iter()
            .partition(|feed| feed.state == FeedState::Adopt);
        if !adopted.is_empty() {
            self.adopt(primary, &adopted)?;
        }
        if !copied.is_empty() {
            self.copy_from(primary, &copied)?;
        }
        Ok(())
    }

    /// Takes the replicate's rows as those of the primary when the subscription was made.
    fn adopt(&mut self, primary: &Connection, feeds: &[&Feed]) -> Result<()> {
        let run = self.executor.run;
        let tables =
            run.connect(|patience| source::list_tables(run.pipeline, primary, patience))?;
        for feed in feeds {
            let listed = tables
                .iter()
                .find(|table| table.name.eq_ignore_ascii_case(&feed.source));
            let schema = listed
                .and_then(|table| table.schema.as_ref().ok())
                .ok_or_else(|| self.vanished(feed))?;
            let projection = self
                .prepare(primary, feed, schema)
                .map_err(|cause| self.failure(feed, cause))?;
            let record = CopyRecord {
                number: feed.copy_number,
                position: feed.witness.position,
            };
            self.replicate
                .finish_table(&projection.target, record, None)?;
        }
        Ok(())
    }

    fn copy_from(&mut self, primary: &Connection, feeds: &[&Feed]) -> Result<()> {
        let run = self.executor.run;
        let snapshot = run.connect(|patience| source::snapshot(run.pipeline, primary, patience))?;
        self.record_witness(feeds, snapshot.mark())?;

        let mut tables = Vec::new();
        let mut progress = Progress {
            label: String::new(),
            done: 0,
            total: 0,
        };
        for &feed in feeds {
            let schema = snapshot
                .schema(&feed.source)?
                .ok_or_else(|| self.vanished(feed))?;
            progress.total += snapshot.count_rows(&schema.description)?;
            tables.push((feed, schema));
        }
        run.note_success();
        tables.sort_by(|(one, _), (other, _)| one.source.cmp(&other.source));
        for (feed, schema) in tables {
            progress.label = format!(
                "Copying {} to {}",
                feed.source, self.contents.connections[&feed.replicate].name
            );
            let copied = self.copy_table(primary, feed, &schema, snapshot.as_ref(), &mut progress);
            copied.map_err(|cause| self.failure(feed, cause))?;
        }
        Ok(())
    }

    /// Lets capture notice if the primary is put back to before this snapshot.
    fn record_witness(&self, feeds: &[&Feed], mark: Mark) -> Result<()> {
        self.executor.run.pipeline.catalog.change(|draft| {
            feeds
                .iter()
                .for_each(|feed| edit_if_unchanged(draft, feed, |feed| feed.witness = mark));
            Ok(())
        })
    }

    fn copy_table(
        &mut self,
        primary: &Connection,
        feed: &Feed,
        schema: &TableSchema,
        snapshot: &dyn Snapshot,
        progress: &mut Progress,
    ) -> Result<()> {
        let executor = self.executor;
        let projection = self.prepare(primary, feed, schema)?;
        let target = &projection.target;

        *executor.outbound.copy_progress.lock() = Some(progress.clone());
        snapshot.scan(&schema.description, &mut |row| {
            executor.run.stop.check()?;
            if let Some(row) = projection.project_row(row) {
                let loaded = self.replicate.load_row(target, &row, primary.identity);
                loaded.map_err(|cause| {
                    cause.with_detail(format!("The row is ({}).", target.describe_row(&row)))
                })?;
                self.rows += 1;
            }
            progress.done += 1;
            if progress.done.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                *executor.outbound.copy_progress.lock() = Some(progress.clone());
            }
            Ok(())
        })?;

        let record = CopyRecord {
            number: feed.copy_number,
            position: snapshot.mark().position,
        };
        self.replicate.finish_table(
            target,
            record,
            snapshot.last_generated_key(&schema.description)?,
        )
    }

    fn prepare(
        &mut self,
        primary: &Connection,
        feed: &Feed,
        schema: &TableSchema,
    ) -> Result<Projection> {
        let projection = Projection::new(self.contents, feed, &schema.description)?;
        if !self.prepared.insert(feed.target.to_ascii_lowercase()) {
            return Ok(projection);
        }

        // A record of an earlier copy shows that the rows there are this feed's own.
        let was_copied = self.held.copies.contains_key(&feed.id);
        let needs_empty_table = feed.state == FeedState::Copy && !self.contents.shares_target(feed);
        let replaces = feed.state == FeedState::Replace || (needs_empty_table && was_copied);
        if needs_empty_table
            && !replaces
            && self
                .replicate
                .inspect(&feed.target)?
                .is_some_and(|table| table.has_rows)
        {
            return Err(Error::new(
                Code::TableHasRows,
                "The table there already has rows.",
            ));
        }
        let source_columns = &projection.source_columns;
        let target = Target {
            table: &projection.target,
            source: schema,
            source_columns,
            origin: primary.identity,
        };
        self.replicate.prepare_table(&target, replaces)?;
        Ok(projection)
    }

    /// The agent is about to notice the same, and to take the feed off the list.
    fn vanished(&self, feed: &Feed) -> Error {
        Error::new(
            Code::Moved,
            format!(
                "{} went away before it was copied.",
                feeds::describe(self.contents, feed)
            ),
        )
    }

    fn failure(&self, feed: &Feed, cause: Error) -> Error {
        let code = match cause {
            _ if cause.is(Code::TableHasRows) => Code::TableHasRows,
            _ if cause.is(Code::Database) => Code::ApplyFailed,
            _ => return cause,
        };
        let replicate = &self.contents.connections[&feed.replicate].name;
        let table = feeds::describe(self.contents, feed);
        let mut error = Error::new(
            code,
            format!("{table} could not be copied to {replicate}. {}", cause.text),
        );
        if let Some(detail) = &cause.detail {
            error = error.with_detail(detail);
        }
        let mut hint = format!(
            "Mend or create the table at the replicate, then run: {}",
            Role::Dsi.resume_command(replicate)
        );
        if code == Code::TableHasRows {
            hint.push_str(&format!(
                "\nOr replace those rows with the primary's: {}",
                self.contents.resync_command(feed, true)
            ));
        }
        error.with_hint(hint)
    }
}
