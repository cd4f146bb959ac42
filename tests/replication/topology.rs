//! More than one primary or replicate: fans, chains and rings.

use crate::support::{
    Database, ITEMS, Site, assert_mentions, assert_same_rows, assert_same_tables, code, connected,
    replicating, subscription,
};

/// A change that went round twice would show here as a second row.
const EVENTS: &str = "create table events (what);";

fn subscribe_without_copy(site: &Site, primary: &Database, replicate: &Database) {
    site.define_database(primary, "");
    let subscription = subscription(primary, replicate);
    site.run(&format!("create {subscription} without materialization"));
}

fn events(database: &Database) -> Vec<String> {
    database.values("select what from events order by what")
}

#[test]
fn one_primary_feeds_many_replicates() {
    let (site, primary, first) = replicating(ITEMS);
    let mut replicates = vec![first];

    for server in ["SECOND", "THIRD"] {
        let replicate = site.add_replicate(server);
        site.run(&format!("create {}", subscription(&primary, &replicate)));
        primary.execute("insert into items (name) values ('more'); update items set stock = id");
        replicates.push(replicate);
    }

    for replicate in &replicates {
        site.assert_replicated(&primary, replicate);
    }
}

#[test]
fn a_suspended_replicate_holds_up_no_other() {
    let (site, primary, suspended) = replicating(ITEMS);
    let other = site.add_replicate("OTHER");
    site.run(&format!("create {}", subscription(&primary, &other)));
    site.catch_up();
    site.run(&format!("suspend connection to {suspended}"));

    primary.execute("insert into items (name) select randomblob(1000000) from items");

    site.run(&format!("wait for replication to {other} timeout 45"));
    assert_same_tables(&primary, &other);
    assert_eq!(suspended.count("items"), 3);

    site.run(&format!("resume connection to {suspended}"));
    site.assert_replicated(&primary, &suspended);
}

#[test]
fn many_primaries_feed_their_own_tables_in_one_replicate() {
    let (site, shop, replicate) = replicating(ITEMS);
    let diary = site.add_primary("DIARY", EVENTS);
    site.subscribe(&diary, &replicate);

    shop.execute("delete from items where id = 1");
    diary.execute("insert into events values ('sold')");

    site.assert_replicated(&shop, &replicate);
    site.assert_replicated(&diary, &replicate);
}

#[test]
fn many_primaries_feed_one_table_across_a_crash() {
    let (mut site, east, replicate) = replicating(EVENTS);
    let west = site.add_primary("WEST", EVENTS);
    subscribe_without_copy(&site, &west, &replicate);

    east.execute("insert into events values ('east 1')");
    west.execute("insert into events values ('west 1'), ('west 2')");
    site.catch_up();
    site.kill();
    east.execute("insert into events values ('east 2')");
    west.execute("delete from events where what = 'west 1'");
    site.start();

    site.catch_up();
    assert_eq!(events(&replicate), ["east 1", "east 2", "west 2"]);
}

#[test]
fn a_fresh_copy_from_one_primary_spares_the_rows_of_another() {
    let (site, east, replicate) = replicating(EVENTS);
    let west = site.add_primary("WEST", EVENTS);
    subscribe_without_copy(&site, &west, &replicate);
    east.execute("insert into events values ('east')");
    west.execute("insert into events values ('west')");
    site.catch_up();

    east.execute("alter table events add column note");

    site.await_halt(code::COPY_NEEDED);
    assert_eq!(events(&replicate), ["east", "west"]);
}

#[test]
fn a_fresh_copy_spares_the_rows_that_a_dropped_subscription_left() {
    let (site, east, replicate) = replicating(EVENTS);
    let west = site.add_primary("WEST", EVENTS);
    west.execute("insert into events values ('west')");
    site.subscribe(&west, &replicate);
    site.catch_up();
    site.run(&format!(
        "drop {} without purge",
        subscription(&west, &replicate)
    ));

    east.execute("alter table events add column note");

    assert_mentions(&site.await_halt(code::COPY_NEEDED), &["events", "resync"]);
    assert_eq!(events(&replicate), ["west"]);
}

#[test]
fn a_table_cannot_reach_one_file_through_two_connections() {
    let (site, primary, replicate) = replicating(EVENTS);
    let twin = Database::at("TWIN", replicate.path().to_owned());
    site.run(&format!(
        "create connection to {twin} set url to '{}'",
        twin.url()
    ));

    site.run_failing(
        &format!("create {}", subscription(&primary, &twin)),
        code::IN_USE,
    );

    primary.execute("insert into events values ('once')");
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_replicate_feeds_a_further_replicate() {
    let site = Site::serving();
    let first = site.add_primary("FIRST", ITEMS);
    let middle = site.add_primary("MIDDLE", "");
    let last = site.add_replicate("LAST");
    site.subscribe(&first, &middle);
    site.catch_up();
    site.subscribe(&middle, &last);
    site.assert_replicated(&first, &last);

    first.execute("replace into items values (1, 'screw', 0); update items set id = id + 10");
    site.assert_replicated(&first, &last);

    first.execute("alter table items add column colour default 'grey'");
    first.execute("update items set colour = 'red' where id = 11");
    site.assert_replicated(&first, &last);
}

#[test]
fn a_table_subscription_and_a_database_subscription_share_a_primary() {
    let (site, primary, whole) = connected(ITEMS);
    let part = site.add_replicate("PART");
    site.subscribe(&primary, &whole);
    site.catch_up();
    primary.execute("update items set stock = stock + 1");

    site.subscribe_to_table("items", "", &part, "where stock > 25");
    site.catch_up();
    primary.execute("update items set stock = 50 - stock");

    site.assert_replicated(&primary, &whole);
    assert_same_rows(
        &primary,
        "select * from items where stock > 25",
        &part,
        "items",
    );
}

/// Each database feeds the next, and the last feeds the first.
fn assert_ring_does_not_loop(servers: &[&str]) {
    let site = Site::serving();
    let ring: Vec<Database> = servers
        .iter()
        .map(|name| site.add_primary(name, EVENTS))
        .collect();
    for (index, database) in ring.iter().enumerate() {
        subscribe_without_copy(&site, database, &ring[(index + 1) % ring.len()]);
    }

    for database in &ring {
        database.execute(&format!(
            "insert into events values ('{}')",
            database.server()
        ));
    }

    // Each wait gives an echo the time to travel at least one more step.
    for _ in 0..=ring.len() {
        site.catch_up();
    }
    for database in &ring {
        assert_eq!(events(database), servers, "at {database}");
    }
}

#[test]
fn two_databases_feed_each_other_without_looping() {
    assert_ring_does_not_loop(&["EAST", "WEST"]);
}

#[test]
fn a_ring_of_three_does_not_loop() {
    assert_ring_does_not_loop(&["A", "B", "C"]);
}
