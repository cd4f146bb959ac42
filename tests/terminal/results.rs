//! How results, errors and progress look on a screen.

use crate::console::{CTRL_C, Console, repsh};
use crate::support::{ITEMS, Site, connected, replicating, subscription, wait_until};

const HUNDRED_ROWS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n limit 100) \
                            select 'row ' || i as label from n";

#[test]
fn a_table_is_fitted_to_the_window_as_it_is_now() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("connect to rssd;");
    console.resize(60, 50);

    console.enter(&format!("select 7 as id, '{}' as text", "word ".repeat(14)));
    console.enter("go");
    let screen = console.screen();
    let rows: Vec<&str> = screen.lines().filter(|row| row.starts_with('│')).collect();
    assert!(rows.len() > 2);
    assert!(rows.iter().all(|row| row.ends_with('│')));
    assert_eq!(rows.concat().matches("word").count(), 14);
}

#[test]
fn a_row_that_is_too_wide_turns_vertical() {
    let (site, _, _) = replicating(ITEMS);
    let console = Console::open(&site);

    console.enter("admin who, dsi, RDS, shop;");
    console.assert_shows("-[ row 1 ]");
    let screen = console.screen();
    let info = screen.lines().find(|row| row.starts_with("Info "));
    assert!(info.is_some_and(|row| row.ends_with("| 102 RDS.shop")));
}

#[test]
fn only_a_result_taller_than_the_window_goes_to_the_pager() {
    let site = Site::new();
    // Like a real pager, it shows a little and then waits for a key.
    let pager = "sed -n '/row 2 /s/^/paged /p'; read key < /dev/tty";
    let console = Console::start(repsh(&site).env("PAGER", pager));
    for line in ["admin echo, short;", "connect to rssd;", HUNDRED_ROWS] {
        console.enter(line);
    }
    console.assert_shows("\n│ short │");

    console.press("go\r");
    console.await_text("paged │ row 2 ");
    console.enter("");
    console.assert_hides("row 100");

    for line in ["\\pager off", HUNDRED_ROWS, "go"] {
        console.enter(line);
    }
    console.assert_shows("│ row 100 │");
}

#[test]
fn watch_repeats_until_ctrl_c() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("admin echo, again");

    console.press("\\watch 0.05\r");
    wait_until("the batch has run three times", || {
        console.raw_output().matches("│ again │").count() >= 3
    });
    console.press_for_prompt(CTRL_C);
    console.enter("admin echo, usable;");
    console.assert_shows("│ usable │");
}

#[test]
fn a_caret_points_at_a_syntax_error() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("suspend");
    console.enter("connection too RDS.shop;");

    console.assert_shows("Msg 2056");
    console.assert_shows("    connection too RDS.shop;\n               ^");
}

#[test]
fn control_characters_in_data_are_spelled_out() {
    let site = Site::new();
    let console = Console::open(&site);
    console.enter("connect to rssd;");
    console.enter("select char(27) || ']0;title' || char(7) as v");
    console.enter("go");

    console.assert_shows(r"\x1b]0;title\x07");
    assert!(!console.raw_output().contains("\x1b]"));
}

#[test]
fn waiting_for_a_copy_shows_a_bar_and_then_clears_it() {
    let (site, primary, replicate) = connected(
        "create table events (id integer primary key, what text);
         with recursive n(i) as (select 1 union all select i + 1 from n limit 1000000)
         insert into events select i, 'event' from n;",
    );
    site.define_database(&primary, "");
    let console = Console::open(&site);

    console.enter(&format!("create {}", subscription(&primary, &replicate)));
    console.enter("wait for replication;");
    assert!(console.raw_output().contains("/1,000,000"));
    console.assert_hides("/1,000,000");
    assert_eq!(replicate.count("events"), 1_000_000);
}
