//! Finds what a topic names: exactly if it can, else by its words, else as a guess in an error.

use super::table::{self, Entry};
use crate::catalog::parameters::{self, Parameter};
use crate::counters::{Counter, MODULES, Module};
use crate::error::{Code, Error, Result};
use crate::rcl::nearest;

pub const ALL_COMMANDS: &str = "commands";
pub const ALL_PARAMETERS: &str = "parameters";
pub const ALL_COUNTERS: &str = "counters";

pub enum Subject {
    Overview,
    Command(&'static Entry),
    Commands(Vec<&'static Entry>),
    Parameter(&'static Parameter),
    Parameters,
    /// The counters of one name, each with its module.
    Counter(Vec<(&'static Module, &'static Counter)>),
    Module(&'static Module),
    Modules,
}

pub fn find(typed: &str) -> Result<Subject> {
    let topic = normalized(typed);
    if let Some(subject) = named(&topic) {
        return Ok(subject);
    }
    if let Ok(parameter) = parameters::find(&topic) {
        return Ok(Subject::Parameter(parameter));
    }
    matching(&topic)
        .or_else(|| opening(&topic).map(Subject::Command))
        .ok_or_else(|| unknown(typed.trim(), &topic))
}

/// Lower case, with one blank between words and none of a command's punctuation.
fn normalized(typed: &str) -> String {
    let words: Vec<&str> = typed
        .split(|character: char| character.is_whitespace() || ",;'\"".contains(character))
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ").to_lowercase()
}

fn named(topic: &str) -> Option<Subject> {
    match topic {
        "" => return Some(Subject::Overview),
        ALL_COMMANDS => return Some(Subject::Commands(table::entries().collect())),
        ALL_PARAMETERS => return Some(Subject::Parameters),
        ALL_COUNTERS => return Some(Subject::Modules),
        _ => {}
    }

    let is_topic = |name: &str| name.eq_ignore_ascii_case(topic);
    if let Some(entry) = table::entries().find(|entry| entry.names().any(is_topic)) {
        return Some(Subject::Command(entry));
    }
    if let Some(group) = table::groups().find(|group| is_topic(group.title)) {
        return Some(Subject::Commands(group.entries.iter().collect()));
    }
    if let Some(module) = MODULES.iter().find(|module| is_topic(module.name)) {
        return Some(Subject::Module(module));
    }

    let mut namesakes = Vec::new();
    for module in MODULES {
        let found = module.counters.iter().find(|it| is_topic(it.name));
        namesakes.extend(found.map(|counter| (*module, counter)));
    }
    (!namesakes.is_empty()).then_some(Subject::Counter(namesakes))
}

/// The commands that have the topic in their name, from the start of a word.
fn matching(topic: &str) -> Option<Subject> {
    let is_match = |name: &str| {
        let mut starts = name.match_indices(topic).map(|(start, _)| start);
        starts.any(|start| start == 0 || name[..start].ends_with([' ', '\\']))
    };
    let found: Vec<&Entry> = table::entries()
        .filter(|entry| entry.names().any(is_match))
        .collect();

    match found[..] {
        [] => None,
        [entry] => Some(Subject::Command(entry)),
        _ => Some(Subject::Commands(found)),
    }
}

/// The command that a longer text opens with, as in `help admin who, sqm`.
fn opening(topic: &str) -> Option<&'static Entry> {
    topic.rmatch_indices(' ').find_map(|(end, _)| {
        table::entries().find(|entry| entry.names().any(|name| name == &topic[..end]))
    })
}

fn unknown(typed: &str, topic: &str) -> Error {
    let names: Vec<&str> = super::topics().into_iter().map(|(name, _)| name).collect();
    let words = names.iter().flat_map(|name| name.split(' '));
    let guess = nearest(topic, names.iter().copied().chain(words));

    let hint = match guess {
        Some(name) => format!("Did you mean 'help {name}'?"),
        None => "'help' alone gives an overview.".to_owned(),
    };
    let text = format!("There is no help on '{typed}'.");
    Error::new(Code::UnknownObject, text).with_hint(hint)
}
