//! Updates or deletes many rows of one table with one statement.
//!
//! Rows with a unique key are found by it. Any others are first located, all in one query, and are
//! then changed by their places.

use foldhash::HashMap;

use super::arrays::{self, Array};
use super::shape::Shape;
use crate::change::{Change, Operation, Row, Value};
use crate::db::postgres::client::{Answers, Client, Format, Row as Found};
use crate::db::postgres::sql::{self, all_of};
use crate::db::{Trace, wrong_count};
use crate::error::Result;

/// The planner would rather read a whole table for each set than look its rows up.
const BY_LOOKUP: [&str; 3] = ["enable_hashjoin", "enable_mergejoin", "enable_seqscan"];
/// Rows whose keys lie close together are found by one pass over that part of the index.
const BY_RANGE: [&str; 3] = ["enable_nestloop", "enable_mergejoin", "enable_seqscan"];
const SPAN_PER_ROW_MAX: u64 = 3;
/// With no index, it must not read the table once for each row.
const BY_ONE_SCAN: [&str; 1] = ["enable_nestloop"];

/// The server works on each statement while the next is being written.
const ROWS_PER_STATEMENT_MAX: usize = 500;
const SIEVE_COLUMNS_MAX: usize = 4;

/// Where a row is stored: its table or partition, and its place there.
type Place<'a> = (&'a str, &'a str);

pub struct SetWriter<'a> {
    pub client: &'a mut Client,
    pub shape: &'a Shape,
    pub trace: Option<Trace<'a>>,
    pub statements: &'a mut u64,
}

impl SetWriter<'_> {
    /// The changes are all updates or all deletes, each of a different row.
    pub fn apply(&mut self, changes: &[Change]) -> Result<()> {
        let key = &changes[0].table.key;
        let by_key = !key.is_empty() && self.shape.has_unique_key;
        let (found, order) = match by_key {
            true => Default::default(),
            false => self.locate(changes)?,
        };

        let mut by_columns = HashMap::<Vec<usize>, Vec<usize>>::default();
        let mut written = Vec::new();
        for (number, change) in changes.iter().enumerate() {
            written.clear();
            written.extend(self.shape.written(change.after.cells()));
            match by_columns.get_mut(&written) {
                Some(numbers) => numbers.push(number),
                None => {
                    by_columns.insert(written.clone(), vec![number]);
                }
            }
        }
        let mut expected = Vec::new();
        let is_dense = by_key && by_columns.len() == 1 && self.is_dense(changes);
        let planning = if is_dense { &BY_RANGE } else { &BY_LOOKUP };
        self.begin_planning(planning)?;
        let statements = by_columns.iter().flat_map(|(written, numbers)| {
            numbers
                .chunks(ROWS_PER_STATEMENT_MAX)
                .map(move |some| (written.as_slice(), some))
        });
        for (written, numbers) in statements {
            if written.is_empty() && changes[0].operation == Operation::Update {
                continue;
            }
            let mut arrays = self.arrays(numbers.iter().map(|&it| &changes[it].after), written)?;
            let mut conditions = if by_key {
                arrays.extend(self.arrays(numbers.iter().map(|&it| &changes[it].before), key)?);
                let numbered = key.iter().zip(written.len()..);
                numbered
                    .map(|(&it, array)| self.shape.columns[it].equals(&arrays::column(array)))
                    .collect()
            } else {
                let places = numbers.iter().map(|&it| place(&found[order[it]]));
                arrays.push(Array::of_texts(places.clone().map(|(part, _)| part)));
                arrays.push(Array::of_texts(places.map(|(_, place)| place)));
                vec![
                    format!("t.tableoid = {}::oid", arrays::column(written.len())),
                    format!("t.ctid = {}::tid", arrays::column(written.len() + 1)),
                ]
            };
            if is_dense {
                let (column, keys) = (
                    &self.shape.columns[key[0]].quoted,
                    format!("(${}::int8[])", arrays.len()),
                );
                conditions.push(format!(
                    "t.{column} between {keys}[1] and {keys}[cardinality{keys}]"
                ));
            }
            let statement = self.statement(written, conditions, &arrays);
            self.queue(&statement, &arrays, numbers.len())?;
            self.client.send_queued()?;
            expected.push(numbers.len() as u64);
        }

        let answers = self.finish_planning(planning)?;
        let counts = answers.counts.iter().flatten();
        match counts
            .zip(expected)
            .find(|(count, expected)| *count != expected)
        {
            Some(_) => Err(wrong_count(0)),
            None => Ok(()),
        }
    }

    /// Whether the keys are integers that ascend with few gaps, as those of one large statement do.
    fn is_dense(&self, changes: &[Change]) -> bool {
        let [index] = changes[0].table.key[..] else {
            return false;
        };
        let key = |change: &Change| match change.before.cells().nth(index) {
            Some(Some(Value::Integer(number))) => Some(number),
            _ => None,
        };
        let ends = changes
            .first()
            .and_then(key)
            .zip(changes.last().and_then(key));
        self.shape.columns[index].gets_integers()
            && ends.is_some_and(|(first, last)| {
                last.abs_diff(first) < SPAN_PER_ROW_MAX * changes.len() as u64
            })
            && changes.iter().map(key).is_sorted()
    }

    /// The first arrays hold the values to write.
    fn statement(
        &self,
        written: &[usize],
        mut conditions: Vec<String>,
        arrays: &[Array],
    ) -> String {
        let (table, rows) = (self.shape.relation.own_rows(), arrays::as_rows(arrays));
        if written.is_empty() {
            return format!(
                "delete from {table} as t using {rows} where {}",
                all_of(conditions)
            );
        }
        let mut assignments = Vec::new();
        for (array, &index) in written.iter().enumerate() {
            let (destination, value) = (&self.shape.columns[index], arrays::column(array));
            if destination.is_always_identity() {
                // It cannot be set. If it did change, this finds no row, and the set is done in order.
                conditions.push(destination.equals(&value));
            } else {
                assignments.push(format!(
                    "{} = {}",
                    destination.quoted,
                    destination.stored(&value)
                ));
            }
        }
        format!(
            "update {table} as t set {} from {rows} where {}",
            sql::list(assignments),
            all_of(conditions)
        )
    }

    /// Returns the rows that were found, and for each change the index of its own among them.
    fn locate(&mut self, changes: &[Change]) -> Result<(Vec<Found>, Vec<usize>)> {
        // Several changes may each want one of several equal rows.
        let mut wanting = hashlink::LinkedHashMap::<&Row, Vec<usize>>::new();
        for (number, change) in changes.iter().enumerate() {
            wanting
                .entry(&change.before)
                .or_insert_with(Vec::new)
                .push(number);
        }
        let table = &changes[0].table;
        let is_keyless = table.key.is_empty();
        let matched = match is_keyless {
            true => (0..table.columns.len()).collect(),
            false => table.key.clone(),
        };
        let mut has_null = vec![false; table.columns.len()];
        for row in wanting.keys() {
            for (seen, cell) in has_null.iter_mut().zip(row.cells()) {
                *seen |= cell == Some(Value::Null);
            }
        }

        // A key must find just one row, so a second is looked for too.
        let limit = |numbers: &Vec<usize>| numbers.len() + usize::from(!is_keyless);
        let numbers = Vec::from_iter((0..wanting.len()).map(|it| it.to_string()));
        let limits = Vec::from_iter(wanting.values().map(|it| limit(it).to_string()));
        let mut arrays = self.arrays(wanting.keys().copied(), &matched)?;
        for extra in [numbers, limits] {
            arrays.push(Array::of_texts(extra.iter().map(String::as_str)));
        }
        let (query, planning) = self.search(&matched, &has_null, is_keyless, &arrays);
        self.begin_planning(planning)?;
        self.queue(&query, &arrays, wanting.len())?;
        let found = self.finish_planning(planning)?.rows;

        let mut waiting = Vec::from_iter(wanting.into_iter().map(|(_, numbers)| numbers));
        let mut order = vec![0; changes.len()];
        for (index, row) in found.iter().enumerate() {
            let wanted_by = waiting.get_mut(row.number::<usize>(0)?).and_then(Vec::pop);
            order[wanted_by.ok_or_else(|| wrong_count(2))?] = index;
        }
        if found.len() < changes.len() {
            return Err(wrong_count(0));
        }
        Ok((found, order))
    }

    /// The query for `locate`, and the plans that are to be ruled out for it.
    fn search(
        &self,
        matched: &[usize],
        has_null: &[bool],
        is_exact: bool,
        arrays: &[Array],
    ) -> (String, &'static [&'static str]) {
        let (mut joins, mut checks, mut is_indexed) = (Vec::new(), Vec::new(), false);
        let mut sieve = Vec::new();
        let (mut own_texts, mut wanted_texts) = (Vec::new(), Vec::new());
        for (array, &index) in matched.iter().enumerate() {
            let (destination, value) = (&self.shape.columns[index], arrays::column(array));
            let can_join = destination.column.has_equality && !has_null[index];
            if can_join {
                joins.push(destination.equals(&value));
                if destination.column.operator_schema.is_none() {
                    sieve.push((
                        format!("t.{}", destination.quoted),
                        destination.stored(&value),
                    ));
                }
                is_indexed |= self.shape.is_indexed(index);
            }
            if is_exact || !can_join {
                checks.push(destination.is_identical(&value));
            }
            let (own, wanted) = destination.as_texts(&value);
            own_texts.push(own);
            wanted_texts.push(wanted);
        }
        if joins.is_empty() {
            joins.push(format!(
                "array[{}] = array[{}]",
                sql::list(own_texts),
                sql::list(wanted_texts)
            ));
        }

        let (table, rows) = (self.shape.relation.own_rows(), arrays::as_rows(arrays));
        let (number, limit) = (
            arrays::column(matched.len()),
            arrays::column(matched.len() + 1),
        );
        let mut condition = all_of(joins.iter().chain(&checks));
        if is_indexed {
            let query = format!(
                "select {number}, part, place from {rows}, lateral (select tableoid as part, \
                 ctid as place from {table} as t where {condition} limit {limit}::int8) as found"
            );
            return (query, &BY_LOOKUP);
        }
        if !sieve.is_empty() {
            // Otherwise the join hashes the whole table. `or false` keeps this from becoming a join too.
            let (own, wanted): (Vec<_>, Vec<_>) = sieve.into_iter().take(SIEVE_COLUMNS_MAX).unzip();
            let (own, wanted) = (sql::list(own), sql::list(wanted));
            condition.push_str(&format!(
                " and (({own}) in (select {wanted} from {rows}) or false)"
            ));
        }
        let query = format!(
            "select number, part, place from (select {number} as number, {limit}::int8 as wanted, \
             t.tableoid as part, t.ctid as place, row_number() over (partition by {number}) as rank \
             from {table} as t join {rows} on {condition}) as found where rank <= wanted"
        );
        (query, &BY_ONE_SCAN)
    }

    /// An array for each of these columns, in their order.
    fn arrays<'r>(
        &self,
        rows: impl ExactSizeIterator<Item = &'r Row>,
        columns: &[usize],
    ) -> Result<Vec<Array>> {
        let mut arrays = Vec::from_iter(
            columns
                .iter()
                .map(|&it| Array::new(rows.len(), self.shape.columns[it].gets_integers())),
        );
        let width = columns.iter().max().map_or(0, |last| last + 1);
        let mut cells = Vec::new();
        for row in rows {
            cells.clear();
            cells.extend(row.cells().take(width));
            for (array, &index) in arrays.iter_mut().zip(columns) {
                array.push(
                    cells[index].unwrap_or(Value::Null),
                    &self.shape.columns[index],
                )?;
            }
        }
        Ok(arrays)
    }

    fn queue(&mut self, statement: &str, arrays: &[Array], rows: usize) -> Result<()> {
        *self.statements += 1;
        self.trace
            .inspect(|trace| trace(&format!("{statement} -- {rows} rows")));
        self.client.queue(
            statement,
            Format::Binary,
            arrays.iter().map(Array::as_parameter),
        )
    }

    fn begin_planning(&mut self, ruled_out: &[&str]) -> Result<()> {
        let set = |name| self.client.queue_plain(&format!("set local {name} = off"));
        ruled_out.iter().try_for_each(set)
    }

    fn finish_planning(&mut self, ruled_out: &[&str]) -> Result<Answers> {
        for name in ruled_out {
            self.client
                .queue_plain(&format!("set local {name} to default"))?;
        }
        self.client.answers()
    }
}

fn place(found: &Found) -> Place<'_> {
    (found.text(1), found.text(2))
}
