//! What the system database answers at the RCL prompt: its procedures, and its statistics tables.
//!
//! Any other SQL needs `connect to`, so that a query pasted by mistake is a syntax error.

use nom::Parser as _;
use nom::combinator::{cond, opt};
use nom::multi::many0;

use super::admin::{database, next};
use super::{is_at_boundary, starts_command};
use crate::rcl::input::{Expected, Input, Parsed, Slot};
use crate::rcl::lexer::{Kind, Token};
use crate::rcl::tokens::{Rule, any_of, argument, comma, ignored, name};
use crate::rcl::{Command, Procedure, SubscriptionFilter};

const STATISTICS_TABLES: &[&str] = &["rs_statrun", "rs_statdetail", "rs_statcounters"];

/// The words after which a comma no longer brings in another table.
const ENDS_TABLE_LIST: &[&str] = &["select", "where", "group", "having", "order", "limit"];

/// The words after which `select` goes on with the same query.
const JOINS_QUERIES: &[&str] = &["union", "all", "except", "intersect"];

pub fn helpdb(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(database).parse(input)?;
    Ok((input, Command::Procedure(Procedure::Databases(name))))
}

pub fn helprep(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(name(Slot::Definition)).parse(input)?;
    Ok((input, Command::Procedure(Procedure::TableDefinitions(name))))
}

pub fn helpdbrep(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(name(Slot::DatabaseDefinition)).parse(input)?;
    let (input, primary) = following(&name, database).parse(input)?;
    let procedure = Procedure::DatabaseDefinitions { name, primary };
    Ok((input, Command::Procedure(procedure)))
}

pub fn helpsub(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, subscription) = first(name(Slot::Subscription)).parse(input)?;
    let (input, definition) = following(&subscription, name(Slot::Definition)).parse(input)?;
    let (input, replicate) = following(&definition, database).parse(input)?;
    let procedure = Procedure::TableSubscriptions(SubscriptionFilter {
        name: subscription,
        definition,
        replicate,
    });
    Ok((input, Command::Procedure(procedure)))
}

pub fn helpdbsub(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(name(Slot::Subscription)).parse(input)?;
    let (input, replicate) = following(&name, database).parse(input)?;
    let procedure = Procedure::DatabaseSubscriptions(SubscriptionFilter {
        name,
        definition: None,
        replicate,
    });
    Ok((input, Command::Procedure(procedure)))
}

pub fn procedure_arguments(input: Input<'_>) -> Parsed<'_, ()> {
    if input.peek().is_some_and(starts_command) {
        return Ok((input, ()));
    }
    arguments(input, Slot::Argument)
}

pub fn helpcounter_arguments(input: Input<'_>) -> Parsed<'_, ()> {
    match input.peek() {
        Some(first) if starts_command(first) && !is_counter_status(input, first) => Ok((input, ())),
        _ => arguments(input, Slot::Counter),
    }
}

pub fn statistics_table(input: Input<'_>) -> Parsed<'_, ()> {
    ignored(any_of(STATISTICS_TABLES)).parse(input)
}

/// Finds the end of a query and checks the tables that it reads. The rest is the database's job.
pub fn select(mut input: Input<'_>) -> Parsed<'_, ()> {
    // For each open parenthesis, whether it stands in a list of tables.
    let mut outer_levels = Vec::new();
    let mut in_table_list = false;
    let mut has_table = false;
    let mut continues_query = false;

    while let Some(token) = input.peek() {
        let is_nested = !outer_levels.is_empty();
        let is_broken =
            matches!(token.kind, Kind::Unclosed { .. }) || (token.is(")") && !is_nested);
        let is_over = !is_nested && !continues_query && is_at_boundary(input);
        if is_broken || is_over || token.is(";") {
            break;
        }
        input = input.advance(token.text.len());
        continues_query = token.is(".") || token.is("as") || is_any(token, JOINS_QUERIES);

        if token.is("(") {
            outer_levels.push(in_table_list);
            in_table_list = false;
        } else if token.is(")") {
            in_table_list = outer_levels.pop().unwrap_or_default();
        } else if is_any(token, ENDS_TABLE_LIST) {
            in_table_list = false;
        } else if token.is("from") || token.is("join") || (token.is(",") && in_table_list) {
            in_table_list = true;
            if !starts_subquery(input) {
                (input, ()) = statistics_table(input)?;
                has_table = true;
            }
        }
    }

    if !outer_levels.is_empty() {
        return input.expected(Expected::Symbol(")"));
    }
    if !has_table {
        return input.expected(Expected::Keyword("from"));
    }
    Ok((input, ()))
}

/// An optional first argument. A word that can open a command is taken for the next command.
fn first<'a, T>(argument: impl Rule<'a, T>) -> impl Rule<'a, Option<T>> {
    let mut argument = opt(argument);
    move |input: Input<'a>| {
        if input.peek().is_some_and(starts_command) {
            return Ok((input, None));
        }
        argument.parse(input)
    }
}

/// An optional argument that can be given only if the one before it was.
fn following<'a, T, R: Rule<'a, T>>(
    previous: &Option<String>,
    argument: R,
) -> impl Rule<'a, Option<T>> + use<'a, T, R> {
    cond(previous.is_some(), opt(next(argument))).map(Option::flatten)
}

/// A blank, not a comma, comes before the first argument of a procedure.
fn arguments(input: Input<'_>, first: Slot) -> Parsed<'_, ()> {
    let others = many0((comma, argument(Slot::Argument)));
    ignored(opt((argument(first), others))).parse(input)
}

/// `sysmon` and `configure` are statuses of a counter as well as the first words of commands.
fn is_counter_status(input: Input<'_>, first: Token<'_>) -> bool {
    let second = input.advance(first.text.len()).peek();
    let opens_command = second.is_some_and(|word| is_any(word, &["replication", "connection"]));
    first.is("sysmon") || (first.is("configure") && !opens_command)
}

fn starts_subquery(input: Input<'_>) -> bool {
    input.rest.starts_with('(')
        && input
            .advance(1)
            .peek()
            .is_some_and(|word| word.is("select"))
}

fn is_any(token: Token<'_>, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| token.is(keyword))
}
