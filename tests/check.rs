//! `repsh check`, and the parts of the command line that need no engine, on the real program.

use std::fs;
use std::process::{Command, Output};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");

fn repsh(arguments: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    Command::new(env!("CARGO_BIN_EXE_repsh"))
        .args(arguments)
        .env("REPSH_HOME", home.path())
        .env("XDG_CONFIG_HOME", home.path())
        .current_dir(SCRIPTS)
        .output()
        .unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn valid_scripts_pass_in_silence() {
    let names: Vec<String> = fs::read_dir(SCRIPTS)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| name.ends_with(".rcl"))
        .collect();
    assert!(names.len() > 10);

    for name in names {
        let output = repsh(&["check", &name]);
        assert_eq!(text(&output.stdout), "");
        assert!(output.status.success(), "{name}");
    }
}

#[test]
fn errors_name_their_place_in_the_file() {
    let output = repsh(&[
        "check",
        "invalid/borrowed_clauses.rcl",
        "invalid/sql_that_writes_rcl.rcl",
        "invalid/wrapped_keyword.rcl",
    ]);
    let expected = [
        "invalid/borrowed_clauses.rcl:2:43: Incorrect syntax with 'primary'.",
        "invalid/borrowed_clauses.rcl:4:87: Incorrect syntax with 'identity'.",
        "invalid/sql_that_writes_rcl.rcl:2:54: Incorrect syntax with 'rs_objects'.",
        "invalid/wrapped_keyword.rcl:3:68: Incorrect syntax with 'witho'.",
    ];
    let lines: Vec<&str> = text(&output.stdout).lines().collect();
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, start) in lines.iter().zip(expected) {
        assert!(line.starts_with(start), "{line}");
    }
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_missing_file_is_named_and_fails() {
    for arguments in [["check", "absent.rcl"], ["-i", "absent.rcl"]] {
        let output = repsh(&arguments);
        assert!(text(&output.stderr).contains("absent.rcl"));
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn the_output_never_overwrites_the_script() {
    let script = tempfile::NamedTempFile::new().unwrap();
    fs::write(&script, "admin who\n").unwrap();
    let path = script.path().to_str().unwrap();

    assert_eq!(repsh(&["-i", path, "-o", path]).status.code(), Some(1));
    assert_eq!(fs::read_to_string(path).unwrap(), "admin who\n");
}

#[test]
fn home_goes_on_either_side_of_a_subcommand() {
    for arguments in [
        ["--home", "unused", "check", "night_shift.rcl"],
        ["check", "night_shift.rcl", "--home", "unused"],
    ] {
        assert!(repsh(&arguments).status.success(), "{arguments:?}");
    }
}

#[test]
fn help_is_spelled_out_and_bad_usage_exits_1() {
    let help = repsh(&["-h5", "-w", "200", "-s|", "-b", "--help"]);
    assert!(text(&help.stdout).contains("--retserverror"));
    assert!(help.status.success());
    assert_eq!(repsh(&["-wide"]).status.code(), Some(1));
}
