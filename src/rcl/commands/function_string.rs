//! Function strings and error classes: how a change becomes a command, and what its failure does.

use nom::Parser as _;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::many_m_n;

use super::connection::assignment;
use crate::rcl::input::{Input, Parsed, Slot};
use crate::rcl::tokens::{
    after, any_of, database_name, flag, ignored, integer, list, name, string, symbol, words,
};

const ACTIONS: &[&str] = &[
    "ignore",
    "warn",
    "retry_log",
    "log",
    "retry_stop",
    "retry_forever",
    "stop_replication",
];

pub fn class(input: Input<'_>) -> Parsed<'_, ()> {
    ignored(name(Slot::Class)).parse(input)
}

pub fn create_class(input: Input<'_>) -> Parsed<'_, ()> {
    ignored((class, opt(assignment("set parent", class)))).parse(input)
}

pub fn create_error_class(input: Input<'_>) -> Parsed<'_, ()> {
    ignored((class, opt(assignment("set template", class)))).parse(input)
}

pub fn create(input: Input<'_>) -> Parsed<'_, ()> {
    ignored((function_and_scope, flag("with overwrite"), templates)).parse(input)
}

pub fn alter(input: Input<'_>) -> Parsed<'_, ()> {
    ignored((function_and_scope, templates)).parse(input)
}

/// `[[owner.]table.]function[;name] for {class | DS.db}`
pub fn function_and_scope(input: Input<'_>) -> Parsed<'_, ()> {
    let part = name(Slot::Function);
    let function = (part, many_m_n(0, 2, (symbol("."), part)));
    let string_name = opt((symbol(";"), part));
    let scope = (class, opt((symbol("."), name(Slot::Database))));
    ignored((function, string_name, after("for", scope))).parse(input)
}

pub fn assign_action(input: Input<'_>) -> Parsed<'_, ()> {
    let errors = (words("to"), flag("severity"), list(integer));
    ignored((any_of(ACTIONS), after("for", class), errors)).parse(input)
}

/// The rest of `set autocorrection` and `set dynamic_sql`.
pub fn switch_for_replicate(input: Input<'_>) -> Parsed<'_, ()> {
    let definition = after("for", name(Slot::Definition));
    ignored((
        any_of(&["on", "off"]),
        definition,
        after("with replicate at", database_name),
    ))
    .parse(input)
}

fn templates(input: Input<'_>) -> Parsed<'_, ()> {
    let template = string(Slot::String);
    let logging = any_of(&["use primary log", "with log", "no log"]);
    let output = alt((
        ignored((any_of(&["language", "rpc"]), template)),
        ignored(after("writetext", opt(logging))),
        words("none"),
    ));
    ignored((opt(after("scan", template)), opt(after("output", output)))).parse(input)
}
