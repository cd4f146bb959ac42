//! Random tables. All have columns in the same roles, under random names, types and constraints.

use fastrand::Rng;

use super::values::Domain;
use super::{one_in, pick};
use crate::support::quote;

const TABLE_NAMES: &[&str] = &[
    "plain",
    "order",
    "two words",
    "MixedCase",
    "qu\"ote",
    "größe",
    "a.b",
    "it's",
];

const COLUMN_NAMES: &[&str] = &[
    "id",
    "name",
    "select",
    "two words",
    "Upper",
    "qu\"ote",
    "ñ",
    "x.y",
    "v0",
    "seq",
    "new",
    "1st",
    "oid",
];

/// A keyless table that the triggers append to. It starts with a row, and never loses one.
pub const AUDIT_TABLE: &str = "audit";

pub struct Schema {
    pub tables: Vec<Table>,
    pub statements: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    None,
    Rowid,
    Autoincrement,
    /// On `first`. Like `Composite`, it may hold NULLs.
    Single,
    /// On `first` and `second`.
    Composite,
    SingleWithoutRowid,
    CompositeWithoutRowid,
}

impl Key {
    pub fn has_rowid(self) -> bool {
        !matches!(self, Key::SingleWithoutRowid | Key::CompositeWithoutRowid)
    }

    fn can_be_referenced(self) -> bool {
        !matches!(
            self,
            Key::None | Key::Composite | Key::CompositeWithoutRowid
        )
    }
}

pub struct Column {
    /// Already quoted.
    pub name: String,
    pub domain: Domain,
    /// The table whose key this column refers to.
    pub parent: Option<usize>,
}

pub struct Table {
    pub name: String,
    pub key: Key,
    pub first: Column,
    pub second: Column,
    pub third: Column,
    pub region: Column,
    pub counter: Column,
    pub link: Column,
}

impl Schema {
    pub fn random(random: &mut Rng) -> Self {
        let mut schema = Schema {
            tables: Vec::new(),
            statements: vec![
                format!("create table {AUDIT_TABLE} (event, value)"),
                format!("insert into {AUDIT_TABLE} values ('created', null)"),
            ],
        };
        let mut names = TABLE_NAMES.to_vec();
        random.shuffle(&mut names);
        for name in &names[..random.usize(2..=4)] {
            schema.add_table(random, name);
        }
        schema
    }

    fn add_table(&mut self, random: &mut Rng, name: &str) {
        let index = self.tables.len();
        self.tables.push(Table::random(random, name));

        let parent = random.usize(..=index);
        if self.tables[parent].key.can_be_referenced() && !one_in(random, 4) {
            let domain = self.tables[parent].first.domain;
            let link = &mut self.tables[index].link;
            link.domain = domain;
            link.parent = Some(parent);
        }

        let table = &self.tables[index];
        let definition = table.definition(random, &self.tables);
        self.statements.push(definition);
        for number in 0..random.usize(..=2) {
            self.statements.push(table.unique_index(random, number));
        }
    }
}

impl Table {
    fn random(random: &mut Rng, name: &str) -> Self {
        let keys = [
            Key::None,
            Key::Rowid,
            Key::Autoincrement,
            Key::Single,
            Key::Composite,
            Key::SingleWithoutRowid,
            Key::CompositeWithoutRowid,
        ];
        let key = pick(random, &keys);
        let domains = [Domain::Integer, Domain::Real, Domain::Text, Domain::Any];
        let first = match key {
            Key::Rowid | Key::Autoincrement => Domain::Small,
            _ => pick(random, &domains),
        };
        let second = pick(random, &domains);
        let third = pick(random, &domains);

        let mut names = COLUMN_NAMES.to_vec();
        random.shuffle(&mut names);
        let mut column = |domain| Column {
            name: quote(names.pop().unwrap()),
            domain,
            parent: None,
        };
        Table {
            name: name.to_owned(),
            key,
            first: column(first),
            second: column(second),
            third: column(third),
            region: column(Domain::Region),
            counter: column(Domain::Small),
            link: column(Domain::Small),
        }
    }

    /// The columns that a statement can set.
    pub fn columns(&self) -> [&Column; 6] {
        [
            &self.first,
            &self.second,
            &self.third,
            &self.region,
            &self.counter,
            &self.link,
        ]
    }

    fn definition(&self, random: &mut Rng, tables: &[Table]) -> String {
        let is_strict = one_in(random, 4);
        let mut items = Vec::new();
        for column in self.columns() {
            let declared_type = column.domain.declared_type(random, is_strict);
            let reference = foreign_key(random, column, tables);
            items.push(format!("{} {declared_type} {reference}", column.name));
        }

        let (first, second) = (&self.first.name, &self.second.name);
        items[4] = format!("{} int not null default 0", self.counter.name);
        if one_in(random, 3) {
            items.push(self.generated_column(random));
        }
        match self.key {
            Key::None => {}
            Key::Rowid => items[0] = format!("{first} integer primary key"),
            Key::Autoincrement => items[0] = format!("{first} integer primary key autoincrement"),
            Key::Single | Key::SingleWithoutRowid => items.push(format!("primary key ({first})")),
            Key::Composite | Key::CompositeWithoutRowid => {
                items.push(format!("primary key ({second}, {first} desc)"));
            }
        }
        if one_in(random, 4) {
            let action = pick(random, &["abort", "replace", "ignore"]);
            items.push(format!("unique ({}) on conflict {action}", self.third.name));
        }

        let options = match (is_strict, self.key.has_rowid()) {
            (false, true) => "",
            (false, false) => "without rowid",
            (true, true) => "strict",
            (true, false) => "strict, without rowid",
        };
        format!(
            "create table {} ({}) {options}",
            quote(&self.name),
            items.join(", ")
        )
    }

    fn generated_column(&self, random: &mut Rng) -> String {
        let (second, region) = (&self.second.name, &self.region.name);
        let storage = pick(
            random,
            &["virtual", "stored", "virtual unique", "stored unique"],
        );
        // Only the first characters, because SQLite versions print a real's last digits differently.
        format!("derived text as (substr(hex({second}), 1, 4) || {region}) {storage}")
    }

    fn unique_index(&self, random: &mut Rng, number: usize) -> String {
        let (second, third, region) = (&self.second.name, &self.third.name, &self.region.name);
        let keys = [
            format!("({second})"),
            format!("({second}, {third})"),
            format!("({third} collate nocase)"),
            format!("({second}) where {region} = 1"),
            format!("(lower({third}))"),
            format!("(length({second}), {third}) where {region} > 0"),
        ];
        let name = quote(&format!("{} {number}", self.name));
        format!(
            "create unique index {name} on {} {}",
            quote(&self.name),
            pick(random, &keys)
        )
    }
}

fn foreign_key(random: &mut Rng, column: &Column, tables: &[Table]) -> String {
    let Some(parent) = column.parent else {
        return String::new();
    };
    let parent = quote(&tables[parent].name);
    let actions = ["cascade", "cascade", "set null"];
    let on_delete = pick(random, &actions);
    let on_update = pick(random, &actions);
    format!("references {parent} on delete {on_delete} on update {on_update}")
}
