//! A replicate that is behind: suspended by a command or by an error, or delayed.

use super::{COMPARE, REPAIR, SHOP, compare};
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

const AHEAD: &str = "is ahead of the other tables";

on_each_kind!(across: old_drift_suspends_once_and_the_recipe_gets_past_it);
on_each_kind!(
    a_backlog_is_no_difference_and_a_repair_leaves_it_waiting,
    a_table_left_equal_no_longer_needs_a_fresh_copy,
);

fn old_drift_suspends_once_and_the_recipe_gets_past_it(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    if kinds.0 != kinds.1 {
        let index = "create unique index by_name on items (name)";
        stage.replicate.execute(index);
    }
    let [recipe] = recipe("compare.md", "A connection that old drift has stopped");
    let (repair, resume) = recipe.split_once('\n').unwrap();

    // The drift, the writes that meet it, and Missing, Extra and Different.
    for (drift, writes, error, counts, is_ahead) in [
        (
            "insert into items values (5, 'stale', 0)",
            "insert into items values (5, 'pin', 1); update items set stock = 2 where id = 5",
            code::APPLY_FAILED,
            "0 1 0",
            false,
        ),
        (
            "insert into items values (60, 'rivet', 0)",
            "insert into items values (6, 'rivet', 1)",
            code::APPLY_FAILED,
            "0 1 0",
            false,
        ),
        (
            "delete from items where id = 1",
            "update items set stock = 11 where id = 1; update items set id = 7 where id = 1",
            code::ROW_COUNT_MISMATCH,
            "1 0 0",
            true,
        ),
        (
            "delete from items where id = 2",
            "delete from items where id = 2; insert into items values (8, 'nut', 1)",
            code::ROW_COUNT_MISMATCH,
            "1 0 0",
            true,
        ),
    ] {
        let (site, primary, replicate) = stage.parts();
        replicate.execute(drift);
        primary.execute(writes);
        assert_mentions(&site.await_halt(error), &["The change: ", repair]);
        primary.execute("insert into visits values ('help', 5); update items set stock = stock + 1 where id = 4");

        let found = compare(site, COMPARE, &[code::DIFFERS]);
        assert!(found.rows[0].ends_with(counts), "{drift}\n{}", found.output);
        assert!(found.rows[1].ends_with("0 0 0"), "{}", found.output);
        let mended = site.run(repair);
        assert_eq!(mended.contains(AHEAD), is_ahead, "{drift}\n{mended}");

        stage.crash();
        stage.primary.execute("update items set stock = stock + 1");
        stage.site.run(resume);
        stage.assert_caught_up();
    }

    // The backlog itself puts this value right, but only after it has stumbled over it.
    let (site, primary, replicate) = stage.parts();
    replicate.execute("update items set name = 'clip' where id = 3");
    primary.execute("insert into items values (9, 'clip', 1)");
    site.await_halt(code::APPLY_FAILED);
    primary.execute("update items set name = 'shim' where id = 3");
    site.run(&recipe);
    site.assert_streamed(primary, &[replicate]);
}

fn a_backlog_is_no_difference_and_a_repair_leaves_it_waiting(kinds: Kinds) {
    let stage = Stage::replicating(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    site.run("suspend connection to RDS.shop");
    primary.execute(
        "update items set stock = 0 where id = 1; update items set id = 5 where id = 2;
         delete from items where id = 3; insert into items values (3, 'pin', 1), (6, 'rivet', 1);
         update visits set seconds = 2 where page = 'home'; delete from visits where page = 'cart';",
    );
    let found = compare(site, COMPARE, &[]);
    assert_eq!(found.rows, ["items 5 5 0 0 0", "visits 2 2 0 0 0"]);
    assert_mentions(&found.output, &["resume connection to RDS.shop"]);

    replicate.execute("delete from items where id = 4; delete from visits where page = 'cart'");
    let found = compare(site, REPAIR, &[]);
    assert_eq!(found.rows, ["items 5 4 1 0 0", "visits 2 2 1 0 0"]);
    let stocks = replicate.rows("select stock from items order by id");
    assert_eq!(stocks, ["10", "20", "30", "40"]);
    assert_eq!(replicate.value("select sum(seconds) from visits"), "2");

    if kinds.0 == Kind::Postgres {
        primary.execute("truncate visits; insert into visits values ('new', 1)");
        assert_eq!(compare(site, COMPARE, &[]).rows[1], "visits 1 1 0 0 0");
    }
    site.resume(replicate);
    site.assert_streamed(primary, &[replicate]);
}

fn a_table_left_equal_no_longer_needs_a_fresh_copy(kinds: Kinds) {
    let stage = Stage::replicating(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("insert into items values (5, 'stale', 0)");
    primary.execute("insert into items values (5, 'pin', 1)");
    site.await_halt(code::APPLY_FAILED);
    site.run("resume connection to RDS.shop skip transaction");
    site.catch_up();

    let marks = "connect to rssd\ngo\nselect count(discarded) as marks from rs_feeds\ngo\n";
    let count_marks = || site.table(marks).column("marks")[0].to_owned();
    site.run_failing(COMPARE, code::DIFFERS);
    assert_eq!(count_marks(), "1");
    site.run(REPAIR);
    assert_eq!(count_marks(), "0");
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_repair_does_not_get_round_a_delay() {
    let stage = Stage::replicating((Kind::Sqlite, Kind::Sqlite), SHOP);
    let (site, primary, replicate) = stage.parts();
    site.tune(replicate, &[("dsi_timer", "01:00")]);
    primary.execute("delete from items where id = 1; update items set stock = 0 where id = 2");
    site.run(COMPARE);

    replicate.execute("update items set name = 'x' where id = 3");
    site.run(REPAIR);
    replicate.execute("update items set name = 'y' where id = 2");
    let refusal = site.run_failing(REPAIR, code::DIFFERS);
    assert_mentions(&refusal, &["would get round the delay", "resync"]);
    let rows = replicate.rows("select name, stock from items order by id");
    assert_eq!(rows, ["bolt|10", "y|20", "washer|30", "cog|40"]);
}
