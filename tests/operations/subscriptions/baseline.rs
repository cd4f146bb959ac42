//! The fresh copy that runs while the other tables keep flowing.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use super::{SHOP, SHOP_COPY, defined, for_events, replicating};
use crate::harness::{Bank, Gate, Scene, assert_same_table, subscription};
use crate::on_each_kind;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{Journal, assert_mentions, bank, code, seed, wait_until};

const FILES: Kinds = (Kind::Sqlite, Kind::Sqlite);
const STAGING_TABLES: &str =
    "select name from sqlite_master where type = 'table' and name glob 'rs_staging_*'";

on_each_kind!(
    a_copy_that_fails_leaves_its_table_out_of_service_and_the_others_flowing,
    a_shared_table_is_copied_from_all_its_primaries,
    a_replicate_that_is_a_primary_passes_the_copy_on,
);

#[test]
#[ignore = "needs PostgreSQL"]
fn at_a_server_the_others_flow_while_the_copy_is_held_back() {
    let mut scene = Scene::replicating(&format!("{SHOP} {}", Bank::SCHEMA));
    let (site, primary, replicate) = scene.parts();
    let command =
        |verb: &str| format!("{verb} {} table 'ledger'", subscription(primary, replicate));
    site.tune(replicate, &[("dsi_num_threads", "3")]);
    site.run(&command("suspend"));
    let mut gate = Gate::closed(replicate);
    replicate.execute("alter table ledger add check (serial <> 4000 or pass_gate()) not valid");
    let teller = Bank::open(primary, seed(1));

    site.run(&command("resume"));
    gate.await_waiters(1);

    primary.execute("update items set stock = 0; update ledger set amount = 1 where serial < 3000");
    replicate.await_true("sum(stock) = 0 from items");
    assert_eq!(
        replicate.value("select count(*), sum(amount) from ledger"),
        "5000|0"
    );
    let check = format!("check {}", subscription(primary, replicate));
    assert_mentions(&site.run(&check), &["ACTIVATING", "'ledger'"]);
    site.run_failing("wait for replication timeout 0", code::TIMEOUT);

    scene.site.kill();
    gate.await_waiters(0);
    scene.site.start();
    gate.await_waiters(1);
    let (site, primary, replicate) = scene.parts();
    // These are more than are replayed in one turn.
    primary.execute(&"update ledger set amount = amount + 1;".repeat(3));
    primary.execute("update items set stock = 1");
    replicate.await_true("sum(stock) = 2 from items");
    gate.open();

    site.catch_up();
    Bank::audit(replicate);
    drop(teller);
    scene.assert_streamed();
}

/// A server's snapshot waits for an open writer, and its stream does not.
#[test]
#[ignore = "needs PostgreSQL"]
fn at_a_file_the_others_flow_while_the_snapshot_is_held_back() {
    let scene = Scene::connected(SHOP);
    let (site, primary, _) = scene.parts();
    let replicate = site.copy_to_sqlite(primary, "LDS");
    let mut writer = primary.session();
    writer.execute("begin; insert into events values (3, 'open')");

    site.run(&format!(
        "resync {} table 'events'",
        subscription(primary, &replicate)
    ));
    primary.await_true("exists (select from pg_locks where not granted)");
    primary.execute("update items set stock = 0; insert into events values (4, 'meanwhile')");

    wait_until("the change to items arrives", || {
        replicate.values::<i64>("select sum(stock) from items") == [0]
    });
    assert_eq!(replicate.count("events"), 2);
    writer.execute("commit");
    site.assert_streamed(primary, &[&replicate]);
}

#[test]
fn at_a_file_the_others_flow_between_the_steps_of_the_load() {
    let rows = "with recursive n (i) as (values (3) union all select i + 1 from n where i < 80000)
                insert into events select i, 'old' from n";
    let mut stage = replicating(FILES, &format!("{SHOP} {rows}"));
    stage.site.run(&for_events("suspend"));
    stage.replicate.execute("delete from events where id > 2");

    stage.site.run(&for_events("resume"));
    wait_until("the load begins", || {
        !stage.replicate.rows(STAGING_TABLES).is_empty()
    });
    stage.crash();

    // One read shows a change that came after the load began, beside the table's old rows.
    let look = format!(
        "select (select count(*) from ({STAGING_TABLES})), (select count(*) from events),
                (select stock from items where id = 1)"
    );
    let mut stocks_during_load = BTreeSet::new();
    let is_done = AtomicBool::new(false);
    let primary = stage.site.database("PDS");
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                primary.execute(
                    "update items set stock = stock + 1;
                     update events set what = what || '.' where id = 1",
                );
                thread::sleep(Duration::from_millis(5));
            }
        });
        let _done = SetOnDrop(&is_done);
        wait_until("the new rows are in place", || {
            let seen = stage.replicate.value(&look);
            match seen.split('|').collect::<Vec<_>>()[..] {
                ["1", "2", stock] => drop(stocks_during_load.insert(stock.to_owned())),
                ["0", "2", _] => {}
                ["0", "80000", _] => return true,
                _ => panic!("a reader saw {seen}"),
            }
            false
        });
    });

    assert!(stocks_during_load.len() > 2, "{stocks_during_load:?}");
    stage.assert_caught_up();
    assert_eq!(stage.replicate.rows("pragma integrity_check"), ["ok"]);
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn kills_at_any_point_of_a_copy_under_writes_lose_and_repeat_nothing() {
    let seed = seed(7);
    let mut random = fastrand::Rng::with_seed(seed);
    let schema = bank::schema(Journal::WriteAhead);
    let mut stage = replicating(
        FILES,
        &format!("{schema} delete from ledger where serial > 15000"),
    );
    let (primary, replicate) = (stage.site.database("PDS"), stage.site.database("RDS"));
    let transfers = bank::start_transfers(&primary, seed);

    for journal in [Journal::WriteAhead, Journal::Rollback].repeat(2) {
        stage
            .site
            .run(&format!("resync {SHOP_COPY} table 'ledger'"));
        thread::sleep(Duration::from_millis(random.u64(..300)));
        stage.site.kill();
        replicate.execute(journal.pragma());
        stage.site.start();
        stage.site.catch_up();
        bank::audit(&replicate);
    }

    transfers.finish();
    stage.assert_caught_up();
    assert!(stage.replicate.rows(STAGING_TABLES).is_empty());
    assert_eq!(stage.replicate.rows("pragma integrity_check"), ["ok"]);
}

#[test]
fn a_files_table_keeps_all_that_the_dba_gave_it() {
    let stage = defined(
        FILES,
        "create table items (id integer primary key, stock integer);
         create table events (
             id integer primary key autoincrement, what text unique, kind text, twice as (id * 2),
             unique (kind, id), check (events.id > 0));
         create table pairs (a, b unique, c, primary key (c, a)) without rowid;
         insert into items values (1, 1);
         insert into events values (1, 'z', 'k'), (2, 'y', 'j');
         insert into pairs values (1, 2, 3)",
    );
    let (site, primary, replicate) = stage.parts();
    replicate.execute("pragma auto_vacuum = full; vacuum");
    site.run(&format!("create {SHOP_COPY}"));
    site.catch_up();
    replicate.execute(
        "create index local_kind on events (upper(kind)) where events.id > 1;
         create index local_pairs on pairs (a);
         create view recent as select * from events;
         create table notes (event references events on delete cascade);
         create trigger noted after insert on events begin insert into notes values (new.id); end;
         insert into events values (50, 'local', 'l')",
    );
    let schema = "select type, name, sql from sqlite_master order by name";
    let before = replicate.rows(schema);
    let reader = site.database("RDS").open();
    let count = || -> i64 {
        reader
            .query_row("select count(*) from recent", [], |row| row.get(0))
            .unwrap()
    };
    assert_eq!(count(), 3);

    for table in ["events", "pairs"] {
        site.run(&format!("suspend {SHOP_COPY} table '{table}'"));
    }
    primary.execute(
        "insert into events values (3, 'x', 'i'), (4, 'w', 'h'); insert into pairs values (4, 5, 0)",
    );
    site.run(&format!("resume {SHOP_COPY}"));

    stage.assert_caught_up();
    assert_eq!(count(), 4);
    assert_eq!(replicate.rows(schema), before);
    assert_eq!(replicate.rows("pragma integrity_check"), ["ok"]);
    assert_eq!(replicate.rows("select * from notes"), ["50"]);
    assert_eq!(
        replicate.rows("select * from sqlite_sequence"),
        ["events|50"]
    );
}

#[test]
fn a_virtual_table_is_left_to_the_executor() {
    let stage = defined(FILES, SHOP);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("create virtual table events using fts5 (id, what)");
    site.run(&format!(
        "create {SHOP_COPY} wait for replication {}",
        for_events("suspend")
    ));
    primary.execute("insert into events values (3, 'c')");

    site.run(&for_events("resume"));

    site.catch_up();
    assert_eq!(replicate.rows("select id from events ('c')"), ["3"]);
    assert_mentions(&site.log(), &["the other tables wait"]);
}

fn a_copy_that_fails_leaves_its_table_out_of_service_and_the_others_flowing(kinds: Kinds) {
    let stage = replicating(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    site.run(&for_events("suspend"));
    replicate.execute("create unique index one_each on events (what)");
    primary.execute("insert into events values (3, 'a')");

    site.run(&for_events("resume"));

    let error = site.await_halt(code::APPLY_FAILED);
    assert_mentions(&error, &["'events'", "could not be copied", "resync"]);
    assert!(!error.contains("rs_staging"), "{error}");
    site.run_failing(&format!("check {SHOP_COPY}"), code::APPLY_FAILED);
    stage.assert_items_flow();
    assert_eq!(replicate.value("select count(*) from events"), "2");
    assert_eq!(replicate.tables(), ["events", "items"]);

    replicate.execute("drop table events");
    site.run(&for_events("resync"));
    stage.assert_caught_up();
}

fn a_shared_table_is_copied_from_all_its_primaries(kinds: Kinds) {
    let stage = replicating(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    let second = stage.database(kinds.0, "SECOND");
    second.execute("create table events (id integer primary key, what text)");
    site.connect_primary(second.as_ref());
    let other = subscription(second.as_ref(), replicate);
    site.run(&format!("create {other} without materialization"));
    site.catch_up();
    site.run(&format!("{} suspend {other}", for_events("suspend")));
    primary.execute("insert into events values (3, 'c')");
    second.execute("insert into events values (101, 'x')");

    assert_mentions(&site.run(&for_events("resume")), &["SECOND.shop"]);
    site.run_failing(&for_events("resync"), code::HALTED);
    site.run(&format!("resume {other} {}", for_events("resync")));
    second.execute("insert into events values (102, 'y')");

    site.catch_up();
    let ids = replicate.rows("select id from events order by id");
    assert_eq!(ids, ["1", "2", "3", "101", "102"]);
}

fn a_replicate_that_is_a_primary_passes_the_copy_on(kinds: Kinds) {
    let stage = Stage::bare(kinds, SHOP);
    let (site, primary, middle) = stage.parts();
    let last = stage.database(kinds.1, "LAST");
    site.connect_primary(primary);
    site.connect_primary(middle);
    site.connect_replicate(last.as_ref());
    site.subscribe_all(primary, middle);
    site.catch_up();
    site.subscribe_all(middle, last.as_ref());
    site.catch_up();
    let command = |verb: &str| format!("{verb} {} table 'events'", stage.subscription());
    site.run(&command("suspend"));
    primary.execute("delete from events where id = 1; insert into events values (3, 'c')");

    site.run(&command("resume"));

    site.assert_streamed(primary, &[middle, last.as_ref()]);
    assert_eq!(last.tables(), ["events", "items"]);
    primary.execute("update events set what = 'd'");
    site.catch_up();
    assert_same_table(primary, last.as_ref(), "events");
}
