//! What the shell remembers, and what it must not.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::console::{CTRL_C, CTRL_D, CTRL_R, Console, RIGHT, UP, repsh};
use crate::support::Site;

#[track_caller]
fn open(site: &Site) -> Console {
    Console::start(repsh(site).args(["--history_file", "history"]))
}

fn entries(site: &Site) -> Vec<String> {
    let text = fs::read_to_string(site.path("history")).unwrap();
    let entries = text.lines().map(|line| serde_json::from_str(line).unwrap());
    entries.collect()
}

#[test]
fn a_later_run_recalls_a_whole_batch_to_be_edited() {
    let site = Site::new();
    let mut first = Console::open(&site);
    for line in ["admin echo,", "  first", "go"] {
        first.enter(line);
    }
    first.press(CTRL_D);
    first.finish();

    let second = Console::open(&site);
    second.press(UP);
    second.await_text("1> admin echo,\n  first");
    second.enter("_again");
    second.await_line("3>");
    second.enter("go");
    second.assert_shows("│ first_again │");

    let file = site.path("user/.local/state/repsh/history");
    let mode = fs::metadata(file).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn ctrl_r_finds_an_earlier_batch() {
    let site = Site::new();
    let console = open(&site);
    console.enter("admin echo, needle;");
    console.enter("admin echo, haystack;");

    console.enter(&format!("{CTRL_R}eedl"));
    assert_eq!(console.screen().matches("│ needle │").count(), 2);
}

#[test]
fn a_hint_from_the_history_is_faint_until_it_is_taken() {
    let site = Site::new();
    let console = open(&site);
    console.enter("admin echo, remembered;");

    console.press("admin e");
    console.await_line("1> admin echo, remembered;");
    assert!(console.cell_of("remembered").dim());
    console.enter(RIGHT);
    assert_eq!(console.screen().matches("│ remembered │").count(), 2);
}

#[test]
fn a_batch_that_ctrl_c_cleared_can_be_recalled() {
    let site = Site::new();
    let console = open(&site);
    console.enter("admin echo, rescued");
    console.press_for_prompt(CTRL_C);

    console.enter(&format!("{UP};"));
    console.assert_shows("│ rescued │");
}

#[test]
fn shells_that_run_at_once_all_keep_their_batches() {
    let site = Site::serving();
    let (first, second) = (open(&site), open(&site));
    first.enter("admin echo, a;");
    second.enter("admin echo, b;");
    first.enter("\\timing");
    drop((first, second));

    assert_eq!(
        entries(&site),
        ["admin echo, a;", "admin echo, b;", "\\timing"]
    );
}

#[test]
fn no_password_is_stored() {
    let site = Site::new();
    let console = open(&site);
    for line in [
        "create user a set password hunter2;",
        "create user b set pasword to 'hunter2';",
        "create connection to A.b set url to 'postgres//u:hunter2@';",
        "alter user c set password",
        "hunter2",
        "go",
        "hunter2",
        "go",
        "alter user d set password;",
        "my hunter2;",
        "!! true -Phunter2",
        "alter user e set password hunter2",
    ] {
        console.enter(line);
    }
    console.press_for_prompt(CTRL_C);

    assert_eq!(
        entries(&site),
        [
            "create user a set password ******",
            "create user b set ******",
            "create connection to A.b set url to ******",
            "alter user c set password ******",
            "alter user d set password ******",
            "!! true ******",
            "alter user e set password ******",
        ]
    );
    console.press(&format!("{CTRL_R}hunter"));
    console.await_text("(failed reverse-i-search)`hunter'");
}

#[test]
fn a_concealed_value_is_neither_shown_nor_stored() {
    let site = Site::new();
    let console = Console::start(repsh(&site).args(["--history_file", "history", "--conceal"]));
    for ending in ["go\r", CTRL_C] {
        console.enter("admin config,");
        console.press(":? Name\r");
        console.await_line("Name");
        console.await_hidden_input();
        console.enter("log_max");
        console.assert_shows("Name\n3>");
        console.press_for_prompt(ending);
    }
    console.enter("admin time;");

    assert_eq!(entries(&site), ["admin time;"]);
}

#[test]
fn a_damaged_or_doctored_file_does_no_harm() {
    let site = Site::new();
    let text = "\"admin time\"\n\"admin \\u001b]0;owned\\u0007\"\n\x1b]0;owned\x07\n\"cut sho";
    fs::write(site.path("history"), text).unwrap();
    let console = open(&site);

    console.press(UP);
    console.await_line("1> admin time");
    assert!(!console.raw_output().contains("owned"));
}

#[test]
fn a_file_that_cannot_be_written_is_reported_once() {
    let site = Site::new();
    fs::create_dir(site.path("history")).unwrap();
    let console = open(&site);
    console.enter("admin echo, one;");

    console.enter(UP);
    let screen = console.screen();
    assert_eq!(screen.matches("│ one").count(), 2);
    assert_eq!(screen.matches("history will not be kept").count(), 1);
}

#[test]
fn a_password_typed_out_of_habit_is_neither_shown_nor_stored() {
    let site = Site::new();
    let console = Console::start_until(
        repsh(&site).args(["--history_file", "history", "-Usa"]),
        "Password:",
    );
    console.await_hidden_input();
    console.press("hunter2\r");
    console.await_line("1>");
    console.enter("admin time;");

    console.assert_hides("hunter2");
    assert_eq!(entries(&site), ["admin time;"]);
}
