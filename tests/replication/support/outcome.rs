//! What a run of the program left behind, and how to read errors and tables out of it.

use std::fmt;

pub struct Outcome {
    /// `None` if a signal ended the process.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    #[track_caller]
    pub fn assert_success(&self) {
        assert!(self.succeeded(), "{self}");
        assert!(self.error_numbers().is_empty(), "{self}");
    }

    /// The number of each `Msg`, in order.
    pub fn error_numbers(&self) -> Vec<u32> {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        lines
            .filter_map(|line| line.strip_prefix("Msg "))
            .filter_map(|rest| rest.split([',', ':']).next()?.parse().ok())
            .collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit code: {:?}", self.exit_code)?;
        write!(f, "stdout:\n{}stderr:\n{}", self.stdout, self.stderr)
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "'{phrase}' is missing from:\n{text}");
    }
}

/// One result set.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub const SEPARATOR: &str = "¦";

    /// Reads isql's layout, printed unwrapped and with `SEPARATOR` between the columns.
    #[track_caller]
    pub fn parse(output: &str) -> Self {
        let mut lines = output.lines().filter_map(cells);
        let Some(columns) = lines.next() else {
            panic!("no result set in:\n{output}");
        };
        let rows_below_the_dashes = lines.skip(1);
        Table {
            columns,
            rows: rows_below_the_dashes.collect(),
        }
    }

    /// Reads a report of counters, in which each module has a heading and a table.
    pub fn by_module(output: &str) -> Vec<(String, Table)> {
        let mut sections: Vec<(&str, String)> = Vec::new();
        for line in output.lines() {
            if let Some(module) = line.strip_suffix(" Statistics") {
                sections.push((module, String::new()));
            } else if let Some((_, text)) = sections.last_mut() {
                text.extend([line, "\n"]);
            }
        }
        let parse = |(module, text): (&str, String)| (module.to_owned(), Table::parse(&text));
        sections.into_iter().map(parse).collect()
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let Some(index) = self.columns.iter().position(|column| column == name) else {
            panic!("no column {name} in {self:?}");
        };
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    /// The cell under `column` in the first row whose `key_column` starts with `key`.
    #[track_caller]
    pub fn cell(&self, key_column: &str, key: &str, column: &str) -> &str {
        let keys = self.column(key_column);
        let Some(row) = keys.iter().position(|cell| cell.starts_with(key)) else {
            panic!("no row with {key_column} '{key}' in {self:?}");
        };
        self.column(column)[row]
    }
}

fn cells(line: &str) -> Option<Vec<String>> {
    let inner = line
        .strip_prefix(Table::SEPARATOR)?
        .strip_suffix(Table::SEPARATOR)?;
    let cells = inner.split(Table::SEPARATOR);
    Some(cells.map(|cell| cell.trim().to_owned()).collect())
}
