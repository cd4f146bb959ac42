//! The statement that applies one change. Values are always bound, never written into the text.

use std::ops::Range;

use super::shape::{Destination, Shape};
use crate::change::{Change, Operation, Value};
use crate::db::Trace;
use crate::db::postgres::client::{Client, Format};
use crate::db::postgres::sql::{self, all_of, quote};
use crate::error::Result;

const PLANS_PER_TABLE_MAX: usize = 256;

const WRITTEN: u8 = 1;
const MATCHED: u8 = 2;
const MATCHED_AS_NULL: u8 = 4;

pub struct Plan {
    /// `None` for an update with nothing to write.
    sql: Option<String>,
    /// The columns to bind: these from the after image, then `matched` from the before image.
    written: Vec<usize>,
    matched: Vec<usize>,
}

/// Buffers that last from one change to the next.
#[derive(Default)]
pub struct RowWriter {
    signature: Vec<u8>,
    text: Vec<u8>,
    places: Vec<Option<Range<usize>>>,
}

impl RowWriter {
    /// Queues the change's statement, and says whether it needs one.
    pub fn queue(
        &mut self,
        client: &mut Client,
        shape: &mut Shape,
        change: &Change,
        trace: Option<Trace<'_>>,
    ) -> Result<bool> {
        let width = shape.columns.len();
        let (before, after) = (change.before.to_cells(width), change.after.to_cells(width));
        let by_key = change.table.key_identifies(&before);
        self.signature.clear();
        for (index, destination) in shape.columns.iter().enumerate() {
            let is_written = after[index].is_some()
                && !destination.column.is_generated
                && !(destination.is_always_identity() && after[index] == before[index]);
            let matched = match before[index] {
                _ if by_key && !change.table.key.contains(&index) => 0,
                Some(Value::Null) => MATCHED_AS_NULL,
                Some(_) => MATCHED,
                None => 0,
            };
            self.signature
                .push(u8::from(is_written) * WRITTEN + matched);
        }
        self.signature
            .extend([change.operation as u8, u8::from(by_key)]);
        if !shape.plans.contains_key(&self.signature) {
            if shape.plans.len() >= PLANS_PER_TABLE_MAX {
                shape.plans.clear();
            }
            let plan = Plan::new(shape, &self.signature[..width], change.operation, by_key);
            shape.plans.insert(self.signature.clone(), plan);
        }
        let plan = &shape.plans[&self.signature];
        let Some(sql) = &plan.sql else {
            return Ok(false);
        };

        let written = plan.written.iter().map(|&index| (index, after[index]));
        let matched = plan.matched.iter().map(|&index| (index, before[index]));
        let bound = written
            .chain(matched)
            .map(|(index, cell)| (index, cell.unwrap_or(Value::Null)));
        self.text.clear();
        self.places.clear();
        for (index, value) in bound.clone() {
            let start = self.text.len();
            shape.columns[index].write(value, &mut self.text)?;
            self.places
                .push((value != Value::Null).then_some(start..self.text.len()));
        }
        if let Some(trace) = trace {
            trace(&format!(
                "{sql} -- {}",
                sql::list(bound.map(|(_, it)| it.to_string()))
            ));
        }
        let values = self
            .places
            .iter()
            .map(|place| place.clone().map(|it| &self.text[it]));
        client.queue(sql, Format::Text, values).map(|()| true)
    }
}

impl Plan {
    fn new(shape: &Shape, signature: &[u8], operation: Operation, by_key: bool) -> Self {
        let with =
            |bit: u8| Vec::from_iter((0..signature.len()).filter(|&it| signature[it] & bit != 0));
        let (written, matched) = (with(WRITTEN), with(MATCHED));
        let value = |(number, &index): (usize, &usize)| {
            let destination = &shape.columns[index];
            (destination, destination.stored(&format!("${number}")))
        };
        let values = Vec::from_iter((1..).zip(&written).map(value));

        let mut conditions = Vec::new();
        for (number, &index) in (written.len() + 1..).zip(&matched) {
            let (destination, parameter) = (&shape.columns[index], format!("${number}"));
            let can_compare = destination.column.has_equality || (by_key && shape.has_unique_key);
            if can_compare {
                conditions.push(destination.equals(&parameter));
            }
            if !can_compare || !by_key {
                conditions.push(destination.is_identical(&parameter));
            }
        }
        for index in with(MATCHED_AS_NULL) {
            // As text, since a row of NULLs is NULL to `is null`.
            conditions.push(format!("t.{}::text is null", shape.columns[index].quoted));
        }
        let row = OneRow::new(shape, all_of(&conditions), by_key);

        let sql = match operation {
            Operation::Truncate => Some(shape.emptying()),
            Operation::Insert => Some(insert(shape, &values)),
            Operation::Delete => Some(row.delete()),
            Operation::Update if values.is_empty() => None,
            Operation::Update => Some(row.update(shape, &values)),
        };
        Plan {
            sql,
            written,
            matched,
        }
    }
}

/// The parts of a statement that pick its row.
struct OneRow {
    table: String,
    /// With no key, a subquery that finds one of the equal rows.
    finder: Option<String>,
    condition: String,
}

impl OneRow {
    fn new(shape: &Shape, condition: String, by_key: bool) -> Self {
        let table = shape.relation.own_rows();
        if by_key {
            return OneRow {
                table,
                finder: None,
                condition,
            };
        }
        let finder = format!(
            "(select tableoid as part, ctid as place from {table} as t \
             where {condition} limit 1) as one"
        );
        OneRow {
            table,
            finder: Some(finder),
            condition: "t.tableoid = one.part and t.ctid = one.place".to_owned(),
        }
    }

    /// `joining` is the statement's word for a further table.
    fn ending(&self, joining: &str) -> String {
        match &self.finder {
            Some(finder) => format!("{joining} {finder} where {}", self.condition),
            None => format!("where {}", self.condition),
        }
    }

    fn delete(&self) -> String {
        format!("delete from {} as t {}", self.table, self.ending("using"))
    }

    fn update(&self, shape: &Shape, values: &[(&Destination, String)]) -> String {
        let (mut assignments, mut unchanged) = (Vec::new(), Vec::new());
        for (destination, value) in values {
            if destination.is_always_identity() {
                unchanged.push(destination.equals(value));
            } else {
                assignments.push(format!("{} = {value}", destination.quoted));
            }
        }
        if assignments.is_empty() {
            let steps = replacement(shape, &self.delete(), values);
            return format!("with {steps} select from put");
        }

        let (assignments, ending) = (sql::list(assignments), self.ending("from"));
        let update = format!("update {} as t set {assignments} {ending}", self.table);
        if unchanged.is_empty() {
            return update;
        }
        let unchanged = all_of(unchanged);
        let delete = format!("{} and not ({unchanged})", self.delete());
        format!(
            "with kept as ({update} and {unchanged} returning 1), {} \
             select from kept union all select from put",
            replacement(shape, &delete, values)
        )
    }
}

fn insert(shape: &Shape, values: &[(&Destination, String)]) -> String {
    let table = shape.relation.quoted();
    if values.is_empty() {
        return format!("insert into {table} default values");
    }
    format!(
        "insert into {table} ({}) overriding system value values ({})",
        sql::list(values.iter().map(|(it, _)| &it.quoted)),
        sql::list(values.iter().map(|(_, value)| value))
    )
}

/// No update may set a column that is always an identity, so where that changed the row is deleted
/// and put back. These are the two steps for a `with`; the second is named `put`.
fn replacement(shape: &Shape, delete: &str, values: &[(&Destination, String)]) -> String {
    let names = Vec::from_iter(
        shape
            .relation
            .sent_columns()
            .map(|column| quote(&column.name)),
    );
    let value_of = |name: &String| {
        let given = values.iter().find(|(it, _)| it.quoted == *name);
        given.map_or_else(|| format!("gone.{name}"), |(_, value)| value.clone())
    };
    format!(
        "gone as ({delete} returning t.*), \
         put as (insert into {} ({}) overriding system value select {} from gone returning 1)",
        shape.relation.quoted(),
        sql::list(&names),
        sql::list(names.iter().map(value_of))
    )
}
