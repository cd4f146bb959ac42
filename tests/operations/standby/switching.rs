//! Switches under load, with other replicates and primaries, and with crashes.

use super::teller::{SCHEMA, Teller, audit};
use super::*;
use crate::harness::{assert_same, assert_same_table};
use crate::on_each_kind;
use crate::stage::Kind;
use crate::support::{assert_mentions, seed};

on_each_kind!(across: a_switch_there_and_back_loses_and_repeats_nothing);
on_each_kind!(
    a_switch_carries_on_after_a_kill_at_any_step,
    a_subscription_into_the_pair_follows_the_switch,
    new_tables_and_columns_flow_the_other_way_after_a_switch,
);

fn a_switch_there_and_back_loses_and_repeats_nothing(kinds: Kinds) {
    let (stage, seed) = (paired(kinds, SCHEMA), seed(1));
    let (site, first, second) = stage.parts();
    let third = add_third(&stage, kinds);
    let first_copies = copies(site);

    // The application stays at the old active database for a while, and the third is left behind.
    let at_first = Teller::start(&stage, kinds.0, "PDS", 1, seed);
    site.run("suspend connection to THIRD.shop");
    switch_to(site, second);
    let mut transfers = at_first.finish();
    site.run("wait for replication to RDS.shop timeout 45");
    await_status(site, "Something wrote to PDS.shop");

    // On the way back another starts at the new active database too early.
    let at_second = Teller::start(&stage, kinds.1, "RDS", 1, seed + 1);
    site.run("switch active for LDS.shop to PDS.shop");
    let too_early = Teller::start(&stage, kinds.0, "PDS", 2, seed + 2);
    site.run(WAIT);
    assert_is_active(site, first);
    transfers += at_second.finish();
    let early_transfers = too_early.finish();

    site.run("resume connection to THIRD.shop");
    site.assert_streamed(first, &[second, third.as_ref()]);
    for database in [first, second, third.as_ref()] {
        audit(database, 1, transfers);
        audit(database, 2, early_transfers);
    }
    assert_eq!(copies(site), first_copies);
}

fn a_switch_carries_on_after_a_kill_at_any_step(kinds: Kinds) {
    let (mut stage, seed) = (paired(kinds, SCHEMA), seed(2));
    let third = add_third(&stage, kinds);
    let first_copies = copies(&stage.site);
    let mut random = fastrand::Rng::with_seed(seed);
    let teller = Teller::start(&stage, kinds.0, "PDS", 1, seed);

    for (round, step) in ["Preparing", "Draining", "Reversing", "Draining"]
        .iter()
        .enumerate()
    {
        let to = ["RDS.shop", "PDS.shop"][round % 2];
        let rssd = rusqlite::Connection::open(stage.site.home().join("rssd.db")).unwrap();
        let stored = |column: &str| -> String {
            let query = format!("select cast({column} as text) from rs_logical_connections");
            rssd.query_row(&query, [], |row| row.get(0)).unwrap()
        };
        let old_active = stored("active");
        let command = format!("switch active for LDS.shop to {to}");
        let shell = stage.site.spawn(&["-C", &command]);
        // A step can be over between two looks.
        while !stored("switchover").contains(step) && stored("active") == old_active {
            assert!(!stored("last_switch").contains("Failed"));
            std::thread::yield_now();
        }
        if round == 3 {
            std::thread::sleep(std::time::Duration::from_millis(random.u64(..60)));
        }
        stage.site.kill();
        shell.finish();
        stage.site.start();

        assert_mentions(&stage.site.run(WAIT), &[&format!("{to} is the active")]);
        teller.await_more();
    }

    let transfers = teller.finish();
    let (site, first, second) = stage.parts();
    site.assert_streamed(first, &[second, third.as_ref()]);
    for database in [first, second, third.as_ref()] {
        audit(database, 1, transfers);
    }
    assert_eq!(copies(site), first_copies);
}

fn a_subscription_into_the_pair_follows_the_switch(kinds: Kinds) {
    let mut stage = paired(kinds, ITEMS);
    let upstream = stage.database(kinds.0, "UP");
    upstream.execute(SCHEMA);
    stage.site.connect_primary(upstream.as_ref());
    stage.site.run(
        "create subscription inflow for database replication definition all_of_UP
             with primary at UP.shop with replicate at LDS.shop
         wait for replication",
    );
    stage.site.catch_up();
    let first_copies = copies(&stage.site);

    let teller = Teller::start(&stage, kinds.0, "UP", 1, seed(3));
    switch_to(&stage.site, stage.replicate.as_ref());
    stage.crash();
    teller.await_more();
    let (site, first, second) = stage.parts();
    switch_to(site, first);
    let transfers = teller.finish();

    site.assert_streamed(upstream.as_ref(), &[first, second]);
    audit(second, 1, transfers);
    assert_eq!(copies(site), first_copies);
    assert!(!site.log().contains("Something wrote"));
}

fn new_tables_and_columns_flow_the_other_way_after_a_switch(kinds: Kinds) {
    let stage = paired(kinds, ITEMS);
    let (site, first, second) = stage.parts();
    first.execute("create table early (id integer primary key); insert into early values (1)");
    switch_to(site, second);
    assert_same_table(first, second, "early");

    second.execute(
        "create table late (id integer primary key); insert into late values (1);
         insert into early values (2)",
    );
    site.assert_caught_up(second, &[first]);
    second.execute("alter table late add column note text; insert into late values (2, 'new')");
    site.assert_caught_up(second, &[first]);
    site.run(
        "resync subscription rs_standby for database replication definition rs_standby
             with primary at LDS.shop with replicate at PDS.shop",
    );
    site.assert_caught_up(second, &[first]);
    assert!(!site.run("admin logical_status").contains("Something wrote"));

    first.execute("create table astray (id integer primary key)");
    site.catch_up();
    assert_mentions(&site.log(), &["'astray' of PDS.shop is not replicated"]);
    assert!(!second.tables().contains(&"astray".to_owned()));
}

#[test]
fn a_replicate_beyond_a_route_is_fed_by_way_of_the_standby() {
    let kinds = (Kind::Sqlite, Kind::Sqlite);
    let (stage, far) = (paired(kinds, ITEMS), Site::taking_sources("far"));
    let (site, first, second) = stage.parts();
    let replicate = far.add_replicate("FAR");
    site.create_route("far", far.address());
    site.run("create database replication definition shop with primary at LDS.shop");
    assert!(!far.run("rs_helpdbrep").contains("rs_standby"));
    far.run(
        "create subscription s for database replication definition shop
             with primary at PDS.shop with replicate at FAR.shop
         wait for replication",
    );

    assert_mentions(&switch_to(site, second), &["stays with PDS.shop"]);
    second.execute("insert into items values (3, 'washer')");
    site.catch_up();
    far.catch_up();
    assert_same(second, &replicate);

    switch_to(site, first);
    first.execute("insert into items values (4, 'screw')");
    site.assert_streamed(first, &[second, &replicate]);
    assert_eq!(copies(&far), 1);
}
