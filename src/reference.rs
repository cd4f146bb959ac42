//! Writes the reference pages from the tables that declare errors, parameters and counters.
//!
//! The tests fail when a page is out of date. `REPSH_UPDATE=1 cargo test` rewrites it.

use std::fmt::Write;
use std::path::Path;

use crate::catalog::parameters;
use crate::counters::MODULES;
use crate::error::MEANINGS;

/// Compares a generated file, named from the top of the repository, with the committed one.
pub fn check_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("REPSH_UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        committed == expected,
        "{name} is out of date. Run: REPSH_UPDATE=1 cargo test"
    );
}

fn page(title: &str, source: &str, introduction: &str) -> String {
    format!("# {title}\n\n<!-- Generated from {source}. -->\n\n{introduction}\n")
}

#[test]
fn the_page_of_errors_is_current() {
    let introduction = "A failed command prints `Msg` and its number, what happened, and where there is one a `Detail`\n\
                        with the evidence and a `Hint` with the next step. A number never changes its meaning.";
    let mut text = page("Errors", "src/error.rs", introduction);
    text.push_str("\n| Msg | Meaning |\n|---|---|\n");
    for (number, meaning) in MEANINGS {
        writeln!(text, "| {number} | {meaning} |").unwrap();
    }
    check_current("docs/errors.md", &text);
}

#[test]
fn the_page_of_parameters_is_current() {
    let introduction = "`configure replication server set NAME to 'VALUE'` sets one for the server, and\n\
                        `alter connection to DS.db set NAME to 'VALUE'` for one connection. A change acts at once and\n\
                        is kept across restarts. `admin config` shows the values.";
    let mut text = page("Parameters", "src/catalog/parameters.rs", introduction);
    text.push_str("\n| Name | Scope | Values | Default | Meaning |\n|---|---|---|---|---|\n");
    for parameter in parameters::ALL {
        let scope = if parameter.per_connection {
            "server, connection"
        } else {
            "server"
        };
        let (name, values, default) = (parameter.name, parameter.legal_values(), parameter.default);
        writeln!(
            text,
            "| `{name}` | {scope} | {values} | {default} | {} |",
            parameter.description
        )
        .unwrap();
    }
    check_current("docs/parameters.md", &text);
}

#[test]
fn the_page_of_counters_is_current() {
    let introduction = "`admin statistics, MODULE [, COUNTER]` and `admin statistics, all_modules` show the counters since\n\
                        the engine started. A *command* is a row change, a begin or a commit. For a SQLite primary a\n\
                        *transaction* is a [cut](sqlite.md#transactions), which may hold several of the application's.";
    let mut text = page("Counters", "src/counters/table.rs", introduction);
    for module in MODULES {
        writeln!(
            text,
            "\n## {}\n\n| Id | Name | Type | Meaning |\n|---|---|---|---|",
            module.name
        )
        .unwrap();
        for counter in module.counters {
            let (id, name, kind) = (counter.id, counter.name, counter.kind);
            writeln!(
                text,
                "| {id} | {name} | {kind:?} | {} |",
                counter.description
            )
            .unwrap();
        }
    }
    check_current("docs/counters.md", &text);
}
