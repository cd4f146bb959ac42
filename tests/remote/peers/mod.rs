//! Other people's clients. Each logs in as `sa`, runs some batches, and prints what it gets.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Outcome, PASSWORD, Process, Site};

/// Lines for freetds.conf.
pub const TDS_5: &str = "tds version = 5.0";
pub const TDS_5_RSA: &str = "tds version = 5.0\nencryption = require";
pub const TDS_7: &str = "tds version = 7.4\nencryption = off";

const SERVER: &str = "under_test";

pub struct Peers<'a> {
    pub site: &'a Site,
    pub address: &'a str,
}

impl<'a> Peers<'a> {
    pub fn of(site: &'a Site) -> Self {
        let address = site.address();
        Peers { site, address }
    }

    pub fn tsql(&self, settings: &str, batches: &[&str]) -> Outcome {
        let mut command = self.free_tds("tsql", settings);
        command.args(["-S", SERVER, "-U", "sa", "-P", PASSWORD]);
        let mut process = Process::spawn(&mut command);
        process.send(&with_go(batches));
        process.finish()
    }

    pub fn fisql(&self, settings: &str, batches: &[&str]) -> Outcome {
        self.run_script("fisql", settings, &["-w", "100000"], batches)
    }

    /// It stops at the first error.
    pub fn bsqldb(&self, settings: &str, batches: &[&str]) -> Outcome {
        self.run_script("bsqldb", settings, &["-t", "\\t"], batches)
    }

    pub fn perl(&self, settings: &str, batches: &[&str]) -> Outcome {
        let mut command = self.free_tds("perl", settings);
        command.arg(source("query.pl")).args([SERVER, PASSWORD]);
        self.run_on_file(&mut command, &batches.join("\n"))
    }

    /// `kind` is `sybase` or `sqlserver`.
    pub fn jtds(&self, kind: &str, batches: &[&str]) -> Outcome {
        let mut command = self.program("java");
        command.args(["-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/jtds.jar"]);
        command.arg(source("Query.java"));
        command.args([&format!("jdbc:jtds:{kind}://{}", self.address), PASSWORD]);
        self.run_on_file(&mut command, &batches.join("\n"))
    }

    fn run_script(&self, name: &str, settings: &str, flags: &[&str], batches: &[&str]) -> Outcome {
        let mut command = self.free_tds(name, settings);
        command.args(["-S", SERVER, "-U", "sa", "-P", PASSWORD]);
        self.run_on_file(command.args(flags).arg("-i"), &with_go(batches))
    }

    fn run_on_file(&self, command: &mut Command, text: &str) -> Outcome {
        let file = self.site.path("batches");
        fs::write(&file, text).unwrap();
        Process::spawn(command.arg(file)).finish()
    }

    fn free_tds(&self, name: &str, settings: &str) -> Command {
        let (host, port) = self.address.split_once(':').unwrap();
        let file = self.site.path("freetds.conf");
        let entry = format!("[{SERVER}]\nhost = {host}\nport = {port}\nclient charset = UTF-8");
        fs::write(&file, format!("{entry}\n{settings}\n")).unwrap();

        let mut command = self.program(name);
        command.env("FREETDSCONF", file);
        for overriding in ["TDSHOST", "TDSPORT", "TDSVER"] {
            command.env_remove(overriding);
        }
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = self.site.command_for(Path::new(name));
        command
            .env("LC_ALL", "C.UTF-8")
            .env("HOME", self.site.path(""));
        command
    }
}

fn source(name: &str) -> String {
    format!("{}/tests/remote/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn with_go(batches: &[&str]) -> String {
    batches
        .iter()
        .map(|batch| format!("{batch}\ngo\n"))
        .collect()
}
