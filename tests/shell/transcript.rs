//! Replays the files in `transcripts/`, and compares what is printed with what is recorded.
//!
//! A line that starts with `$ ` is a command for `sh`, and `> ` continues it. Below it stand its
//! output (indented), its standard error (behind `! `) and any exit status other than 0. Each
//! printed line ends in `$`, so that trailing blanks show.

use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use crate::support::{Outcome, Process, Site};

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shell/transcripts");

const TOWNS: &str = "
    create table towns (id int primary key, name char(6), motto varchar(11));
    insert into towns values (101, 'north', 'Ever upward'), (102, null, null), (103, 'Zürich', '');";

macro_rules! transcripts {
    ($($name:ident),*) => {
        $(#[test]
        fn $name() {
            replay(stringify!($name));
        })*

        #[test]
        fn every_file_is_replayed() {
            let count = fs::read_dir(DIRECTORY).unwrap().count();
            assert_eq!(count, [$(stringify!($name)),*].len());
        }
    };
}

transcripts!(errors, flags, isql_link, layout, login, servers, settings);

fn replay(name: &str) {
    let path = Path::new(DIRECTORY).join(format!("{name}.txt"));
    let recorded = fs::read_to_string(&path).unwrap();
    let site = prepare_site();

    let mut actual = String::new();
    let mut lines = recorded.lines().peekable();
    while let Some(line) = lines.next() {
        if line.is_empty() || line.starts_with('#') {
            writeln!(actual, "{line}").unwrap();
        } else if let Some(first_line) = line.strip_prefix("$ ") {
            writeln!(actual, "{line}").unwrap();
            let mut command = first_line.to_owned();
            while let Some(more) = lines.next_if(|line| line.starts_with("> ")) {
                writeln!(actual, "{more}").unwrap();
                write!(command, "\n{}", &more[2..]).unwrap();
            }
            actual.push_str(&record(&site, &run(&site, &command)));
        }
    }

    if env::var_os("REPSH_UPDATE").is_some() {
        fs::write(&path, &actual).unwrap();
    } else {
        assert_same(name, &recorded, &actual);
    }
}

/// A running server with the connection `PDS.shop`, and the program under both of its names.
fn prepare_site() -> Site {
    let site = Site::serving();
    site.add_primary("PDS", TOWNS);
    fs::create_dir(site.path("bin")).unwrap();
    for name in ["bin/repsh", "bin/isql"] {
        symlink(env!("CARGO_BIN_EXE_repsh"), site.path(name)).unwrap();
    }
    site
}

fn run(site: &Site, command_line: &str) -> Outcome {
    let mut shell = site.command_for(Path::new("sh"));
    let search_path = format!(
        "{}:{}",
        site.path("bin").display(),
        env::var("PATH").unwrap()
    );
    shell.env("PATH", search_path).env("HOME", site.path(""));
    Process::spawn(shell.args(["-c", command_line])).finish()
}

fn record(site: &Site, outcome: &Outcome) -> String {
    let mut text = String::new();
    for (margin, printed) in [("  ", &outcome.stdout), ("! ", &outcome.stderr)] {
        for line in printed.split_inclusive('\n') {
            match line.strip_suffix('\n') {
                Some(line) => writeln!(text, "{margin}{line}$").unwrap(),
                None => writeln!(text, "{margin}{line}").unwrap(),
            }
        }
    }
    if !outcome.succeeded() {
        writeln!(text, "exit {}", outcome.exit_code.unwrap()).unwrap();
    }
    text.replace(site.path("").to_str().unwrap(), "/site/")
}

fn assert_same(name: &str, recorded: &str, actual: &str) {
    let pairs = recorded.lines().zip(actual.lines());
    let same_lines = pairs.take_while(|(old, new)| old == new).count();
    assert!(
        recorded == actual,
        "{name}.txt differs at line {}. If that is meant, run with REPSH_UPDATE=1. Now:\n{actual}",
        same_lines + 1
    );
}
