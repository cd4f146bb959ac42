//! A replicate that is also a primary: chains and rings of both kinds of database.

use crate::harness::{Cluster, Endpoint, ITEMS, subscription};
use crate::support::Site;

/// A change that went round twice would show here as a second row.
const EVENTS: &str = "create table events (what text)";

#[test]
#[ignore = "needs PostgreSQL"]
fn changes_pass_along_a_chain_of_both_kinds() {
    let cluster = Cluster::running("");
    let [first, second, last] = ["A", "B", "D"].map(|server| cluster.create_database(server));
    first.execute(ITEMS);
    let site = Site::serving();
    let third = site.database("C");
    third.execute("pragma journal_mode = wal");
    let chain: [&dyn Endpoint; 4] = [&first, &second, &third, &last];
    for database in chain {
        site.connect_primary(database);
    }
    for link in chain.windows(2) {
        site.subscribe_all(link[0], link[1]);
        site.catch_up();
    }

    for change in [
        "insert into items select i, 'new', i from generate_series(4, 100) i",
        "update items set id = id + 100; delete from items where id % 3 = 0",
        "truncate items; insert into items values (1, 'again', 0)",
    ] {
        first.execute(change);
        site.assert_streamed(&first, &chain[1..]);
    }
    assert_eq!(last.tables(), ["items"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn databases_that_feed_each_other_do_not_loop() {
    let cluster = Cluster::running("logical_decoding_work_mem = 64kB");
    let [hub, peer] = ["HUB", "PEER"].map(|server| cluster.create_database(server));
    let mut site = Site::serving();
    let branch = site.database("BRANCH");
    hub.execute(EVENTS);
    peer.execute(EVENTS);
    branch.execute(&format!("pragma journal_mode = wal; {EVENTS}"));
    let databases: [&dyn Endpoint; 3] = [&hub, &peer, &branch];
    for database in databases {
        site.connect_primary(database);
    }
    for (from, to) in [(0, 1), (1, 0), (0, 2), (2, 0)] {
        let subscription = subscription(databases[from], databases[to]);
        site.run(&format!("create {subscription} without materialization"));
    }

    for round in 1..=2 {
        hub.execute("insert into events values ('hub')");
        // This one is streamed while it is open, at the hub too.
        peer.execute("insert into events select 'peer' from generate_series(1, 2000)");
        branch.execute("insert into events values ('branch')");
        if round == 2 {
            site.kill();
            site.start();
        }

        // Each wait gives an echo the time to travel at least one more step.
        for _ in 0..databases.len() {
            site.catch_up();
        }
        site.assert_streamed(&hub, &[&peer, &branch]);
        assert_eq!(hub.count("events"), round * 2002);
    }
}
