//! The primary's schema changes under a subscription.

use crate::harness::{Endpoint, ITEMS, Scene};
use crate::support::{assert_mentions, code, wait_until};

const MIGRATIONS: &[&str] = &[
    "create table makers (name text);
     insert into makers values ('Acme'), ('Bolton');
     update makers set name = upper(name)",
    "alter table items add colour text default 'grey'",
    "update items set stock = 1;
     alter table items rename stock to amount;
     update items set amount = 2 where id = 1",
    "alter table items alter amount type numeric using amount / 4.0",
    "alter table items drop name; insert into items values (4, 4, 'red')",
    "alter table makers rename to brands; insert into brands values ('Corby')",
    "begin;
     create table rebuilt (id int primary key, label text);
     insert into rebuilt select id, colour from items;
     drop table items;
     alter table rebuilt rename to items;
     commit",
    "insert into brands values ('last'); drop table brands; update items set label = 'done'",
];

#[test]
#[ignore = "needs PostgreSQL"]
fn new_and_changed_tables_are_followed() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");

    for migration in MIGRATIONS {
        println!("{migration}");
        primary.execute(migration);
        site.assert_caught_up(primary, &[replicate, &sqlite]);
    }

    let fresh_copies = site.fresh_copies();
    assert!(fresh_copies > 0);
    primary.execute("update items set id = id + 10");
    site.assert_caught_up(primary, &[replicate, &sqlite]);
    assert_eq!(site.fresh_copies(), fresh_copies);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn changes_made_while_the_engine_was_stopped_are_followed() {
    let mut scene = Scene::replicating(ITEMS);
    scene.site.stop();
    scene.primary.execute(&MIGRATIONS[..6].join(";\n"));

    scene.site.start();

    let (site, primary, replicate) = scene.parts();
    site.assert_caught_up(primary, &[replicate]);

    // Nobody is waiting for replication this time, so the engine has to look by itself.
    primary.execute("create table late as select 1 as n");
    wait_until("the new table is copied", || {
        replicate.typed_rows("late") == ["integer:1"]
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_definition_with_listed_columns_ignores_an_added_one_with_a_warning() {
    let scene = Scene::connected(ITEMS);
    let (site, primary, replicate) = scene.parts();
    site.run(
        "create replication definition items with primary at PDS.shop (id, name, stock)
         create subscription items_sub for items with replicate at RDS.shop",
    );
    site.catch_up();

    primary
        .execute("alter table items add colour text; update items set colour = 'red', stock = 2");

    site.catch_up();
    assert_eq!(
        replicate.rows("select * from items order by id"),
        ["1|bolt|2", "2|nut|2", "3|washer|2"]
    );
    assert_mentions(&site.log(), &["colour"]);
    assert_eq!(site.fresh_copies(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_column_that_is_renamed_and_put_back_loses_no_value() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, replicate) = scene.parts();

    primary.execute(
        "begin;
         alter table items rename stock to amount;
         insert into items values (4, 'pin', 40);
         update items set amount = 0 where id = 1;
         alter table items rename amount to stock;
         commit",
    );

    site.assert_caught_up(primary, &[replicate]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_table_that_is_locked_holds_up_no_other() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, replicate) = scene.parts();
    site.run("suspend log transfer from PDS.shop");
    primary.execute("create table staging (n int)");
    let mut application = primary.session();
    application.execute("begin; insert into staging values (1)");
    site.run("resume log transfer from PDS.shop");

    primary.execute("update items set stock = 77");

    replicate.await_true("count(*) = 3 from items where stock = 77");
    site.run_failing("wait for replication timeout 1", code::TIMEOUT);
    application.execute("commit");
    site.assert_caught_up(primary, &[replicate]);
    assert_eq!(site.log().matches("has it locked").count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_further_subscription_never_begins_inside_a_transaction() {
    let scene = Scene::connected(&format!("{ITEMS}; create table later (n int primary key)"));
    let (site, primary, replicate) = scene.parts();
    site.run(
        "create replication definition items with primary at PDS.shop
         create replication definition later with primary at PDS.shop
         create subscription items_sub for items with replicate at RDS.shop
         wait for replication",
    );
    let mut application = primary.session();
    application.execute("begin; insert into later values (1)");

    let subscribe = "create subscription later_sub for later with replicate at RDS.shop without materialization";
    let subscribing = site.spawn(&["-C", subscribe]);
    primary.await_true("count(*) = 2 from pg_publication_tables");
    application.execute("insert into later values (2); commit");
    subscribing.finish().assert_success();

    primary.execute("insert into later values (3)");
    site.catch_up();
    assert_eq!(replicate.rows("table later"), ["3"]);
}
