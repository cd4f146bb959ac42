//! The lines that speak to the shell.

use std::fs;
use std::time::Duration;

use super::*;

/// Runs `script` with `DIR` standing for a directory that holds `files`.
fn run_in(files: &[(&str, &str)], script: &str) -> (Run, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let placed = |text: &str| text.replace("DIR", directory.path().to_str().unwrap());
    for (name, text) in files {
        fs::write(directory.path().join(name), placed(text)).unwrap();
    }
    (run(placed(script)), directory)
}

fn read(directory: &tempfile::TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn go_with_a_count_runs_each_time_and_shows_the_last_results_and_every_error() {
    let result = run("rows\ngo 3");
    assert_eq!(result.batches, ["rows"; 3]);
    assert_eq!(result.output, run("rows").output + "3 xacts:\n");

    assert_eq!(run("fail\ngo 2").output.matches("Msg").count(), 2);
    assert_eq!(
        run_with("fail\ngo 5", |options| options.stop_at_error = true).batches,
        ["fail"]
    );
}

#[test]
fn a_wrong_go_runs_nothing_and_ends_its_batch() {
    for line in [
        "go 0",
        "go 99999999999999999999",
        "go 2 times",
        "go 2> errors",
        "go -m vert",
        "go &",
        "go >",
        "go |",
        "go > /no/such/place",
    ] {
        let result = run(format!("a\n{line}\nb"));
        assert_eq!(result.batches, ["b"], "{line}");
        assert_eq!(result.outcome, Outcome::Failure, "{line}");
        assert!(result.output.contains("The batch was not run."), "{line}");
    }
}

#[test]
fn results_can_go_to_a_file_while_errors_stay_in_sight() {
    let (result, directory) = run_in(
        &[("out", "old")],
        "rows\ngo > DIR/out -- anew\nrows\ngo >> 'DIR/out'\nfail\ngo >> DIR/out",
    );
    assert_eq!(read(&directory, "out"), run("rows").output.repeat(2));
    assert_eq!(result.output, run("fail").output);
}

#[test]
fn results_can_go_through_a_command_that_may_stop_reading() {
    let (result, directory) = run_in(&[], "rows\ngo | grep north > DIR/out\nrows\ngo | false\nb");
    assert_eq!(read(&directory, "out"), "         101 north  \n");
    assert_eq!(result.batches, ["rows", "rows", "b"]);
    assert_eq!(result.outcome, Outcome::Success);

    assert_eq!(
        run("rows\ngo | no-such-program 2>/dev/null").outcome,
        Outcome::Failure
    );
}

#[test]
fn a_file_is_read_as_if_it_were_typed() {
    let files = [("outer", "b\r\n:r DIR/inner\r\nd"), ("inner", "c\ngo\n")];
    let (result, _directory) = run_in(&files, "a\n:r DIR/outer\ne");
    assert_eq!(result.batches, ["a\nb\nc", "d\ne"]);
    assert_eq!(result.output, "");

    assert_eq!(run_in(&files, ":R DIR/inner").0.output, "1> c\n2> go\n");
}

#[test]
fn a_file_that_is_missing_or_reads_itself_is_an_error() {
    assert_eq!(run_in(&[], ":r DIR/absent").0.outcome, Outcome::Failure);
    let (result, _directory) = run_in(&[("self", ":r DIR/self\n:r DIR/self")], ":r DIR/self");
    assert_eq!(result.output.matches("nest more than").count(), 1);
}

#[test]
fn the_editor_gets_the_batch_or_else_the_last_one() {
    let result = run_with("a\nvi\ngo\nvi\ngo", |options| {
        options.editor = Some("sed -i s/a/ab/".to_owned())
    });
    assert_eq!(result.batches, ["ab", "abb"]);

    let failed = run_with("a\nvi\ngo", |options| {
        options.editor = Some("false".to_owned())
    });
    assert_eq!(failed.batches, ["a"]);
    assert_eq!(failed.outcome, Outcome::Failure);
}

#[test]
fn a_system_command_runs_at_once_and_leaves_the_batch_open() {
    let (result, directory) = run_in(&[], "a\n!! echo ran > DIR/out\nb");
    assert_eq!(read(&directory, "out"), "ran\n");
    assert_eq!(result.batches, ["a\nb"]);
}

#[test]
fn nothing_speaks_to_the_shell_from_inside_a_string_or_comment() {
    let text = "a '\n!! exit 127\n:r absent\n\\format json\nvi\n' /*\n!! exit 127\n*/";
    let result = run(text);
    assert_eq!(result.batches, [text]);
    assert_eq!(result.outcome, Outcome::Success);
}

#[test]
fn help_inside_a_batch_is_a_name() {
    assert_eq!(run("a (\nhelp text)").batches, ["a (\nhelp text)"]);
}

#[test]
fn another_word_can_end_the_batch() {
    let result = run_with("a\ngo\n/\nb\n/ 2", |options| {
        options.terminator = Some("/".to_owned())
    });
    assert_eq!(result.batches, ["a\ngo", "b", "b"]);
}

#[test]
fn watch_repeats_the_batch_or_the_last_one_until_it_fails() {
    assert_eq!(run("a\n\\watch 0 3\n\\watch 0.001 2").batches, ["a"; 5]);
    assert_eq!(run("fail\n\\watch 0").batches, ["fail"]);
    assert_eq!(run("\\watch 1").outcome, Outcome::Failure);
    for line in [
        "\\watch soon",
        "\\watch -1",
        "\\watch 1e99",
        "\\watch 1 0",
        "\\watch 1 2 3",
    ] {
        assert!(
            run(line).output.contains("Write: \\watch SECONDS [COUNT]"),
            "{line}"
        );
    }
}

#[test]
fn format_and_timing_can_be_switched_between_batches() {
    assert_eq!(
        run("\\format JSON;\nrows").output,
        "{\"Id\":101,\"Name\":\"north\"}\n{\"Id\":null,\"Name\":null}\n"
    );
    assert_eq!(
        run("\\timing\na\ngo\n\\timing off\nb")
            .output
            .matches("Time: ")
            .count(),
        1
    );
    assert!(
        run("\\formt csv")
            .output
            .contains("Did you mean '\\format'?")
    );
}

#[test]
fn a_batch_that_outlasts_its_timeout_is_cancelled_and_the_next_runs() {
    let result = run_with("slow\ngo\nb", |options| {
        options.batch_timeout = Some(Duration::from_millis(200))
    });
    assert_eq!(result.batches, ["slow", "b"]);
    assert!(result.output.contains("Msg 15010"), "{}", result.output);
}

#[test]
fn an_error_level_shortens_or_hides_errors_but_not_the_failure() {
    let at_level = |level| run_with("fail", |options| options.error_level = Some(level));
    assert_eq!(at_level(12).output, "Msg 15004, Level 12, State 0\n");
    assert_eq!(at_level(13).output, "");
    assert_eq!(at_level(13).outcome, Outcome::Failure);
}

#[test]
fn a_string_loses_its_prompts_only_in_a_pasted_batch() {
    assert_eq!(run("1> a 'x\n2> y'").batches, ["a 'x\ny'"]);
    assert_eq!(run("a 'x\n2> y'").batches, ["a 'x\n2> y'"]);
}

#[test]
fn a_comparison_at_the_start_of_a_line_of_sql_is_no_prompt() {
    let typed = "connect to a.b select 1 where\n5> qty";
    assert_eq!(run(typed).batches, [typed]);
    assert_eq!(
        run("1> connect to a.b\n2> select 1\n3> go").batches,
        ["connect to a.b\nselect 1"]
    );
}

#[test]
fn a_quote_that_swallows_the_rest_of_the_script_is_an_error_under_isqls_rules_too() {
    let result = run_with("a 'b\ngo\nc\ngo", |options| {
        (options.rules, options.stop_at_error) = (Rules::Isql, true)
    });
    assert!(result.batches.is_empty());
    assert_eq!(result.outcome, Outcome::StoppedAtError);
}
