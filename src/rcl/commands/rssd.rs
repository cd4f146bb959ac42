//! What the system database answers at the RCL prompt: its procedures, and its statistics tables.
//!
//! Any other SQL needs `connect to`, so that a query pasted by mistake is a syntax error.

use nom::Parser as _;
use nom::combinator::{cond, opt};

use super::admin::{database, next};
use super::{is_at_boundary, starts_command};
use crate::rcl::input::{Expected, Input, Parsed, Slot};
use crate::rcl::lexer::{Kind, Token};
use crate::rcl::tokens::{Rule, any_of, argument, name, one_of};
use crate::rcl::{Command, CounterDetail, Procedure, STATISTICS_TABLES, SubscriptionFilter};

const COUNTER_DETAILS: &[(&str, CounterDetail)] = &[
    ("type", CounterDetail::Type),
    ("short", CounterDetail::Short),
    ("long", CounterDetail::Long),
];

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

pub fn helproute(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(name(Slot::Route)).parse(input)?;
    Ok((input, Command::Procedure(Procedure::Routes(name))))
}

pub fn helpuser(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, name) = first(name(Slot::User)).parse(input)?;
    Ok((input, Command::Procedure(Procedure::Users(name))))
}

pub fn helpcounter(input: Input<'_>) -> Parsed<'_, Command> {
    let is_command = |first: Token<'_>| starts_command(first) && !is_counter_status(input, first);
    let has_topic = !input.peek().is_some_and(is_command);
    let (input, topic) = cond(has_topic, opt(argument(Slot::Counter))).parse(input)?;
    let topic = topic.flatten();
    let (input, detail) = following(&topic, one_of(COUNTER_DETAILS)).parse(input)?;
    Ok((
        input,
        Command::Procedure(Procedure::Counters(topic, detail)),
    ))
}

pub fn dump_stats(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, comment) = first(argument(Slot::String)).parse(input)?;
    let procedure = Procedure::DumpStatistics(comment.unwrap_or_default());
    Ok((input, Command::Procedure(procedure)))
}

pub fn truncate(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, table) = any_of(STATISTICS_TABLES)(input)?;
    Ok((input, Command::TruncateStatistics(table)))
}

pub fn select(input: Input<'_>) -> Parsed<'_, Command> {
    let (after, ()) = query(input)?;
    let text = &input.rest[..input.rest.len() - after.rest.len()];
    Ok((
        after,
        Command::SelectStatistics(format!("select {}", text.trim_end())),
    ))
}

/// Finds the end of a query and checks the tables that it reads. The rest is the database's job.
fn query(mut input: Input<'_>) -> Parsed<'_, ()> {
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
                (input, _) = any_of(STATISTICS_TABLES)(input)?;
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
pub fn first<'a, T>(argument: impl Rule<'a, T>) -> impl Rule<'a, Option<T>> {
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
