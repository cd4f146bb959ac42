//! A PostgreSQL database as the application sees it. Each call runs a psql of its own.

use std::fmt;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use super::{Cluster, Session, programs};
use crate::support::wait_until;

/// Values print in one way, whatever a test has made the database's defaults.
const SESSION_OPTIONS: &str = "-c datestyle=ISO,YMD -c timezone=UTC -c intervalstyle=postgres \
    -c extra_float_digits=1 -c bytea_output=hex -c standard_conforming_strings=on \
    -c client_encoding=UTF8 -c client_min_messages=warning -c statement_timeout=60s";

/// Displays as the name of its connection.
#[derive(Clone)]
pub struct Postgres {
    pub(super) server: String,
    socket_directory: PathBuf,
    port: u16,
}

impl Postgres {
    pub(super) fn at(cluster: &Cluster, server: &str) -> Self {
        Postgres {
            server: server.to_owned(),
            socket_directory: cluster.directory().to_owned(),
            port: cluster.port(),
        }
    }

    pub fn name(&self) -> String {
        self.server.to_lowercase()
    }

    /// `login` is a user, or `user:password`.
    pub fn url_for(&self, login: &str) -> String {
        format!("postgres://{login}@127.0.0.1:{}/{}", self.port, self.name())
    }

    /// Each statement is a transaction of its own, unless `sql` says `begin`.
    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.rows(sql);
    }

    /// Runs `statements` once for each `i` in `1..=count`, each time as a transaction.
    #[track_caller]
    pub fn repeat(&self, count: u32, statements: &str) {
        self.execute(&format!(
            "do $$ begin for i in 1..{count} loop {statements}; commit; end loop; end $$"
        ));
    }

    /// Every row, with `|` between the columns and nothing for NULL.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        match self.try_rows(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{self} refused the statements: {error}\n{sql}"),
        }
    }

    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>, String> {
        let mut script = tempfile::tempfile().unwrap();
        script.write_all(sql.as_bytes()).unwrap();
        script.rewind().unwrap();

        let mut psql = self.psql();
        psql.arg("--record-separator-zero").stdin(script);
        let output = psql.output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        let text = String::from_utf8(output.stdout).unwrap();
        Ok(text.split_terminator('\0').map(str::to_owned).collect())
    }

    #[track_caller]
    pub fn value(&self, query: &str) -> String {
        let mut rows = self.rows(query);
        assert_eq!(rows.len(), 1, "{query}");
        rows.remove(0)
    }

    /// `source` is whatever may follow `from`.
    #[track_caller]
    pub fn count(&self, source: &str) -> u64 {
        let query = format!("select count(*) from {source}");
        self.value(&query).parse().unwrap()
    }

    #[track_caller]
    pub fn await_true(&self, condition: &str) {
        let query = format!("select {condition}");
        wait_until(&format!("{self} finds that {condition}"), || {
            self.value(&query) == "t"
        });
    }

    pub fn session(&self) -> Session {
        Session::of(self.psql())
    }

    /// The slots that outlast a connection.
    pub fn slots(&self) -> Vec<String> {
        self.rows("select slot_name from pg_replication_slots where not temporary order by 1")
    }

    /// Waits until nobody has a slot open, as the server notices a closed connection late.
    pub fn await_idle_slots(&self) {
        self.await_true("not exists (select from pg_replication_slots where active)");
    }

    /// All the definitions, as pg_dump gives them.
    #[track_caller]
    pub fn schema(&self) -> Vec<String> {
        let output = self
            .client("pg_dump")
            .arg("--schema-only")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");

        // The lines with a backslash hold a random key.
        let text = String::from_utf8(output.stdout).unwrap();
        let lines = text.lines().filter(|line| !line.starts_with('\\'));
        lines.map(str::to_owned).collect()
    }

    fn psql(&self) -> Command {
        let mut psql = self.client("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]);
        psql.arg("--set=ON_ERROR_STOP=1");
        psql
    }

    fn client(&self, program: &str) -> Command {
        let mut command = programs::client(program);
        command.env("PGOPTIONS", SESSION_OPTIONS);
        command.arg("--host").arg(&self.socket_directory);
        command.args(["--port", &self.port.to_string(), "--dbname", &self.name()]);
        command.args(["--username=postgres", "--no-password"]);
        command
    }
}

impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.shop", self.server)
    }
}
