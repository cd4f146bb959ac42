//! Seeing a failed transaction, skipping it, and replaying it by hand.

use super::ITEMS;
use crate::on_each_kind;
use crate::readings::total;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

on_each_kind!(across: a_skipped_transaction_can_be_replayed_by_hand, logged_statements_replay_exact_values);
on_each_kind!(
    a_skip_that_is_ordered_survives_a_kill,
    a_skip_that_makes_no_sense_is_refused
);

fn stuck_on_a_duplicate(kinds: Kinds) -> Stage {
    let stage = Stage::replicating(kinds, ITEMS);
    stage
        .replicate
        .execute("insert into items values (5, 'stale', 0)");
    stage.primary.execute(
        "begin;
         insert into items values (4, 'rivet', 40);
         insert into items values (5, 'it''s new', 50);
         insert into items values (6, 'pin', 60);
         commit",
    );
    stage.site.await_halt(code::APPLY_FAILED);
    stage
}

fn a_skipped_transaction_can_be_replayed_by_hand(kinds: Kinds) {
    let mut stage = stuck_on_a_duplicate(kinds);
    let [see] = recipe("exceptions.md", "See what failed");
    let [skip] = recipe("exceptions.md", "Skip a transaction");
    let [read, finish] = recipe("exceptions.md", "Replay it by hand");
    let cause = if kinds.1 == Kind::Sqlite {
        "UNIQUE constraint failed"
    } else {
        "23505"
    };

    let shown = stage.site.unwrapped(&see);
    assert_mentions(
        &shown,
        &[
            cause,
            "The change: insert into",
            "'rivet'",
            "'it''s new'",
            "'pin'",
        ],
    );
    assert!(!stage.needs_fresh_copy());
    stage.site.await_halt(code::APPLY_FAILED);

    stage.site.run(&skip);
    stage
        .primary
        .execute("insert into items values (7, 'later', 70)");
    stage.site.catch_up();
    let is_cut = kinds.0 == Kind::Sqlite;
    assert_eq!(
        stage.ids(),
        if is_cut { "1 2 3 4 5 6 7" } else { "1 2 3 5 7" }
    );
    assert_eq!(total(&stage.site, "DSI TransSkipped"), 1.0);
    assert_eq!(
        total(&stage.site, "DSIEXEC CmdsPassedOver"),
        if is_cut { 1.0 } else { 3.0 }
    );

    stage.crash();
    assert!(stage.needs_fresh_copy());
    assert_eq!(
        stage.site.table("rs_helpexception").column("Reason"),
        ["D", "S"]
    );
    assert_mentions(&stage.site.unwrapped(&read), &[cause, "'it''s new'"]);

    let statements = stage.logged_sql("2").join("\n");
    stage.site.run(&format!(
        "connect to RDS.shop\ndelete from items where id = 5;\n{statements}"
    ));
    stage.assert_caught_up();
    stage.site.run(&finish);
    assert_eq!(
        stage.site.table("rs_helpexception").column("Xact ID"),
        ["1"]
    );
    assert!(!stage.needs_fresh_copy());
}

fn logged_statements_replay_exact_values(kinds: Kinds) {
    let (blob, bytes, odd_text) = match kinds.0 {
        Kind::Sqlite => (
            "blob",
            "x'00275cff'",
            "'a' || char(10) || 'go' || char(10) || '\\é'';'",
        ),
        Kind::Postgres => ("bytea", "'\\x00275cff'", "E'a\\ngo\\n\\\\é'';'"),
    };
    let stage = Stage::replicating(
        kinds,
        &format!(
            r#"create table "odd ""name" (n bigint, "the text" text, r double precision, b {blob}, ok boolean);
               insert into "odd ""name" values (1, null, null, null, null), (1, null, null, null, null)"#
        ),
    );
    stage.site.run("suspend connection to RDS.shop");
    stage.site.as_backlog(&[], 1, || {
        stage.primary.execute(&format!(
            r#"begin;
               insert into "odd ""name" values (9007199254740993, {odd_text}, 0.1234567890123456, {bytes}, true);
               insert into "odd ""name" values (2, 'back\slash', 1e300, {bytes}, false);
               update "odd ""name" set n = n - 1 where n > 1;
               delete from "odd ""name" where "the text" is null;
               commit"#
        ));
    });

    stage.site.run("sysadmin log_first_tran, RDS, shop");
    stage.site.run(&format!(
        "connect to RDS.shop\n{}",
        stage.logged_sql("1").join("\n")
    ));

    crate::harness::assert_same(stage.primary.as_ref(), stage.replicate.as_ref());
}

fn a_skip_that_is_ordered_survives_a_kill(kinds: Kinds) {
    let mut stage = stuck_on_a_duplicate(kinds);
    stage.site.run(
        "alter connection to RDS.shop set dsi_timer to '01:00'
         resume connection to RDS.shop skip transaction",
    );

    stage.crash();
    stage
        .site
        .run("alter connection to RDS.shop set dsi_timer to '00:00'");
    stage.site.catch_up();

    assert_eq!(stage.site.table("rs_helpexception").column("Reason"), ["S"]);
    // The order covered that transaction and no other.
    stage
        .replicate
        .execute("insert into items values (8, 'stale', 0)");
    stage
        .primary
        .execute("insert into items values (8, 'new', 0)");
    stage.site.await_halt(code::APPLY_FAILED);
}

fn a_skip_that_makes_no_sense_is_refused(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, _) = stage.parts();
    let skip = "resume connection to RDS.shop skip transaction";

    assert_mentions(&site.run_failing(skip, code::BAD_VALUE), &["not suspended"]);
    site.run("suspend connection to RDS.shop");
    assert_mentions(
        &site.run_failing(skip, code::UNKNOWN_OBJECT),
        &["No transaction is waiting"],
    );
    site.run_failing(
        "resume connection to RDS.shop skip 0 transaction",
        code::BAD_VALUE,
    );
    site.run_failing("rs_delexception 7", code::UNKNOWN_OBJECT);

    site.as_backlog(&[], 1, || primary.execute("delete from items where id = 1"));
    if kinds.0 == Kind::Sqlite {
        assert_mentions(
            &site.run_failing(skip, code::BAD_VALUE),
            &["has not failed"],
        );
    }
    site.run("resume connection to RDS.shop execute transaction");
    stage.assert_caught_up();
    assert!(site.table("rs_helpexception").column("Reason").is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn several_transactions_are_skipped_under_parallel_dsi() {
    let stage = Stage::replicating((Kind::Postgres, Kind::Postgres), ITEMS);
    let (site, primary, replicate) = stage.parts();
    site.tune(
        replicate,
        &[("dsi_num_threads", "3"), ("dsi_large_xact_size", "1")],
    );
    replicate.execute("insert into items values (5, 'stale', 0)");
    site.as_backlog(&[replicate], 6, || {
        (4..10)
            .for_each(|id| primary.execute(&format!("insert into items values ({id}, 'new', 0)")));
    });
    site.await_halt(code::APPLY_FAILED);

    site.run("resume connection to RDS.shop skip 3 transaction");
    site.catch_up();

    assert_eq!(stage.ids(), "1 2 3 4 5 8 9");
    assert_eq!(
        site.table("rs_helpexception").column("Error"),
        ["23505", "NULL", "NULL"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_skip_never_takes_the_next_in_place_of_one_that_is_gone() {
    for mend in [
        "admin compare, RDS, shop, 'items', repair",
        "suspend connection to RDS.shop sysadmin sqm_purge_queue, 102, 0",
    ] {
        let schema = format!("{ITEMS} create table other (id integer primary key)");
        let stage = Stage::replicating((Kind::Postgres, Kind::Postgres), &schema);
        let (site, primary, replicate) = stage.parts();
        replicate.execute("delete from items where id = 1");
        primary.execute("update items set stock = 0 where id = 1");
        site.await_halt(code::ROW_COUNT_MISMATCH);

        site.run(mend);
        site.as_backlog(&[], 1, || primary.execute("insert into other values (1)"));

        let shown = site.unwrapped("sysadmin log_first_tran, RDS, shop");
        assert!(
            shown.contains("other") && !shown.contains("failed"),
            "{shown}"
        );
        site.run_failing(
            "resume connection to RDS.shop skip transaction",
            code::BAD_VALUE,
        );
        site.resume(replicate);
        site.catch_up();
        assert_eq!(replicate.rows("select id from other"), ["1"]);
    }
}

#[test]
fn no_kind_of_resume_works_while_hibernating() {
    let stage = stuck_on_a_duplicate((Kind::Sqlite, Kind::Sqlite));
    stage.site.run("sysadmin hibernate_on");

    for clause in [
        "skip transaction",
        "execute transaction",
        "until '2100-01-01 00:00'",
    ] {
        stage.site.run_failing(
            &format!("resume connection to RDS.shop {clause}"),
            code::HIBERNATING,
        );
    }
}
