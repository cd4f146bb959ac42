//! Rescuing rows from a delayed replicate.

use super::ITEMS;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{Table, assert_mentions, code};

const EXAMPLE_TIME: &str = "2026-03-02 09:15:07.250000";

on_each_kind!(across: the_replicate_stops_just_before_the_mistake);
on_each_kind!(
    other_trouble_on_the_way_does_not_cancel_the_stop,
    neither_a_copy_nor_a_repair_gets_past_the_stop
);

/// Returns the command that applies all before the delete.
fn delayed_with_a_mistake(stage: &Stage) -> String {
    let (site, primary, replicate) = stage.parts();
    let [find, resume] = recipe("delay.md", "Rescue after a mistake");
    site.tune(replicate, &[("dsi_timer", "02:00")]);
    for change in [
        "insert into items values (4, 'rivet', 40)",
        "delete from items",
        "insert into items values (5, 'later', 50)",
    ] {
        site.as_backlog(&[], 1, || primary.execute(change));
    }

    let (hold, dump) = find.split_once('\n').unwrap();
    site.run(hold);
    let dump: Table = site.table(dump);
    let mistake = dump
        .column("Command")
        .iter()
        .position(|it| it.starts_with("delete"))
        .unwrap();
    assert!(resume.contains(EXAMPLE_TIME));
    resume.replace(EXAMPLE_TIME, dump.column("Orgn Time")[mistake])
}

fn the_replicate_stops_just_before_the_mistake(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, ITEMS);
    let until = delayed_with_a_mistake(&stage);

    assert_mentions(
        &stage.site.run(&until),
        &["has applied all that was committed before"],
    );
    assert_eq!(stage.ids(), "1 2 3 4");

    stage.crash();
    let (site, _, replicate) = stage.parts();
    site.tune(replicate, &[("dsi_timer", "00:00")]);
    site.await_halt(code::REACHED);
    assert_eq!(stage.ids(), "1 2 3 4");
    let too_late = site.run_failing(
        "resume connection to RDS.shop until '2020-01-01 00:00'",
        code::BAD_VALUE,
    );
    assert_mentions(&too_late, &["already past"]);
    site.run_failing(
        "resume connection to RDS.shop until 'teatime'",
        code::BAD_VALUE,
    );

    if kinds.0 == Kind::Postgres {
        site.run("resume connection to RDS.shop skip transaction");
        site.catch_up();
        assert_eq!(stage.ids(), "1 2 3 4 5");
    } else {
        site.resume(replicate);
        stage.assert_caught_up();
    }
}

fn other_trouble_on_the_way_does_not_cancel_the_stop(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, _, replicate) = stage.parts();
    let until = delayed_with_a_mistake(&stage);
    replicate.execute("insert into items values (4, 'stale', 0)");
    site.run_failing(&until, code::APPLY_FAILED);

    replicate.execute("delete from items where id = 4");
    site.tune(replicate, &[("dsi_timer", "00:00")]);
    assert_mentions(
        &site.run("resume connection to RDS.shop"),
        &["will still stop"],
    );

    site.await_halt(code::REACHED);
    assert_eq!(stage.ids(), "1 2 3 4");
}

#[test]
fn a_time_within_a_cut_stops_before_all_of_it_and_says_so() {
    let stage = Stage::replicating((Kind::Sqlite, Kind::Sqlite), ITEMS);
    let (site, primary, _) = stage.parts();
    let now = || primary.value("select strftime('%Y-%m-%dT%H:%M:%fZ')");
    site.run("suspend connection to RDS.shop\nsuspend log transfer from PDS.shop");
    primary.execute("insert into items values (4, 'rivet', 40)");
    let inserted_by = now();
    crate::support::wait_until("the clock moves", || now() > inserted_by);
    let time = now();
    primary.execute("delete from items");
    site.run("resume log transfer from PDS.shop");

    let said = site.run(&format!("resume connection to RDS.shop until '{time}'"));

    assert_mentions(&said, &["held back whole", "cut"]);
    assert_eq!(stage.ids(), "1 2 3");
}

fn neither_a_copy_nor_a_repair_gets_past_the_stop(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    let until = delayed_with_a_mistake(&stage);
    site.tune(replicate, &[("dsi_timer", "00:00")]);
    site.as_backlog(&[], 1, || {
        primary
            .execute("create table later (id integer primary key); insert into later values (1)");
        primary.execute("insert into items values (6, 'last', 0)");
    });
    crate::support::wait_until("the new table is found", || site.log().contains("is new"));

    assert_mentions(&site.run(&until), &["wait for a fresh copy", "later"]);
    assert_eq!(stage.ids(), "1 2 3 4");

    replicate.execute("delete from items where id = 2");
    site.run_failing("admin compare, RDS, shop, 'items', repair", code::DIFFERS);
    assert_eq!(stage.ids(), "1 3 4");
}
