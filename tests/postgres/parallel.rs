//! Several executors at one replicate: they overlap, and still commit in the primary's order.

use crate::harness::{Gate, ITEMS, ROW_BY_ROW, Scene};
use crate::readings::total;

const STEPS: &str = "create table steps (id int primary key)";

/// Makes each insert slow, some more than others, and counts those that meet an open transaction.
/// A sequence keeps its count even if the transaction is rolled back.
const WATCHED_STEPS: &str = "
    create sequence overlaps_seen;
    create function watch(id int) returns boolean language plpgsql as $$ begin
        if not pg_try_advisory_xact_lock(2) then
            perform nextval('public.overlaps_seen');
        end if;
        perform pg_sleep(case when id % 7 = 0 then 0.01 else 0.001 end);
        return true;
    end $$;
    alter table steps add check (watch(id));";

/// Four executors that do not wait for each other, and one transaction to a group.
fn with_four_threads(schema: &str) -> Scene {
    let scene = Scene::replicating(schema);
    let parameters = [
        ("dsi_num_threads", "4"),
        ("dsi_serialization_method", "no_wait"),
        ("dsi_max_xacts_in_group", "1"),
    ];
    let parameters = [&parameters, ROW_BY_ROW].concat();
    scene.site.tune(&scene.replicate, &parameters);
    scene
}

/// Plays independent transactions under a reader's eye. Returns whether any were applied at once.
#[track_caller]
fn play_steps(scene: &Scene) -> bool {
    const COUNT: u32 = 60;
    let (site, primary, replicate) = scene.parts();
    let last = primary.count("steps") + u64::from(COUNT);
    let overlaps_before = replicate.value("select nextval('overlaps_seen') + 1");
    let mut reader = replicate.session();
    reader.send(&format!(
        "do $$ declare present int; highest int; begin loop
             select count(*), coalesce(max(id), 0) into present, highest from steps;
             assert present = highest, 'a transaction was committed before an earlier one';
             exit when present = {last};
             commit;
             perform pg_sleep(0.001);
         end loop; end $$"
    ));

    site.as_backlog(&[replicate], COUNT, || {
        primary.repeat(COUNT, "insert into steps select count(*) + 1 from steps");
    });

    scene.assert_streamed();
    reader.await_done();
    let out_of_order = "steps earlier join steps later on later.id = earlier.id + 1
        where pg_xact_commit_timestamp(later.xmin) < pg_xact_commit_timestamp(earlier.xmin)";
    assert_eq!(replicate.count(out_of_order), 0);
    replicate.value("select nextval('overlaps_seen')") != overlaps_before
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_serialization_method_keeps_commit_order() {
    let scene = with_four_threads(STEPS);
    let (site, _, replicate) = scene.parts();
    replicate.execute(WATCHED_STEPS);

    // Under wait_for_commit the next may start as this one commits, so either outcome is right.
    for (method, should_overlap) in [
        ("no_wait", Some(true)),
        ("wait_for_start", Some(true)),
        ("wait_for_commit", None),
        ("wait_after_commit", Some(false)),
    ] {
        site.tune(replicate, &[("dsi_serialization_method", method)]);
        let overlapped = play_steps(&scene);
        assert_eq!(overlapped, should_overlap.unwrap_or(overlapped), "{method}");
    }

    let threads = site.table("admin who");
    for number in 1..=4 {
        let info = format!("102({number}) RDS.shop");
        assert_eq!(threads.cell("Info", &info, "Name"), "DSI EXEC");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_partitioning_rule_keeps_the_transactions_that_it_matches_serial() {
    let scene = with_four_threads(STEPS);
    let (site, _, replicate) = scene.parts();
    replicate.execute(WATCHED_STEPS);
    site.tune(replicate, &[("dsi_max_xacts_in_group", "3")]);

    for rule in ["origin", "origin_sessid", "user", "time", "none"] {
        site.tune(replicate, &[("dsi_partitioning_rule", rule)]);
        assert_eq!(play_steps(&scene), rule == "none", "{rule}");
    }

    for counter in [
        "DSI UserRuleMatchGroup",
        "DSI UserRuleMatchDist",
        "DSI TimeRuleMatchGroup",
        "DSI TimeRuleMatchDist",
    ] {
        assert!(total(site, counter) > 0.0, "{counter}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn transactions_that_share_a_row_wait_for_each_other_whatever_their_size() {
    let scene = with_four_threads(&format!("{ITEMS} create table tally as select 0 as n"));
    let (site, primary, replicate) = scene.parts();
    site.tune(replicate, &[("dsi_num_large_xact_threads", "1")]);

    site.as_backlog(&[replicate], 60, || {
        primary.repeat(
            20,
            "insert into items select 1000 * i + n, 'new', 0
             from generate_series(0, case when i % 5 = 0 then 300 else 0 end) n;
             commit;
             update items set stock = i where id = 1000 * i;
             commit;
             update tally set n = n + 1",
        );
    });

    scene.assert_streamed();
    assert!(total(site, "DSI ParallelWaits") > 0.0);
    assert!(total(site, "DSI LargeTrans") >= 4.0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_later_transaction_gives_up_a_lock_that_an_earlier_one_needs() {
    let scene = with_four_threads(STEPS);
    let (site, primary, replicate) = scene.parts();
    let mut gate = Gate::closed(replicate);
    replicate.execute(
        "create function contend(id int) returns boolean language plpgsql as $$ begin
             if id = 1 then perform public.pass_gate(); end if;
             perform pg_advisory_xact_lock(2);
             return true;
         end $$;
         alter table steps add check (contend(id))",
    );

    site.as_backlog(&[replicate], 2, || {
        primary.repeat(2, "insert into steps values (i)");
    });
    gate.await_waiters(1);
    replicate.await_true("exists (select from pg_locks where locktype = 'advisory' and objid = 2)");

    // The second now waits for its turn to commit, so the server cannot see the cycle.
    gate.open();

    scene.assert_streamed();
    assert!(total(site, "DSI ParallelRetries") > 0.0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_deadlock_with_an_application_at_the_replicate_is_retried() {
    let scene = with_four_threads(ITEMS);
    let (site, primary, replicate) = scene.parts();
    let mut gate = Gate::closed(replicate);
    replicate.execute("alter table items add check (id <> 2 or pass_gate()) not valid");
    let mut application = replicate.session();
    // The server cancels whichever side looks for the cycle first.
    application.execute("set deadlock_timeout = '1h'");

    for (round, threads) in ["4", "1"].into_iter().enumerate() {
        site.tune(replicate, &[("dsi_num_threads", threads)]);
        application.execute("begin; select from items where id = 3 for update");
        primary.execute(
            "begin;
             update items set stock = stock + 1 where id = 1;
             update items set stock = stock + 1 where id = 2;
             update items set stock = stock + 1 where id = 3;
             commit",
        );
        gate.await_waiters(1);
        application.send("select from items where id = 1 for update; rollback");
        replicate.await_true("count(*) = 2 from pg_locks where not granted");

        gate.open();

        application.await_done();
        scene.assert_streamed();
        assert!(scene.cluster.log().matches("deadlock detected").count() > round);
        gate.close();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn parallel_distribution_gives_the_same_rows() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, replicate) = scene.parts();
    let filtered = site.add_replicate("LDS");
    site.subscribe_to_table("items", "", &filtered, "where stock < 25");
    site.catch_up();
    site.tune(primary, &[("parallel_dist", "on")]);

    site.run("suspend log transfer from PDS.shop");
    primary.execute("insert into items select i, 'new', i % 50 from generate_series(4, 10000) i");
    primary.repeat(
        100,
        "update items set stock = (stock + i) % 50 where id between i and i + 50",
    );
    site.run("resume log transfer from PDS.shop");

    site.assert_streamed(primary, &[replicate]);
    let query = "select id || ' ' || stock from items";
    assert_eq!(
        filtered.values::<String>(&format!("{query} order by id")),
        primary.rows(&format!("{query} where stock < 25 order by id"))
    );
    assert!(total(site, "DIST ParallelBatches") > 0.0);
}
