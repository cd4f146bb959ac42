//! A partitioned table travels under its parent's name.

use crate::harness::{Endpoint, Scene};
use crate::support::wait_until;

const READINGS: &str = "
    create table readings (id int, zone int, note text, primary key (id, zone))
        partition by list (zone);
    create table zone_1 partition of readings for values in (1);
    create table zone_2 (note text, zone int not null, id int not null);
    alter table readings attach partition zone_2 for values in (2);";

const ROWS: &str = "insert into readings select i, 1 + i % 2, 'n' from generate_series(1, 40) i;";

#[test]
#[ignore = "needs PostgreSQL"]
fn every_change_arrives_under_the_parent_and_a_new_partition_needs_no_copy() {
    let scene = Scene::replicating(&format!(
        "{READINGS} {ROWS}
         create table logs (zone int, line text) partition by list (zone);
         create table logs_1 partition of logs for values in (1);
         insert into logs values (1, 'a'), (1, 'a');"
    ));
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");
    let partitioned = scene.cluster.create_database("PARTS");
    partitioned.execute(
        "create table readings (id int, zone int, note text, primary key (id, zone))
             partition by hash (id);
         create table even partition of readings for values with (modulus 2, remainder 0);
         create table odd partition of readings for values with (modulus 2, remainder 1);
         create table logs (zone int, line text) partition by list (zone);
         create table logs_1 partition of logs for values in (1);
         create table other_logs partition of logs default;",
    );
    site.connect_replicate(&partitioned);
    site.subscribe_all(primary, &partitioned);
    site.catch_up();

    for change in [
        "insert into zone_2 values ('direct', 2, 100); update readings set note = note || id",
        "create table zone_3 partition of readings for values in (3);
         insert into readings values (101, 3, 'new')",
        "update readings set zone = 3 where id < 10; update readings set id = id + 200",
        // With no key to inherit, it is published only once it has been found.
        "create table logs_2 partition of logs for values in (2)",
        "insert into logs values (2, 'b'); update logs set line = 'c' where zone = 2",
        "delete from logs where zone = 1; delete from readings where id % 3 = 0",
        "truncate readings; insert into readings values (1, 1, 'again')",
    ] {
        println!("{change}");
        primary.execute(change);
        site.assert_streamed(primary, &[replicate, &sqlite, &partitioned]);
    }

    assert_eq!(replicate.tables(), ["logs", "readings"]);
    assert_eq!(replicate.count("pg_partitioned_table"), 0);
    assert_eq!(sqlite.tables(), ["logs", "readings"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_that_come_or_go_with_a_whole_partition_cause_a_fresh_copy() {
    let scene = Scene::replicating(&format!("{READINGS}{ROWS}"));
    let (site, primary, replicate) = scene.parts();

    for change in [
        "begin;
         create table zone_3 (like readings);
         insert into zone_3 values (100, 3, 'attached');
         alter table readings attach partition zone_3 for values in (3);
         commit",
        "truncate zone_2; insert into readings values (101, 2, 'after')",
        "begin;
         alter table readings detach partition zone_3;
         insert into zone_3 values (102, 3, 'while away');
         alter table readings attach partition zone_3 for values in (3);
         commit",
        "begin;
         create table zone_4 (like readings including all);
         savepoint s; insert into zone_4 values (103, 4, 'in a subtransaction'); release s;
         alter table readings attach partition zone_4 for values in (4);
         commit",
        "begin;
         create unlogged table zone_5 partition of readings for values in (5);
         insert into readings values (104, 5, 'unlogged');
         alter table zone_5 set logged;
         commit",
        "drop table zone_3",
        "alter table readings detach partition zone_2",
    ] {
        println!("{change}");
        let fresh_copies = site.fresh_copies();

        primary.execute(change);

        site.assert_caught_up(primary, &[replicate]);
        assert!(site.fresh_copies() > fresh_copies);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_that_the_log_would_not_show_cannot_slip_into_a_partition() {
    let scene = Scene::replicating(&format!(
        "{READINGS}{ROWS};
         create table logs (zone int) partition by list (zone);
         create table logs_1 partition of logs for values in (1);
         insert into logs values (1)"
    ));
    let (site, primary, replicate) = scene.parts();
    assert!(primary.try_rows("alter table zone_2 set unlogged").is_err());

    site.run("suspend log transfer from PDS.shop");
    primary.execute("create table logs_2 partition of logs for values in (2); alter table logs_2 replica identity full");
    let mut application = primary.session();
    application.execute("begin; insert into logs values (2)");
    site.run("resume log transfer from PDS.shop");
    wait_until("the writer is noticed", || site.fresh_copies() > 0);
    application.execute("commit");

    site.assert_caught_up(primary, &[replicate]);
}
