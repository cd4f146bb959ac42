//! What `help` says.
//!
//! `table` declares the commands; parameters and counters have tables of their own. `search` finds
//! what a topic names, `pages` words it, and `layout` fits it to a screen.

mod layout;
mod pages;
mod search;
pub mod table;
#[cfg(test)]
mod tests;

use crate::catalog::parameters;
use crate::counters::MODULES;
use crate::error::Result;
use search::Subject;

/// The text for `help` followed by `topic`, which may be empty. Its last line has no line break.
pub fn answer(topic: &str) -> Result<String> {
    let lines = match search::find(topic)? {
        Subject::Overview => pages::overview(),
        Subject::Command(entry) => pages::command(entry),
        Subject::Commands(entries) => pages::commands(&entries),
        Subject::Parameter(parameter) => pages::parameter(parameter),
        Subject::Parameters => pages::parameters(),
        Subject::Counter(namesakes) => pages::counter(&namesakes),
        Subject::Module(module) => pages::module(module),
        Subject::Modules => pages::modules(),
    };
    Ok(lines.join("\n"))
}

/// Every topic, with one line of meaning.
pub fn topics() -> Vec<(&'static str, &'static str)> {
    let mut topics = Vec::new();
    for entry in table::entries() {
        topics.extend(entry.names().map(|name| (name, entry.meaning)));
    }
    topics.extend([
        (search::ALL_COMMANDS, "Lists every command."),
        (search::ALL_PARAMETERS, "Lists the parameters."),
        (
            search::ALL_COUNTERS,
            "Lists the modules that have counters.",
        ),
    ]);
    for group in table::groups() {
        topics.push((group.title, "Lists the commands of this group."));
    }
    for parameter in parameters::all() {
        topics.push((parameter.name, parameter.description));
    }
    for module in MODULES {
        topics.push((module.name, module.description));
        for counter in module.counters {
            topics.push((counter.name, counter.description));
        }
    }

    // Several modules have a counter of the same name.
    let mut seen = std::collections::HashSet::new();
    topics.retain(|&(name, _)| seen.insert(name));
    topics
}
