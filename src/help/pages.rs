//! Words each kind of answer, as lines.

use super::layout::{fill, list, paragraph, section, two_columns};
use super::table::{self, Entry};
use crate::catalog::parameters::{self, Parameter};
use crate::counters::{Counter, MODULES, Module};

const GROUP_COLUMN_WIDTH: usize = 15;
/// In the overview these first groups get two lines, and the rest one, so that it fits a screen.
const ROOMY_GROUPS: usize = 5;

const MORE_HELP: [&str; 2] = [
    "'go' on a line of its own, or ';' at the end of a command, sends it.",
    "More: help COMMAND, help GROUP, help commands, help parameters, help counters",
];

/// Only what is carried out, and of a large group only the first, so that it fits a screen.
pub fn overview() -> Vec<String> {
    let mut lines = Vec::new();
    for (index, group) in table::groups().enumerate() {
        let names: Vec<&str> = group
            .entries
            .iter()
            .filter(|entry| entry.is_carried_out)
            .map(|entry| entry.name)
            .collect();
        if !names.is_empty() {
            lines.extend(abridged(
                &format!("{:GROUP_COLUMN_WIDTH$}", group.title),
                names,
                if index < ROOMY_GROUPS { 2 } else { 1 },
            ));
        }
    }
    lines.extend(MORE_HELP.map(str::to_owned));
    lines
}

fn abridged(label: &str, mut names: Vec<&str>, lines_max: usize) -> Vec<String> {
    let mut lines = list(label, &names);
    while lines.len() > lines_max {
        names.pop();
        lines = list(label, &[&names[..], &["..."]].concat());
    }
    lines
}

pub fn command(entry: &Entry) -> Vec<String> {
    let mut lines = paragraph("", &format!("{}: {}", entry.name, entry.meaning));
    if !entry.is_carried_out {
        lines.push("Not supported: it parses, and then fails with Msg 15001.".to_owned());
    }
    lines.extend(section("Syntax:", entry.syntax));

    for note in entry.notes {
        lines.push(String::new());
        lines.extend(paragraph("", note));
    }
    if !entry.unsupported_clauses.is_empty() {
        lines.push(String::new());
        lines.extend(list("Not supported: ", entry.unsupported_clauses));
    }
    lines.extend(section("Example:", &entry.typed_example()));
    lines
}

pub fn commands(entries: &[&Entry]) -> Vec<String> {
    let (carried_out, only_parsed): (Vec<&Entry>, Vec<&Entry>) =
        entries.iter().partition(|entry| entry.is_carried_out);

    let rows: Vec<_> = carried_out
        .iter()
        .map(|entry| (entry.name, entry.meaning))
        .collect();
    let mut lines = two_columns(&rows);

    if !only_parsed.is_empty() {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        let names: Vec<&str> = only_parsed.iter().map(|entry| entry.name).collect();
        lines.extend(list("Not supported: ", &names));
    }
    lines
}

pub fn parameter(parameter: &Parameter) -> Vec<String> {
    let (name, default) = (parameter.name, parameter.default);
    let mut lines = paragraph("", &format!("{name}: {}", parameter.description));
    lines.push(String::new());
    let values = parameter.values.to_string();
    lines.extend(fill(
        "Values:  ",
        values.split_inclusive(',').map(str::trim),
    ));
    lines.push(format!("Default: {default}"));

    if !parameter.has_effect {
        return lines;
    }
    let setting = format!("    set {name} to '{default}'");
    lines.extend(section(
        "For the server:",
        &["configure replication server", &setting, "go"],
    ));
    if parameter.reach.connections {
        let example = ["alter connection to SECOND_DS.pubs2", &setting, "go"];
        lines.extend(section("For one connection:", &example));
    }
    lines
}

pub fn parameters() -> Vec<String> {
    let rows: Vec<_> = parameters::EFFECTIVE
        .iter()
        .map(|parameter| (parameter.name, parameter.description))
        .collect();
    let inert = parameters::all().filter(|parameter| !parameter.has_effect);
    let names: Vec<&str> = inert.map(|parameter| parameter.name).collect();

    let mut lines = two_columns(&rows);
    lines.push(String::new());
    lines.extend(list("No effect here: ", &names));
    lines
}

pub fn counter(namesakes: &[(&Module, &Counter)]) -> Vec<String> {
    let mut lines = Vec::new();
    for (module, counter) in namesakes {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        let (module, name) = (module.name, counter.name);
        let status: String = counter.status_names().map(|it| format!(", {it}")).collect();
        let heading = format!(
            "{name} ({module}, id {}, {:?}{status})",
            counter.id, counter.kind
        );
        lines.extend(paragraph(
            "",
            &format!("{heading}: {}", counter.description),
        ));

        let command = format!("admin statistics, {module}, {name}");
        lines.extend(section("To see it:", &[&command, "go"]));
    }
    lines
}

pub fn module(module: &Module) -> Vec<String> {
    let rows: Vec<_> = module
        .by_id()
        .iter()
        .map(|counter| (counter.name, counter.description))
        .collect();
    let mut lines = paragraph("", &format!("{}: {}", module.name, module.description));
    lines.push(String::new());
    lines.extend(two_columns(&rows));

    let command = format!("admin statistics, {}", module.name);
    lines.extend(section("To see them:", &[&command, "go"]));
    lines
}

pub fn modules() -> Vec<String> {
    let rows: Vec<_> = MODULES
        .iter()
        .map(|module| (module.name, module.description))
        .collect();
    let mut lines = two_columns(&rows);
    lines.extend(["", "More: help MODULE, help COUNTER"].map(str::to_owned));
    lines
}
