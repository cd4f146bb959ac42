//! Runs statements at the primary, and prints them all if the test fails.

use std::process::Command;

use crate::support::{Database, Process};

/// What random statements may be refused for. Anything else is a fault, perhaps of our triggers.
const EXPECTED_REFUSALS: &[&str] = &[
    "constraint failed",
    "datatype mismatch",
    "cannot store",
    "too many levels of trigger recursion",
];

/// The SQLite library that runs the statements, and so the capture triggers.
#[derive(Clone, Copy)]
pub enum Library {
    Bundled,
    /// That of the `sqlite3` program, which is usually older.
    Program,
}

pub struct Application {
    library: Library,
    database: Database,
    seed: u64,
    transcript: Vec<String>,
}

impl Application {
    pub fn new(library: Library, database: &Database, seed: u64) -> Self {
        Application {
            library,
            database: database.clone(),
            seed,
            transcript: Vec::new(),
        }
    }

    pub fn note(&mut self, event: &str) {
        self.transcript.push(format!("-- {event}"));
    }

    /// Runs the statements on one new connection, carrying on after those that are refused.
    pub fn run(&mut self, statements: &[String]) {
        let terminated: Vec<String> = statements.iter().map(|sql| format!("{sql};")).collect();
        self.note("a new connection");
        self.transcript.extend_from_slice(&terminated);

        let refusals = match self.library {
            Library::Bundled => self.run_here(&terminated),
            Library::Program => self.run_in_program(&terminated),
        };
        for refusal in refusals {
            let is_expected = EXPECTED_REFUSALS.iter().any(|text| refusal.contains(text));
            assert!(is_expected, "the application failed: {refusal}");
        }
    }

    fn run_here(&self, statements: &[String]) -> Vec<String> {
        let connection = self.database.open();
        let errors = statements
            .iter()
            .filter_map(|sql| connection.execute_batch(sql).err());
        errors.map(|error| error.to_string()).collect()
    }

    fn run_in_program(&self, statements: &[String]) -> Vec<String> {
        let mut program = Process::spawn(Command::new("sqlite3").arg(self.database.path()));
        program.send(".timeout 30000\npragma synchronous = off;\npragma foreign_keys = on;\n");
        program.send(&statements.join("\n"));
        program.finish().stderr.lines().map(str::to_owned).collect()
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.transcript.join("\n"));
            println!(
                "The failing case: REPSH_TEST_SEED={} REPSH_TEST_CASES=1",
                self.seed
            );
        }
    }
}
