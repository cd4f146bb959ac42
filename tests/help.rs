//! `help` on the real program, and its examples for the shell's own words.

use std::fs;
use std::process::{Command, Output};

/// Runs a script in a directory and home of its own.
fn run(script: &str) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("script.rcl"), script).unwrap();
    Command::new(env!("CARGO_BIN_EXE_repsh"))
        .args(["-n", "-i", "script.rcl"])
        .current_dir(directory.path())
        .env("REPSH_HOME", directory.path().join("home"))
        .env("HOME", directory.path())
        .env("XDG_CONFIG_HOME", directory.path())
        // An editor that changes the batch without asking anything.
        .env("VISUAL", r#"sh -c 'echo admin pid > "$0"'"#)
        .output()
        .unwrap()
}

/// All that a script prints, which must succeed.
fn printed(script: &str) -> String {
    let output = run(script);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{script}\n{text}");
    text
}

fn example(word: &str) -> String {
    let page = String::from_utf8(run(&format!("help {word}\n")).stdout).unwrap();
    let (_, example) = page.split_once("Example:\n").expect(&page);
    let lines = example.lines().filter_map(|line| line.strip_prefix("    "));
    lines.map(|line| format!("{line}\n")).collect()
}

#[test]
fn the_example_of_each_shell_word_does_what_it_shows() {
    // A word, a line to run after its example, and a text with how often it is printed.
    let cases = [
        ("go", "", "dsi_max_xacts_in_group", 1),
        ("reset", "admin version", "Replication Server/", 1),
        (":r", "", "Replication Server/", 1),
        ("vi", "", "pid", 1),
        ("!!", "", "Hello", 1),
        ("exit", "admin version", "Replication Server/", 0),
        ("help", "", "suspend connection to SECOND_DS.pubs2", 1),
        ("\\format", "", "{\"Version\":", 1),
        ("\\timing", "", "Time:", 1),
        ("\\pager", "admin version", "Replication Server/", 1),
        ("\\watch", "", " Time ", 2),
    ];
    let listing = printed("help shell\n");
    let words = listing.lines().filter_map(|line| line.split(' ').next());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    assert_eq!(words, cases.map(|(word, ..)| word));

    for (word, afterwards, expected, times) in cases {
        let text = printed(&format!("{}{afterwards}\n", example(word)));
        assert_eq!(text.matches(expected).count(), times, "{word}:\n{text}");
    }
}

#[test]
fn an_unknown_topic_fails_with_a_guess() {
    let output = run("help admin helth\n");
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains("Did you mean 'help admin health'?"), "{text}");
    assert_eq!(output.status.code(), Some(1));
}
