//! Sending, cancelling and leaving.

use crate::console::{ALT_ENTER, CTRL_C, CTRL_D, Console, repsh};
use crate::support::Site;

const REMINDER: &str = "Nothing is sent yet.";

#[test]
fn ctrl_c_clears_the_batch() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("admin echo, dropped");
    console.enter("admin echo, 'still open");

    console.press_for_prompt(&format!("half a line{CTRL_C}"));
    assert_eq!(console.line(), "1>");
    console.enter("admin echo, kept;");
    console.assert_shows("│ kept │");
    console.assert_hides("│ dropped");
}

#[test]
fn ctrl_c_cancels_a_command_and_the_rest_of_a_paste() {
    for site in [Site::new(), Site::serving()] {
        let console = Console::open(&site);
        let pasted = "admin echo, started\nwait for delay '01:00:00';\nadmin echo, later;";
        console.press(&format!("\x1b[200~{pasted}\x1b[201~\r"));
        console.await_text("│ started │");

        console.press_for_prompt(CTRL_C);
        console.assert_shows("cancelled");
        console.enter("admin echo, usable;");
        console.assert_shows("│ usable │");
        console.assert_hides("│ later");
    }
}

#[test]
fn ctrl_d_and_exit_discard_unsent_text() {
    let site = Site::serving();
    for keys in [CTRL_D, "exit\r"] {
        let mut console = Console::open(&site);
        console.enter("create connection to RDS.shop set url to 'sqlite:copy.db'");
        console.press(keys);

        assert_eq!(console.finish(), Some(0));
        assert!(!site.run("admin who").contains("RDS.shop"));
    }
}

#[test]
fn alt_enter_adds_a_line_and_sends_nothing() {
    let site = Site::new();
    let console = Console::open(&site);

    console.enter(&format!("admin echo,{ALT_ENTER}joined"));
    assert_eq!(console.line(), "3>");
    console.enter("go");
    console.assert_shows("│ joined │");
}

#[test]
fn an_empty_line_after_a_whole_command_brings_one_reminder() {
    let site = Site::new();
    let console = Console::open(&site);
    for line in ["", "admin", ""] {
        console.enter(line);
    }
    console.assert_hides(REMINDER);

    for line in ["who", "", ""] {
        console.enter(line);
    }
    console.assert_shows("Type 'go' on a line of its own, or ';', to send the batch.");
    assert_eq!(console.screen().matches(REMINDER).count(), 1);
}

#[test]
fn someone_who_has_sent_a_batch_is_not_reminded() {
    let site = Site::serving();
    for ending in ["go", ";"] {
        let console = Console::open(&site);
        for line in ["admin time", ending, "admin time", ""] {
            console.enter(line);
        }
        console.assert_hides(REMINDER);
    }
}

#[test]
fn a_semicolon_in_sql_brings_a_reminder_since_it_sends_nothing() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("connect to rssd;");
    console.assert_hides(REMINDER);

    console.enter("select 1;");
    console.assert_shows("Type 'go' on a line of its own to send the batch.");
}

#[test]
fn vi_edits_the_batch() {
    let site = Site::new();
    let console = Console::start(repsh(&site).env("EDITOR", "sed -i s/before/after/"));
    for line in ["admin echo, before", "vi", "go"] {
        console.enter(line);
    }
    console.assert_shows("│ after │");
}
