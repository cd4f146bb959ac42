//! Sends changes to the open transaction, row by row or by COPY.

use super::load::Load;
use super::{PostgresReplicate, shape};
use crate::change::{Change, Operation, Value};
use crate::db::postgres::client::Format;
use crate::db::postgres::values::Kind;
use crate::db::postgres::{MESSAGE_PREFIX, sql};
use crate::db::{Bound, Results, Trace, wrong_count};
use crate::error::Result;

impl PostgresReplicate {
    /// If this database is a primary too, tells its log where the changes that follow came from.
    pub(super) fn log_route(&mut self, route: &[u8], origin: u64) -> Result<()> {
        if self.captors.is_empty() {
            return Ok(());
        }
        let route = [route, &origin.to_le_bytes()].concat();
        if route != self.logged_route {
            let statement =
                format!("select pg_logical_emit_message(true, '{MESSAGE_PREFIX}', $1::bytea)");
            self.client
                .queue(&statement, Format::Binary, [Some(route.as_slice())])?;
            self.client.answers()?;
            self.logged_route = route;
        }
        Ok(())
    }

    /// Applies changes that came by one route, in one round trip.
    pub(super) fn apply_run(
        &mut self,
        changes: &[Change],
        trace: Option<Trace<'_>>,
        results: &mut Results,
    ) -> Result<()> {
        // The catalog cannot be read once statements are queued.
        let mut known = Ok(());
        let is_known = |change: &&Change| {
            known = shape(&mut self.shapes, &mut self.client, &change.table).map(drop);
            known.is_ok()
        };
        let count = changes.iter().take_while(is_known).count();

        let (mut has_statement, mut queued) = (Vec::with_capacity(count), known);
        for change in &changes[..count] {
            let shape = shape(&mut self.shapes, &mut self.client, &change.table)?;
            match self
                .row_writer
                .queue(&mut self.client, shape, change, trace)
            {
                Ok(was_queued) => has_statement.push(was_queued),
                Err(error) => {
                    queued = Err(error);
                    break;
                }
            }
        }

        let (answers, outcome) = self.client.run_queued();
        let mut counts = answers.counts.into_iter();
        for (change, has_statement) in changes.iter().zip(has_statement) {
            if has_statement {
                let Some(count) = counts.next() else {
                    break;
                };
                results.statements += 1;
                if change.operation != Operation::Truncate && count != Some(1) {
                    let error = wrong_count(count.unwrap_or(0));
                    if self.checks_row_counts {
                        return Err(error);
                    }
                    results.miscounted.push((results.applied, error));
                }
            }
            results.applied += 1;
        }
        outcome.and(queued)
    }

    /// Runs the statements of function strings, in one round trip.
    pub(super) fn run_bound(
        &mut self,
        statements: &[Bound],
        trace: Option<Trace<'_>>,
        results: &mut Results,
    ) -> Result<()> {
        let queued = statements.iter().try_for_each(|statement| {
            let values = Vec::from_iter(
                statement
                    .values
                    .cells()
                    .take(statement.parameters)
                    .flatten(),
            );
            if let Some(trace) = trace {
                let shown = sql::list(values.iter().map(Value::to_string));
                trace(&format!("{} -- {shown}", statement.sql));
            }
            let texts = Vec::from_iter(values.into_iter().map(text_of));
            self.client.queue(
                &statement.sql,
                Format::Text,
                texts.iter().map(Option::as_deref),
            )
        });

        let (answers, outcome) = self.client.run_queued();
        results.applied += answers.counts.len();
        results.statements += answers.counts.len() as u64;
        outcome.and(queued)
    }

    pub(super) fn copy_in(&mut self, inserts: &[Change], trace: Option<Trace<'_>>) -> Result<u64> {
        let shape = shape(&mut self.shapes, &mut self.client, &inserts[0].table)?;
        let width = shape.columns.len();
        let (mut statements, mut rest, mut cells) = (0, inserts, Vec::new());
        while let Some(first) = rest.first() {
            let pattern = Vec::from_iter(first.after.cells().take(width).map(|it| it.is_some()));
            let mut load = Load::begin(
                &mut self.client,
                shape,
                shape.written(first.after.cells()).collect(),
                false,
            )?;
            trace.inspect(|trace| trace(&load.statement));
            let mut pushed = Ok(());
            while pushed.is_ok()
                && let Some((change, later)) = rest.split_first()
            {
                cells.clear();
                cells.extend(change.after.cells().take(width));
                if !cells
                    .iter()
                    .map(Option::is_some)
                    .eq(pattern.iter().copied())
                {
                    break;
                }
                pushed = load.push(&mut self.client, shape, &cells);
                rest = later;
            }
            load.finish(&mut self.client).and(pushed)?;
            statements += 1;
        }
        Ok(statements)
    }
}

fn text_of(value: Value<'_>) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    Kind::Text.write(value, &mut text);
    (value != Value::Null).then_some(text)
}
