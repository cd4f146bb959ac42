//! Highlighting, and the terminals and users that want none.

use rustix::process::Signal;
use vt100::Color;

use crate::console::{CTRL_C, Console, repsh};
use crate::support::Site;

const CYAN: Color = Color::Idx(6);
const GREEN: Color = Color::Idx(2);

#[test]
fn a_word_is_coloured_by_its_place_in_the_command() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("create connection");

    console.press("to admin.db set url 'x' -- why");
    console.await_text("-- why");
    assert_eq!(console.cell_of("to").fgcolor(), CYAN);
    assert_eq!(console.cell_of("admin").fgcolor(), Color::Default);
    assert_eq!(console.cell_of("'x'").fgcolor(), GREEN);
    assert!(console.cell_of("why").dim());
}

#[test]
fn no_color_leaves_out_colour_and_hints_but_not_completion() {
    let site = Site::new();
    let console = Console::start(repsh(&site).env("NO_COLOR", "1"));
    console.enter("admin echo, 'plain';");

    console.press("admin ec");
    console.await_line("1> admin ec");
    console.press_for_prompt(CTRL_C);
    console.press("admin statistics, sqm, b\t");
    console.await_text("Blocks written to the queue.");

    let output = console.raw_output();
    for sequence in output.split("\x1b[").skip(1) {
        let action = sequence.chars().find(char::is_ascii_alphabetic);
        assert_ne!(action, Some('m'), "{output:?}");
    }
}

#[test]
fn a_dumb_terminal_gets_no_escapes_and_still_heeds_signals() {
    let site = Site::new();
    let mut console = Console::start(repsh(&site).env("TERM", "dumb"));

    console.press("admin echo, dropped\r");
    console.await_line("2>");
    console.press(CTRL_C);
    console.await_line("1>");
    console.press("admin echo, kept;\r");
    console.await_text("│ kept │");
    console.assert_hides("│ dropped");
    assert!(!console.raw_output().contains('\x1b'));

    console.await_line("1>");
    console.signal(Signal::TERM);
    assert_eq!(console.finish(), Some(143));
}
