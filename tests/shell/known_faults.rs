//! Ways in which shells of this kind have let their users down.

use crate::support::{ITEMS, Outcome, Site, assert_mentions, code, replicating};

fn piped(site: &Site, flags: &[&str], script: &str) -> Outcome {
    let mut shell = site.spawn(flags);
    shell.send(script);
    shell.finish()
}

#[test]
fn a_last_batch_with_no_go_is_run() {
    let outcome = piped(&Site::serving(), &[], "admin health\n");
    outcome.assert_success();
    assert_mentions(&outcome.stdout, &["HEALTHY"]);
}

#[test]
fn go_ends_the_batch_whatever_its_blanks_and_case() {
    let site = Site::serving();
    for go in ["   go", "\tGO\t", "Go  "] {
        // The reset would discard a batch that had not been sent.
        let outcome = piped(&site, &[], &format!("admin health\n{go}\nreset\n"));
        outcome.assert_success();
        assert_mentions(&outcome.stdout, &["HEALTHY"]);
    }
}

#[test]
fn a_healthy_server_has_nothing_to_say_about_what_is_down() {
    let (site, _primary, _replicate) = replicating(ITEMS);
    let outcome = piped(&site, &["-b"], "admin who_is_down\ngo\n");
    outcome.assert_success();
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("", ""));
}

#[test]
fn a_missing_input_file_is_named_and_fails() {
    let site = Site::new();
    let outcome = site.spawn(&["-i", "absent.rcl"]).finish();
    assert_mentions(&outcome.stderr, &["absent.rcl"]);
    assert_eq!(outcome.exit_code, Some(1));
    assert!(!site.home().exists());
}

#[test]
fn stopping_at_errors_fails_only_a_wrong_script() {
    let site = Site::serving();
    piped(&site, &["--retserverror"], "admin health\ngo\n").assert_success();

    let wrong = "resume connection to NO.such\ngo\nadmin health\ngo\n";
    let outcome = piped(&site, &["--retserverror"], wrong);
    assert_eq!(outcome.exit_code, Some(2));
    assert_mentions(&outcome.stdout, &["NO.such"]);
    assert!(!outcome.stdout.contains("HEALTHY"), "{outcome}");
}

#[test]
fn a_server_error_shows_in_the_exit_status() {
    let script = "resume connection to NO.such\ngo\nadmin health\ngo\n";
    let outcome = piped(&Site::serving(), &[], script);
    assert_eq!(outcome.error_numbers(), [code::UNKNOWN_OBJECT]);
    assert_eq!(outcome.exit_code, Some(1));
}

#[test]
fn dollars_and_backticks_pass_through_untouched() {
    let text = "$REPSH_HOME ${1} $(date) `date` \\$";
    let outcome = piped(&Site::new(), &[], &format!("admin echo, '{text}'\ngo\n"));
    outcome.assert_success();
    assert_mentions(&outcome.stdout, &[text]);
}

#[test]
fn go_in_a_comment_or_string_splits_nothing() {
    let site = Site::serving();
    let commented = piped(&site, &[], "/*\nadmin who\ngo\n*/\nadmin health\ngo\n");
    commented.assert_success();
    assert_eq!(commented.stdout, site.run("admin health"));

    let quoted = piped(&site, &[], "admin echo, 'a\ngo\nb'\ngo\n");
    quoted.assert_success();
    assert_mentions(&quoted.stdout, &["a\ngo\nb"]);
}
