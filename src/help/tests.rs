//! What each kind of topic answers. The demo's tests run the examples.

use super::layout::LINE_WIDTH_MAX;
use super::{answer, table, topics};
use crate::error::Code;

const SCREEN_LINES: usize = 24;

fn text(topic: &str) -> String {
    answer(topic).unwrap()
}

#[test]
fn the_overview_fits_a_screen_and_leads_to_all_that_is_carried_out() {
    let overview = text("");
    assert!(overview.lines().count() < SCREEN_LINES, "{overview}");
    for group in table::groups() {
        for entry in group.entries.iter().filter(|entry| entry.is_carried_out) {
            assert!(overview.contains(group.title), "{}", group.title);
            assert!(text(group.title).contains(entry.name), "{}", entry.name);
        }
    }
    assert!(overview.contains("create subscription"));
    assert!(!overview.contains("create auto partition path"));
}

#[test]
fn every_topic_has_an_answer_that_fits_the_width() {
    for (topic, meaning) in topics().into_iter().chain([("", "The overview.")]) {
        assert!(meaning.ends_with('.'), "{topic}");
        for line in text(topic).lines() {
            let fits = line.is_ascii() && line.len() <= LINE_WIDTH_MAX;
            assert!(fits, "help {topic}: {line}");
        }
    }
}

#[test]
fn every_name_leads_to_its_own_entry() {
    for entry in table::entries() {
        for name in entry.names() {
            let page = text(name).replace('\n', " ");
            let opening = format!("{}: {}", entry.name, entry.meaning);
            assert!(page.starts_with(&opening), "{name}");
        }
    }
}

#[test]
fn a_command_has_its_meaning_syntax_limits_and_example() {
    let expected = "\
resume distributor: Passes a primary's changes on again.

Syntax:
    resume distributor DS.db [skip transaction]

Not supported: skip transaction

Example:
    resume distributor pds01.tpcc
    go";
    assert_eq!(text("resume distributor"), expected);
    assert!(text("create auto partition path").contains("fails with Msg 15001"));
}

#[test]
fn a_command_is_found_however_it_is_typed() {
    for (typed, name) in [
        ("  ADMIN \t Who; ", "admin who"),
        ("admin who, sqm", "admin who"),
        ("suspend connection to a.b", "suspend connection"),
        ("health", "admin health"),
        ("resync", "resync subscription"),
        ("watch", "\\watch"),
        ("quit", "exit"),
        ("pollSleepTimer", "poll_sleep_timer"),
    ] {
        assert_eq!(text(typed), text(name), "{typed}");
    }
}

#[test]
fn a_word_lists_the_commands_that_have_it() {
    let create = text("create");
    let (carried_out, only_parsed) = create.split_once("Not supported:").unwrap();
    assert!(carried_out.contains("create subscription"));
    assert!(only_parsed.contains("create auto partition path"));
    assert!(!create.contains("drop"));

    assert!(text("connection").contains("suspend connection"));
    assert!(!text("admin").contains("sysadmin"));
}

#[test]
fn parameters_and_counters_come_from_their_tables() {
    assert!(text("LOG_MAX_SIZE").contains("Default: 10485760"));
    assert!(!text("log_max_size").contains("alter connection"));
    assert!(text("sqm").contains("SegsActive"));

    let namesakes = text("cmdstotal");
    assert!(namesakes.contains("admin statistics, REPAGENT, CmdsTotal"));
    assert!(namesakes.matches("To see it:").count() > 1);
    assert!(text("num_mutexes").contains("No effect here"));
}

#[test]
fn a_near_miss_suggests_a_topic_that_exists() {
    for (typed, meant) in [
        ("admin helth", "admin health"),
        ("craete", "create"),
        ("creat subscripton", "create subscription"),
        ("SegsActiv", "SegsActive"),
        ("poll_sleep_timr", "poll_sleep_timer"),
    ] {
        let hint = answer(typed).unwrap_err().hint.clone();
        assert_eq!(hint, Some(format!("Did you mean 'help {meant}'?")));
        assert!(answer(meant).is_ok());
    }
    for nonsense in ["zzzzzz", "é 💥 \0", &"x ".repeat(10_000)] {
        assert!(answer(nonsense).unwrap_err().is(Code::UnknownObject));
    }
}
