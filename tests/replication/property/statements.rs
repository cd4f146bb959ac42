//! Random statements. Many break a constraint, which is part of the point.

use fastrand::Rng;

use super::schema::{Column, Schema, Table};
use super::{one_in, pick};
use crate::support::quote;

pub const CONFLICT_CLAUSES: &[&str] = &["", "", "or replace", "or replace", "or ignore", "or fail"];

/// Under OR FAIL, a trigger that is newer than the capture triggers can keep them from firing.
/// That is a documented limit.
pub const CLAUSES_AFTER_NEW_TRIGGERS: &[&str] = &["", "", "or replace", "or replace", "or ignore"];

/// A session of about `steps` statements or transactions.
pub fn script(random: &mut Rng, schema: &Schema, clauses: &[&str], steps: usize) -> Vec<String> {
    let mut script = Vec::new();
    for _ in 0..steps {
        match random.u8(..40) {
            0 => script.push("vacuum".to_owned()),
            1..=3 => script.push(format!("pragma recursive_triggers = {}", random.bool())),
            4..=9 => script.extend(transaction(random, schema, clauses)),
            _ => script.push(change(random, schema, clauses)),
        }
    }
    script
}

/// An insert that refers to no other row, so that no foreign key can keep refusing it.
pub fn unlinked_insert(random: &mut Rng, table: &Table) -> String {
    let columns = [&table.first, &table.second, &table.third, &table.region];
    let names = columns.map(|column| column.name.as_str()).join(", ");
    let values = columns
        .map(|column| column.domain.literal(random))
        .join(", ");
    format!(
        "replace into {} ({names}) values ({values})",
        quote(&table.name)
    )
}

fn transaction(random: &mut Rng, schema: &Schema, clauses: &[&str]) -> Vec<String> {
    let mut statements = vec!["begin immediate".to_owned()];
    for _ in 0..random.usize(2..6) {
        statements.push(change(random, schema, clauses));
    }
    if one_in(random, 3) {
        statements.push("savepoint undone".to_owned());
        statements.push(change(random, schema, clauses));
        statements.push("rollback to undone".to_owned());
    }
    statements.push(pick(random, &["commit", "commit", "rollback"]).to_owned());
    statements
}

fn change(random: &mut Rng, schema: &Schema, clauses: &[&str]) -> String {
    let table = &schema.tables[random.usize(..schema.tables.len())];
    let conflict = pick(random, clauses);
    let kind = random.u8(..20);

    let mut writer = Writer {
        random,
        schema,
        table,
    };
    match kind {
        0..=7 => writer.insert(conflict),
        8..=9 => writer.upsert(),
        10 => writer.shift_keys(conflict),
        11 if table.key.has_rowid() => writer.move_rowid(conflict),
        11..=17 => writer.update(conflict),
        _ => writer.delete(),
    }
}

struct Writer<'a> {
    random: &'a mut Rng,
    schema: &'a Schema,
    table: &'a Table,
}

impl Writer<'_> {
    fn name(&self) -> String {
        quote(&self.table.name)
    }

    fn insert(&mut self, conflict: &str) -> String {
        let columns = self.table.columns();
        let names = columns.map(|column| column.name.as_str()).join(", ");
        let mut rows = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            let values = columns.map(|column| self.value(column));
            rows.push(format!("({})", values.join(", ")));
        }
        format!(
            "insert {conflict} into {} ({names}) values {}",
            self.name(),
            rows.join(", ")
        )
    }

    fn upsert(&mut self) -> String {
        let insert = self.insert("");
        let column = &pick(self.random, &self.table.columns()).name;
        if one_in(self.random, 4) {
            format!("{insert} on conflict do nothing")
        } else {
            format!("{insert} on conflict do update set {column} = excluded.{column}")
        }
    }

    fn update(&mut self, conflict: &str) -> String {
        let mut columns = self.table.columns();
        self.random.shuffle(&mut columns);
        let mut assignments = Vec::new();
        for column in &columns[..self.random.usize(1..=2)] {
            assignments.push(format!("{} = {}", column.name, self.value(column)));
        }
        self.update_some_rows(conflict, &assignments.join(", "))
    }

    /// Moves rows onto keys that their neighbours hold or have just left.
    fn shift_keys(&mut self, conflict: &str) -> String {
        let key = &self.table.first.name;
        let step = pick(self.random, &["+ 1", "- 1"]);
        self.update_some_rows(conflict, &format!("{key} = {key} {step}"))
    }

    fn move_rowid(&mut self, conflict: &str) -> String {
        let rowid = self.random.u8(1..9);
        self.update_some_rows(conflict, &format!("rowid = {rowid}"))
    }

    fn update_some_rows(&mut self, conflict: &str, assignments: &str) -> String {
        let condition = self.condition();
        format!(
            "update {conflict} {} set {assignments} {condition}",
            self.name()
        )
    }

    fn delete(&mut self) -> String {
        let condition = self.condition();
        format!("delete from {} {condition}", self.name())
    }

    fn condition(&mut self) -> String {
        if one_in(self.random, 10) {
            return String::new();
        }
        let table = self.table;
        let column = pick(self.random, &[&table.first, &table.second, &table.region]);
        let operator = pick(self.random, &["is", "is", "is", "<", ">="]);
        let value = self.stored_value(table, column);
        format!("where {} {operator} {value}", column.name)
    }

    fn value(&mut self, column: &Column) -> String {
        match column.parent {
            Some(parent) => {
                let parent = &self.schema.tables[parent];
                self.stored_value(parent, &parent.first)
            }
            None => column.domain.literal(self.random),
        }
    }

    /// A value that the column holds, or NULL if the table is too short.
    fn stored_value(&mut self, table: &Table, column: &Column) -> String {
        let offset = self.random.u8(..4);
        format!(
            "(select {} from {} limit 1 offset {offset})",
            column.name,
            quote(&table.name)
        )
    }
}
