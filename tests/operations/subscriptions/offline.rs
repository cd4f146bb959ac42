//! `suspend subscription` and `resume subscription`.

use super::{SHOP, SHOP_COPY, defined, for_events, replicating};
use crate::harness::{ITEMS, Scene, subscription};
use crate::on_each_kind;
use crate::readings::total;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds};
use crate::support::routes::Pair;
use crate::support::{Site, assert_mentions, code, wait_until};

const FILES: Kinds = (Kind::Sqlite, Kind::Sqlite);
const EVENTS: &str = "select id, what from events order by id";

on_each_kind!(across: a_failing_table_goes_offline_with_its_backlog_and_comes_back);
on_each_kind!(
    with_auto_baseline_off_the_copy_waits_for_a_resync,
    a_table_may_change_shape_while_it_is_offline,
);

fn a_failing_table_goes_offline_with_its_backlog_and_comes_back(kinds: Kinds) {
    let [take_offline, bring_back] = recipe("subscriptions.md", "One bad table");
    let mut stage = replicating(kinds, SHOP);
    stage.replicate.execute("delete from events where id = 1");
    stage.primary.execute(
        "begin; update events set what = 'c'; update items set stock = 0; commit;
         insert into events values (3, 'd'); insert into items values (3, 30)",
    );
    stage.site.await_halt(code::ROW_COUNT_MISMATCH);

    let answer = stage.site.run(&take_offline);

    assert_mentions(&answer, &["'events'", "is Offline", "resume subscription"]);
    stage.assert_same("items");
    stage.crash();
    stage.primary.execute("insert into events values (4, 'e')");
    stage.site.catch_up();
    let queued = total(&stage.site, "DIST MsgsDelivered");
    stage.primary.execute("insert into events values (5, 'f')");
    stage.site.catch_up();
    assert_eq!(total(&stage.site, "DIST MsgsDelivered"), queued);
    assert_eq!(stage.replicate.rows(EVENTS), ["2|b"]);
    assert_mentions(&stage.check_shop_copy(), &["is OFFLINE", "'events'"]);
    assert_mentions(&stage.site.run("rs_helpdbsub"), &["OFFLINE"]);

    stage.site.run(&bring_back);

    stage.assert_same("events");
    assert_mentions(&stage.check_shop_copy(), &["is VALID"]);
    stage.primary.execute("update events set what = 'g'");
    stage.assert_caught_up();
}

fn with_auto_baseline_off_the_copy_waits_for_a_resync(kinds: Kinds) {
    let [turn_off, resync] = recipe("subscriptions.md", "Choosing when the copy runs");
    let mut stage = replicating(kinds, SHOP);
    stage.site.run(&turn_off);
    stage.site.run(&for_events("suspend"));
    stage.primary.execute("insert into events values (3, 'c')");
    let refusal = stage.site.run_failing(&resync, code::HALTED);
    assert_mentions(&refusal, &["resume subscription"]);

    let answer = stage.site.run(&for_events("resume"));

    assert_mentions(&answer, &["Baseline Required", "auto_baseline", "resync"]);
    stage.crash();
    stage.primary.execute("update events set what = 'd'");
    stage.assert_items_flow();
    assert_eq!(stage.replicate.rows(EVENTS), ["1|a", "2|b"]);
    assert_mentions(&stage.check_shop_copy(), &["is BASELINE REQUIRED"]);

    stage.site.run(&resync);
    stage.assert_caught_up();
}

fn a_table_may_change_shape_while_it_is_offline(kinds: Kinds) {
    let stage = replicating(kinds, SHOP);
    stage.site.run(&for_events("suspend"));
    stage.primary.execute(
        "alter table events rename column what to kind;
         alter table events add column n integer;
         insert into events values (3, 'c', 7)",
    );
    stage.site.catch_up();
    stage.assert_items_flow();
    assert_eq!(stage.replicate.rows(EVENTS), ["1|a", "2|b"]);

    stage.site.run(&for_events("resume"));
    stage.site.catch_up();

    stage.primary.execute("update events set n = id");
    stage.assert_caught_up();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_whose_lock_blocks_the_connection_goes_offline() {
    let scene = Scene::replicating(&format!(
        "{ITEMS} create table events as select generate_series(1, 3) as n"
    ));
    let (site, primary, replicate) = scene.parts();
    let mut holder = replicate.session();
    holder.execute("begin; lock table events");
    primary
        .execute("insert into events select generate_series(4, 20000); update items set stock = 0");
    replicate.await_true("exists (select from pg_locks where not granted)");

    let subscription = subscription(primary, replicate);
    site.run(&format!("suspend {subscription} table 'events'"));

    site.catch_up();
    assert_eq!(replicate.count("items where stock <> 0"), 0);
    holder.execute("commit");
    assert_eq!(replicate.count("events"), 3);
}

#[test]
fn a_stale_table_goes_offline_and_rows_that_were_not_copied_are_not_replaced_unasked() {
    let stage = defined(FILES, SHOP);
    let (site, primary, replicate) = stage.parts();
    replicate.execute(SHOP);
    site.run(&format!("create {SHOP_COPY} without materialization"));
    site.catch_up();
    primary.execute(
        "drop table events; create table events (id integer primary key, what text);
         insert into events values (7, 'z'); update items set stock = 0",
    );
    assert_mentions(
        &site.await_halt(code::COPY_NEEDED),
        &["suspend subscription"],
    );

    site.run(&for_events("suspend"));
    stage.assert_items_flow();

    assert_mentions(&site.run(&for_events("resume")), &["not copied unasked"]);
    site.catch_up();
    assert_eq!(replicate.rows(EVENTS), ["1|a", "2|b"]);
    site.run(&for_events("resync"));
    stage.assert_caught_up();
}

#[test]
fn a_whole_subscription_goes_offline_with_the_tables_that_appear_meanwhile() {
    let stage = replicating(FILES, SHOP);
    let (site, primary, replicate) = stage.parts();

    site.run(&format!("suspend {SHOP_COPY}"));
    primary.execute(
        "create table later (n); insert into later values (1); delete from items where id = 1",
    );

    site.catch_up();
    assert_eq!(replicate.tables(), ["events", "items"]);
    assert_eq!(replicate.value("select count(*) from items"), "2");
    site.run(&format!("resume {SHOP_COPY}"));
    stage.assert_caught_up();
}

#[test]
fn a_delayed_replicate_is_not_copied_unasked() {
    let stage = replicating(FILES, SHOP);
    let site = &stage.site;
    site.run("alter connection to RDS.shop set dsi_timer to '01:00'");
    site.run(&for_events("suspend"));
    stage
        .primary
        .execute("update events set what = 'c'; update items set stock = 0");

    assert_mentions(&site.run(&for_events("resume")), &["dsi_timer"]);

    site.run(&for_events("resync"));
    wait_until("the copy is done", || {
        stage.check_shop_copy().contains("is VALID")
    });
    stage.assert_same("events");
    assert_eq!(stage.replicate.value("select sum(stock) from items"), "30");
    site.run("alter connection to RDS.shop set dsi_timer to '00:00'");
    stage.assert_caught_up();
}

#[test]
fn a_table_from_beyond_a_route_goes_offline_and_comes_back() {
    let pair = Pair::replicating(SHOP);
    let command = |verb: &str| format!("{verb} {} table 'events'", pair.subscription());

    pair.rrs.run(&command("suspend"));
    pair.primary
        .execute("insert into events values (3, 'c'); delete from items where id = 1");

    pair.rrs.catch_up();
    assert_eq!(
        (
            pair.replicate.count("events"),
            pair.replicate.count("items")
        ),
        (2, 1)
    );
    pair.rrs.run(&command("resume"));
    pair.primary.execute("insert into events values (4, 'd')");
    pair.assert_replicated();
}

#[test]
fn a_programs_table_is_activated_and_goes_offline_but_cannot_be_copied() {
    let site = Site::taking_sources("prs");
    let replicate = site.add_replicate("RDS");
    let run = |verb: &str| {
        site.run(&format!(
            "{verb} subscription s for items with replicate at RDS.shop"
        ))
    };
    let insert = |id: u8| {
        let head =
            |step: u8| format!("distribute @origin_qid=0x{id:02x}{step:02x}, @tran_id=0x{id:02x}");
        let batch = format!(
            "connect source lti APP.shop 760
             {} begin transaction
             {} applied 'items'.rs_insert yielding after @id={id}
             {} commit transaction",
            head(1),
            head(2),
            head(3)
        );
        site.try_run_as("source", &batch).assert_success();
        site.catch_up();
    };
    site.run(
        "create connection to APP.shop with log transfer on
         create replication definition items with primary at APP.shop (id int) primary key (id)",
    );

    run("define");
    insert(1);
    run("activate");
    insert(2);
    run("suspend");
    insert(3);
    assert_mentions(
        &run("resume"),
        &["Baseline Required", "load its tables yourself"],
    );
    insert(4);

    assert_eq!(replicate.values::<i64>("select id from items"), [2]);
}

#[test]
fn an_unknown_table_is_refused() {
    let stage = replicating(FILES, SHOP);

    for verb in ["suspend", "resume"] {
        let command = format!("{verb} {SHOP_COPY} table 'event'");
        let error = stage.site.run_failing(&command, code::UNKNOWN_OBJECT);
        assert_mentions(&error, &["Did you mean 'events'?"]);
    }
    stage.assert_items_flow();
}
