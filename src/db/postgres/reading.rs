//! Reads a replicate's rows, to compare them.
//!
//! Where a column's type is not the primary's, the server is asked what it would make of each value.

use std::cell::RefCell;
use std::rc::Rc;

use super::client::{Client, Format, Purpose, garbled};
use super::relation::{self, Column, Relation};
use super::replicate::{bookkeeping, fit};
use super::values::{Kind, oid};
use super::{Address, snapshot};
use crate::cancel::Cancel;
use crate::change::{Collation, Declared, Row, RowBuilder, Table, TableColumn, TypeClass, Value};
use crate::db::reading::{Converter, Reading, StoredColumn, no_column, no_table};
use crate::db::{Owner, Patience, Progress, RowSink};
use crate::error::{Code, Result};

/// `char`, `bit` and `varbit`, and the arrays of those and of `varchar`. A cast cuts a value
/// that is too long for one of them, where storing it fails.
const CUT_BY_A_CAST: [u32; 7] = [oid::BPCHAR, 1560, 1562, 1014, 1561, 1563, 1015];

pub struct PostgresReading {
    client: RefCell<Client>,
    owner: Owner,
    caster: Rc<Caster>,
}

impl PostgresReading {
    pub fn open(address: &Address, owner: Owner, patience: Patience) -> Result<Self> {
        let mut client = Client::connect(address, Purpose::Reading, patience.stop.clone())?;
        // The first query is what fixes the view.
        client.run(&format!("{}; select", snapshot::BEGIN))?;
        Ok(PostgresReading {
            client: RefCell::new(client),
            owner,
            caster: Rc::new(Caster {
                address: address.clone(),
                stop: patience.stop,
                client: RefCell::default(),
            }),
        })
    }

    fn relation(&self, table: &str) -> Result<Relation> {
        let found = relation::find(&mut self.client.borrow_mut(), table)?;
        found.ok_or_else(|| no_table(table))
    }

    /// A scan must know them, to notice one that was truncated after the view was fixed.
    fn with_partitions(&self, relation: Relation) -> Result<Relation> {
        if !relation.is_partitioned {
            return Ok(relation);
        }
        let mut all = relation::read_all(&mut self.client.borrow_mut())?.into_iter();
        Ok(all.find(|it| it.oid == relation.oid).unwrap_or(relation))
    }
}

fn columns_of<'a>(relation: &'a Relation, table: &Table) -> Result<Vec<&'a Column>> {
    let find = |wanted: &TableColumn| {
        let found = relation.column(&wanted.name);
        found.ok_or_else(|| no_column(&table.name, &wanted.name))
    };
    table.columns.iter().map(find).collect()
}

impl Reading for PostgresReading {
    fn progress(&self) -> Result<Progress> {
        let client = &mut self.client.borrow_mut();
        if !bookkeeping::exist(client)? {
            return Ok(Progress::default());
        }
        bookkeeping::read(client, &self.owner)
    }

    fn columns(&self, table: &str) -> Result<Vec<StoredColumn>> {
        let stored = |column: Column| StoredColumn {
            description: TableColumn {
                name: column.name,
                class: TypeClass::Any,
                collation: Collation::Binary,
                declared: Declared::Postgres(column.full_type),
                is_required: column.is_required,
            },
            is_generated: column.is_generated,
        };
        let columns = self.relation(table)?.columns;
        Ok(columns.into_iter().map(stored).collect())
    }

    fn scan(&self, table: &Table, sink: &mut RowSink<'_>) -> Result<()> {
        let relation = self.with_partitions(self.relation(&table.name)?)?;
        let columns = columns_of(&relation, table)?;
        snapshot::scan(&mut self.client.borrow_mut(), &relation, &columns, sink)
    }

    fn converter(&self, table: &Table) -> Result<Box<dyn Converter>> {
        let relation = self.relation(&table.name)?;
        let if_converted = |(source, column): (&TableColumn, &Column)| match &source.declared {
            Declared::Postgres(declared) if *declared == column.full_type => None,
            _ => Some(column.clone()),
        };
        let pairs = table.columns.iter().zip(columns_of(&relation, table)?);
        Ok(Box::new(Casts {
            columns: pairs.map(if_converted).collect(),
            caster: Rc::clone(&self.caster),
        }))
    }
}

struct Casts {
    /// `None` for a column that has the primary's type.
    columns: Vec<Option<Column>>,
    caster: Rc<Caster>,
}

impl Converter for Casts {
    fn convert(&self, rows: &mut [Row]) -> Result<()> {
        let (mut builder, mut bytes) = (RowBuilder::default(), Vec::new());
        for (index, column) in self.columns.iter().enumerate() {
            let Some(column) = column else {
                continue;
            };
            let with_text = |(number, row): (usize, &Row)| {
                let value = row.cells().nth(index).flatten()?;
                Some((number, text_to_cast(value, column)?))
            };
            let (numbers, texts): (Vec<usize>, Vec<String>) =
                rows.iter().enumerate().filter_map(with_text).unzip();

            for (number, stored) in numbers.into_iter().zip(self.caster.cast(&texts, column)?) {
                let Some(stored) = stored else {
                    continue;
                };
                let mut cells = rows[number].to_cells(self.columns.len());
                cells[index] = Some(column.kind().read(stored.as_bytes(), &mut bytes));
                rows[number] = builder.build(cells);
            }
        }
        Ok(())
    }
}

/// The text in which a value would be sent. `None` if it is stored as it is, or not at all.
fn text_to_cast(value: Value<'_>, column: &Column) -> Option<String> {
    let is_kept = match value {
        Value::Null | Value::Blob(_) => true,
        Value::Integer(0 | 1) if column.kind() == Kind::Boolean => true,
        Value::Integer(_) => column.kind() == Kind::Integer,
        Value::Real(_) => column.base_type == oid::FLOAT8,
        Value::Text(_) => [oid::TEXT, oid::VARCHAR].contains(&column.base_type),
    };
    if is_kept {
        return None;
    }
    let mut text = Vec::new();
    column.kind().write(value, &mut text);
    if text.contains(&0) || !fit::fits(value, &text, column) {
        return None;
    }
    String::from_utf8(text).ok()
}

/// A connection of its own, made when it is first needed, so that a refusal ends no transaction.
struct Caster {
    address: Address,
    stop: Cancel,
    client: RefCell<Option<Client>>,
}

impl Caster {
    /// Each text as the column would print it, or `None` for one that it would refuse.
    fn cast(&self, texts: &[String], column: &Column) -> Result<Vec<Option<String>>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        match self.cast_all(texts, column) {
            Err(error) if error.is(Code::Database) && texts.len() == 1 => Ok(vec![None]),
            Err(error) if error.is(Code::Database) => {
                let (first, second) = texts.split_at(texts.len() / 2);
                Ok([self.cast(first, column)?, self.cast(second, column)?].concat())
            }
            outcome => outcome,
        }
    }

    fn cast_all(&self, texts: &[String], column: &Column) -> Result<Vec<Option<String>>> {
        let mut client = self.client.borrow_mut();
        let client = match &mut *client {
            Some(client) => client,
            none => none.insert(Client::connect(
                &self.address,
                Purpose::Reading,
                self.stop.clone(),
            )?),
        };
        let whole = format!("given::{}", column.bare_type);
        let stored = format!("{whole}::{}", column.full_type);
        let is_uncut = match CUT_BY_A_CAST.contains(&column.base_type) {
            true => format!("{stored} = {whole}"),
            false => "true".to_owned(),
        };
        let query = format!(
            "select {stored}, {is_uncut}
             from unnest($1::text[]) with ordinality as texts (given, place) order by place"
        );
        client.queue(&query, Format::Text, [Some(array_of(texts).as_bytes())])?;
        let rows = client.answers()?.rows;
        if rows.len() != texts.len() {
            return Err(garbled());
        }
        let stored = rows
            .iter()
            .map(|row| row.is_true(1).then(|| row.text(0).to_owned()));
        Ok(stored.collect())
    }
}

fn array_of(texts: &[String]) -> String {
    let quoted = |text: &String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    format!("{{{}}}", Vec::from_iter(texts.iter().map(quoted)).join(","))
}
