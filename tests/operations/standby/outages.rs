//! Switches that fail, that are given up, and that go on without the active database.

use super::*;
use crate::harness::assert_same;
use crate::on_each_kind;
use crate::stage::Kind;
use crate::support::assert_mentions;

const SQLITE: Kinds = (Kind::Sqlite, Kind::Sqlite);
const SWITCH: &str = "switch active for LDS.shop to RDS.shop";
const COPY_NEEDED: u32 = 5302;

on_each_kind!(
    the_standby_takes_over_from_a_lost_database_which_later_rejoins,
    mending_the_standby_after_a_conflict_leaves_the_active_database_alone,
);

fn mending_the_standby_after_a_conflict_leaves_the_active_database_alone(kinds: Kinds) {
    let stage = paired(kinds, ITEMS);
    let (site, first, second) = stage.parts();
    switch_to(site, second);
    site.run("suspend log transfer from all");
    first.execute("insert into items values (3, 'at the old one')");
    second.execute("insert into items values (3, 'at the new one')");
    site.run("resume log transfer from all");
    wait_until("both have stopped, and carrying with them", || {
        site.log().contains("are no longer carried")
            && site
                .unwrapped("rs_helpdb")
                .matches("DSI is stopped")
                .count()
                == 2
    });

    first.execute("delete from items where id = 3");
    await_status(site, "is not carried to RDS.shop");
    site.run("resume connection to RDS.shop skip transaction resume connection to PDS.shop");
    site.assert_streamed(second, &[first]);
    let name = second.value("select name from items where id = 3");
    assert_eq!(name, "at the new one");

    site.run("switch active for LDS.shop to PDS.shop");
    let output = site.run_failing(WAIT, SWITCH_FAILED);
    assert_mentions(&output, &["admin compare, PDS, shop, repair"]);
    site.run("admin compare, PDS, shop, repair");
    switch_to(site, first);
}

fn the_standby_takes_over_from_a_lost_database_which_later_rejoins(kinds: Kinds) {
    let key = match kinds.0 {
        Kind::Sqlite => "integer primary key autoincrement",
        Kind::Postgres => "serial primary key",
    };
    let schema = format!(
        "create table items (id {key}, name text); insert into items (name) values ('bolt')"
    );
    let mut stage = paired(kinds, &schema);
    let third = add_third(&stage, kinds);
    let insert = "insert into items (name) values ('captured')";
    stage.primary.execute(insert);
    stage.site.catch_up();
    stage.site.stop();
    stage
        .primary
        .execute("insert into items values (100, 'stranded')");
    set_reachable(&stage, kinds.0, false);
    stage.site.start();

    let (site, first, second) = stage.parts();
    let output = switch_to(site, second);
    assert_mentions(&output, &["PDS.shop could not be reached"]);
    assert_eq!(status(site, "Standby Conn State"), "Suspended/");
    second.execute("insert into items (name) values ('after')");
    site.run("wait for replication to THIRD.shop timeout 45");
    let all = "select * from items order by id";
    assert_eq!(third.rows(all), ["1|bolt", "2|captured", "3|after"]);

    set_reachable(&stage, kinds.0, true);
    let [rejoin] = recipe(PAGE, "When the active database is lost");
    site.run(&rejoin);
    site.assert_streamed(second, &[first, third.as_ref()]);
    assert_eq!(
        second.value("select name from items where id = 100"),
        "stranded"
    );
}

fn set_reachable(stage: &Stage, kind: Kind, is_reachable: bool) {
    if kind == Kind::Postgres {
        let name = stage.cluster.as_ref().unwrap().database("PDS").name();
        let statement = format!("alter database \"{name}\" allow_connections {is_reachable}");
        return stage.replicate.execute(&statement);
    }
    let (here, away) = (stage.site.path("PDS.db"), stage.site.path("away.db"));
    match is_reachable {
        true => std::fs::rename(away, here).unwrap(),
        false => std::fs::rename(here, away).unwrap(),
    }
}

#[test]
fn a_switch_that_cannot_drain_fails_with_the_cause() {
    let stage = paired(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    second.execute("insert into items values (3, 'in the way')");
    first.execute("insert into items values (3, 'washer')");

    site.run(SWITCH);
    let output = site.run_failing(WAIT, SWITCH_FAILED);
    assert_mentions(&output, &["PDS.shop is still active", "UNIQUE", SWITCH]);
    assert_is_active(site, first);
    assert_eq!(status(site, "Operation in Progress"), "None");

    site.run("resume connection to RDS.shop skip transaction wait for replication");
    site.run(SWITCH);
    assert_mentions(
        &site.run_failing(WAIT, SWITCH_FAILED),
        &["needs a fresh copy"],
    );

    site.run(
        "resync subscription rs_standby for database replication definition rs_standby
             with primary at LDS.shop with replicate at RDS.shop",
    );
    switch_to(site, second);
    site.assert_caught_up(second, &[first]);
    assert_eq!(
        second.value("select name from items where id = 3"),
        "washer"
    );
}

#[test]
fn a_switch_that_waits_for_a_lock_can_be_aborted() {
    let stage = paired(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    let holder = site.database("RDS").open();
    holder.execute_batch("begin immediate").unwrap();
    first.execute("insert into items values (3, 'washer')");

    site.run(SWITCH);
    assert_eq!(status(site, "Operation in Progress"), "Switch Active");
    site.run("abort switch for LDS.shop");
    assert_mentions(&site.run_failing(WAIT, SWITCH_FAILED), &["aborted"]);
    assert_is_active(site, first);

    drop(holder);
    site.assert_streamed(first, &[second]);
}

#[test]
fn with_suspension_keeps_changes_from_the_new_standby() {
    let stage = paired(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    site.run("suspend log transfer from PDS.shop");
    first.execute("insert into items values (3, 'washer')");
    site.run(&format!("{SWITCH} with suspension {WAIT}"));
    assert_same(first, second);
    assert_eq!(status(site, "Standby Conn State"), "Suspended/");

    second.execute("insert into items values (4, 'screw')");
    site.run("switch active for LDS.shop to PDS.shop");
    assert_mentions(&site.run_failing(WAIT, SWITCH_FAILED), &["is suspended"]);
    assert_eq!(first.value("select count(*) from items"), "3");

    site.run("resume connection to PDS.shop");
    site.assert_streamed(second, &[first]);
}

#[test]
fn an_old_active_database_that_was_put_back_needs_a_fresh_copy() {
    let stage = paired(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    let backup = site.database("PDS").back_up();
    first.execute("insert into items values (3, 'washer')");
    switch_to(site, second);

    site.database("PDS").restore_in_place(&backup);
    wait_until("the standby is found to need a copy", || {
        site.try_catch_up().error_numbers() == [COPY_NEEDED]
            || site.run("rs_helpdbsub").contains("INVALID")
    });
    site.run(
        "resync subscription rs_standby for database replication definition rs_standby
             with primary at LDS.shop with replicate at PDS.shop",
    );
    wait_until("the return path is open again", || {
        site.run("rs_helpdbsub").contains("rs_standby_return")
    });
    site.assert_caught_up(second, &[first]);
    first.execute("insert into items values (4, 'astray')");
    await_status(site, "is not carried to RDS.shop");
}
