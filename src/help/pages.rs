//! Words each kind of answer, as lines.

use super::layout::{list, paragraph, section, two_columns};
use super::table::{self, Entry};
use crate::catalog::parameters::{self, Parameter};
use crate::counters::{Declaration, MODULES, Module};

const GROUP_COLUMN_WIDTH: usize = 15;

const MORE_HELP: [&str; 3] = [
    "",
    "'go' on a line of its own, or ';' at the end of a command, sends it.",
    "More: help COMMAND, help commands, help parameters, help counters",
];

/// Only what is carried out, so that it fits a screen.
pub fn overview() -> Vec<String> {
    let mut lines = Vec::new();
    for group in table::groups() {
        let names: Vec<&str> = group
            .entries
            .iter()
            .filter(|entry| entry.is_carried_out)
            .map(|entry| entry.name)
            .collect();
        if !names.is_empty() {
            lines.extend(list(
                &format!("{:GROUP_COLUMN_WIDTH$}", group.title),
                &names,
            ));
        }
    }
    lines.extend(MORE_HELP.map(str::to_owned));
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
    lines.push(format!("Values:  {}", parameter.legal_values()));
    lines.push(format!("Default: {default}"));

    let setting = format!("set {name} to '{default}'");
    let for_server = format!("configure replication server {setting}");
    lines.extend(section("For the server:", &[&for_server, "go"]));
    if parameter.per_connection {
        let setting = format!("    {setting}");
        let example = ["alter connection to SECOND_DS.pubs2", &setting, "go"];
        lines.extend(section("For one connection:", &example));
    }
    lines
}

pub fn parameters() -> Vec<String> {
    let rows: Vec<_> = parameters::ALL
        .iter()
        .map(|parameter| (parameter.name, parameter.description))
        .collect();
    two_columns(&rows)
}

pub fn counter(namesakes: &[(&Module, &Declaration)]) -> Vec<String> {
    let mut lines = Vec::new();
    for (module, counter) in namesakes {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        let (module, name) = (module.name, counter.name);
        let heading = format!("{name} ({module}, id {}, {:?})", counter.id, counter.kind);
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
        .counters
        .iter()
        .map(|counter| (counter.name, counter.description))
        .collect();
    let mut lines = two_columns(&rows);

    let command = format!("admin statistics, {}", module.name);
    lines.extend(section("To see them:", &[&command, "go"]));
    lines
}

pub fn modules() -> Vec<String> {
    let mut rows = Vec::new();
    for module in MODULES {
        let names: Vec<&str> = module.counters.iter().map(|it| it.name).collect();
        rows.push((module.name, names.join(", ")));
    }
    let mut lines = two_columns(&rows);
    lines.extend(["", "More: help MODULE, help COUNTER"].map(str::to_owned));
    lines
}
