//! Replication definitions of one table, with their column lists and types.

use nom::Parser as _;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::terminated;

use super::database_definition::{primary_at, sql_statements};
use crate::rcl::input::{Input, Parsed, Slot};
use crate::rcl::tokens::{
    after, any_of, comma, flag, ignored, integer, list, name, option, parenthesized, table_name,
    unsupported, words,
};
use crate::rcl::{
    ColumnMapping, ColumnType, Command, DefinitionCommand, DefinitionName, SendStandby,
    TableDefinition, TableName,
};

#[rustfmt::skip]
const PLAIN_TYPES: &[&str] = &[
    "bigint", "int", "integer", "smallint", "tinyint", "bit", "identity", "rs_address",
    "unsigned bigint", "unsigned int", "unsigned integer", "unsigned smallint", "unsigned tinyint",
    "real", "double precision", "money", "smallmoney",
    "date", "time", "datetime", "smalldatetime", "bigdatetime", "bigtime", "timestamp",
    "text", "unitext", "image", "opaque", "rawobject in row", "rawobject",
];

#[rustfmt::skip]
const SIZED_TYPES: &[&str] = &[
    "char", "varchar", "unichar", "univarchar", "binary", "varbinary", "float",
];

/// A clause after the primary key.
enum Clause {
    Searchable(Vec<String>),
    MinimalColumns(bool),
    SendStandby(SendStandby),
    /// Tunes how changes travel in other servers, never which changes arrive.
    Tuning,
}

pub fn create(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = name(Slot::Definition)(input)?;
    let (input, primary) = primary_at(input)?;
    let (input, (primary_table, replicate_table)) = table_names(input)?;
    let (input, columns) = opt(parenthesized(list(column))).parse(input)?;
    let (input, key) = opt(after("primary key", parenthesized(column_names))).parse(input)?;
    let (input, clauses) = many0(create_clause).parse(input)?;

    let mut definition = TableDefinition {
        name,
        primary,
        primary_table,
        replicate_table,
        columns: columns.unwrap_or_default(),
        key: key.unwrap_or_default(),
        searchable: Vec::new(),
        minimal_columns: None,
        send_standby: SendStandby::Off,
    };
    for clause in clauses {
        match clause {
            Clause::Searchable(columns) => definition.searchable.extend(columns),
            Clause::MinimalColumns(minimal) => definition.minimal_columns = Some(minimal),
            Clause::SendStandby(columns) => definition.send_standby = columns,
            Clause::Tuning => {}
        }
    }
    Ok((
        input,
        Command::Definition(DefinitionCommand::CreateForTable(definition)),
    ))
}

pub fn alter(input: Input<'_>) -> Parsed<'_, Command> {
    let user = name(Slot::User);
    let owner = (
        flag("primary"),
        after("owner from", user),
        after("to", user),
    );
    let column_set = any_of(&["primary key", "searchable columns"]);
    let change = alt((
        ignored(after("with replicate table named", table_name)),
        after("alter replicate table name", quoting),
        ignored(after("alter", owner)),
        ignored(after("alter columns", (flag("with"), list(column)))),
        ignored((any_of(&["add", "drop"]), column_set, column_names)),
        ignored(after("add", list(column))),
        ignored(after("drop", column_names)),
        ignored((large_object_rule, column_names)),
        ignored(shared_clause),
    ));
    let suspension = flag("with dsi_suspended");
    ignored((name(Slot::Definition), change, suspension))
        .map(|()| Command::Unsupported("alter replication definition".to_owned()))
        .parse(input)
}

pub fn drop(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = name(Slot::Definition)(input)?;
    Ok((
        input,
        Command::Definition(DefinitionCommand::Drop(DefinitionName::Table(name))),
    ))
}

/// The tables at the primary and at the replicate.
fn table_names(input: Input<'_>) -> Parsed<'_, (Option<TableName>, Option<TableName>)> {
    let named = |phrase| after(phrase, (table_name, opt(quoting)).map(|(table, _)| table));

    if let (input, Some(table)) = opt(named("with all tables named")).parse(input)? {
        return Ok((input, (Some(table.clone()), Some(table))));
    }
    let (input, primary) = opt(named("with primary table named")).parse(input)?;
    let (input, replicate) = opt(named("with replicate table named")).parse(input)?;
    Ok((input, (primary, replicate)))
}

fn create_clause(input: Input<'_>) -> Parsed<'_, Clause> {
    alt((
        after("searchable columns", parenthesized(column_names)).map(Clause::Searchable),
        (large_object_rule, parenthesized(column_names)).map(|_| Clause::Tuning),
        shared_clause,
    ))
    .parse(input)
}

/// A clause that `create` and `alter` spell alike.
fn shared_clause(input: Input<'_>) -> Parsed<'_, Clause> {
    let standby_columns = alt((
        words("all columns").map(|()| SendStandby::AllColumns),
        words("replication definition columns").map(|()| SendStandby::DefinitionColumns),
        words("off").map(|()| SendStandby::Off),
    ));
    let statements = || after("replicate", sql_statements);
    alt((
        words("replicate minimal columns").map(|()| Clause::MinimalColumns(true)),
        words("replicate all columns").map(|()| Clause::MinimalColumns(false)),
        after("send standby", opt(standby_columns))
            .map(|columns| Clause::SendStandby(columns.unwrap_or(SendStandby::AllColumns))),
        any_of(&["with dynamic sql", "without dynamic sql"]).map(|_| Clause::Tuning),
        (statements(), option("off")).map(|_| Clause::Tuning),
        unsupported("replicate SQLDML", statements()).map(|()| Clause::Tuning),
    ))
    .parse(input)
}

fn large_object_rule(input: Input<'_>) -> Parsed<'_, ()> {
    ignored(any_of(&["replicate_if_changed", "always_replicate"])).parse(input)
}

fn column_names(input: Input<'_>) -> Parsed<'_, Vec<String>> {
    list(name(Slot::Column)).parse(input)
}

fn column(input: Input<'_>) -> Parsed<'_, ColumnMapping> {
    let column_name = name(Slot::Column);
    let reference = (table_name, opt(parenthesized(column_name)));
    let property = alt((
        ignored(any_of(&["null", "not null", "computed"])),
        quoting,
        ignored(after("references", reference)),
        unsupported("map to", after("map to", column_type)),
    ));

    let (input, name) = column_name(input)?;
    let (input, replicate_name) = opt(after("as", column_name)).parse(input)?;
    let (input, (declared_type, _)) = (opt(column_type), many0(property)).parse(input)?;
    let mapping = ColumnMapping {
        name,
        replicate_name,
        declared_type,
    };
    Ok((input, mapping))
}

fn column_type(input: Input<'_>) -> Parsed<'_, ColumnType> {
    let precision = parenthesized((integer, opt((comma, integer))));
    alt((
        any_of(PLAIN_TYPES),
        terminated(any_of(SIZED_TYPES), opt(parenthesized(integer))),
        terminated(any_of(&["decimal", "numeric"]), opt(precision)),
    ))
    .map(family_of)
    .parse(input)
}

fn family_of(type_name: &str) -> ColumnType {
    match type_name {
        "unsigned bigint" | "decimal" | "numeric" | "money" | "smallmoney" => ColumnType::Decimal,
        "bit" | "identity" | "rs_address" => ColumnType::Integer,
        _ if type_name.contains("int") => ColumnType::Integer,
        "real" | "float" | "double precision" => ColumnType::Float,
        "binary" | "varbinary" | "image" | "timestamp" | "opaque" => ColumnType::Binary,
        _ if type_name.starts_with("rawobject") => ColumnType::Binary,
        _ => ColumnType::Text,
    }
}

fn quoting(input: Input<'_>) -> Parsed<'_, ()> {
    ignored(any_of(&["quoted", "not quoted"])).parse(input)
}
