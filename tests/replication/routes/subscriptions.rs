//! A subscription at the far end of a route works as one beside its primary does.

use crate::support::routes::Pair;
use crate::support::{
    ITEMS, Site, assert_mentions, assert_same_rows, assert_same_tables, code, subscription,
};

#[test]
fn values_of_every_kind_are_copied_and_then_followed() {
    let pair = Pair::replicating(
        "create table t (id integer primary key autoincrement, v);
         create index by_v on t (v);
         create table keyless (a, b);
         insert into t (v) values (null), (-9223372036854775808), (0.1), (''), ('Łódź'), (x'00ff');
         insert into keyless values (1, 1), (1, 1);",
    );
    pair.assert_replicated();
    assert_mentions(&pair.replicate.schema().join("\n"), &["by_v"]);

    pair.primary.execute(
        "insert into t (v) values (randomblob(3000000)), (cast(x'ff00' as text));
         update t set v = 1e300 where id = 1;
         delete from keyless where rowid = 1;",
    );
    pair.assert_replicated();
}

#[test]
fn a_filter_and_new_names_apply_at_the_far_end() {
    let pair = Pair::routed(ITEMS);
    pair.prs.run(
        "create replication definition stocked with primary at PDS.shop
         with primary table named items with replicate table named goods (id, stock as amount)",
    );
    pair.rrs
        .run("create subscription s for stocked with replicate at RDS.shop where name != 'nut'");
    pair.rrs.catch_up();

    pair.primary.execute(
        "update items set name = 'nut' where id = 1; update items set name = 'cog' where id = 2",
    );
    pair.rrs.catch_up();

    let wanted = "select id, stock from items where name != 'nut'";
    assert_same_rows(&pair.primary, wanted, &pair.replicate, "goods");
}

#[test]
fn only_subscribed_tables_are_captured_and_sent() {
    let pair = Pair::routed(&format!("{ITEMS} create table private (word);"));
    pair.prs
        .run("create replication definition items with primary at PDS.shop");
    pair.rrs
        .run("create subscription s for items with replicate at RDS.shop");

    let triggers = "select distinct tbl_name from sqlite_master where type = 'trigger' and tbl_name not like 'rs%'";
    assert_eq!(pair.primary.values::<String>(triggers), ["items"]);
}

#[test]
fn new_and_altered_tables_are_followed() {
    let pair = Pair::replicating(ITEMS);

    pair.primary.execute(
        "create table notes (body); insert into notes values ('first');
         alter table items add column colour default 'grey'; update items set colour = 'red' where id = 1",
    );
    pair.assert_replicated();

    pair.primary
        .execute("insert into notes values ('second'); update items set colour = 'blue'");
    pair.assert_replicated();
}

#[test]
fn a_second_subscription_joins_while_the_first_flows() {
    let pair = Pair::replicating(ITEMS);
    let (local, second) = (
        pair.prs.add_replicate("LOCAL"),
        pair.rrs.add_replicate("SECOND"),
    );
    pair.primary.execute("update items set stock = 1");

    pair.rrs
        .run(&format!("create {}", subscription(&pair.primary, &second)));
    pair.prs
        .run(&format!("create {}", subscription(&pair.primary, &local)));
    pair.primary.execute("update items set stock = stock + 1");
    pair.prs.catch_up();

    for replicate in [&pair.replicate, &second, &local] {
        assert_same_tables(&pair.primary, replicate);
    }
    pair.prs.run(&format!(
        "drop {} without purge",
        subscription(&pair.primary, &local)
    ));
    pair.primary.execute("update items set stock = stock + 1");
    pair.assert_replicated();
}

#[test]
fn what_a_far_subscription_uses_cannot_be_dropped() {
    let pair = Pair::replicating(ITEMS);
    let definition = "drop database replication definition all_of_PDS with primary at PDS.shop";
    for command in [
        definition,
        "drop connection to PDS.shop",
        "drop route to rrs",
    ] {
        pair.prs.run_failing(command, code::IN_USE);
    }

    pair.rrs
        .run(&format!("drop {} without purge", pair.subscription()));
    pair.prs.run(definition);

    assert_eq!(pair.primary.schema().len(), 1, "capture is removed");
    assert_eq!(pair.rrs.table("rs_helpdb").column("dsname"), ["RDS"]);
}

#[test]
fn a_subscription_dropped_while_the_route_is_down_is_ended_later() {
    let mut pair = Pair::replicating(ITEMS);
    pair.prs.stop();

    let answer = pair
        .rrs
        .run(&format!("drop {} without purge", pair.subscription()));
    pair.prs.start();

    assert_mentions(&answer, &["until it can be told"]);
    crate::support::wait_until("capture is removed", || pair.primary.schema().len() == 1);
}

#[test]
fn two_servers_replicate_to_each_other_without_an_echo() {
    let sites = ["east", "west"].map(Site::taking_sources);
    let databases = [
        sites[0].add_primary("EAST", ITEMS),
        sites[1].add_primary("WEST", ITEMS),
    ];
    for (from, to, name) in [(0, 1, "west"), (1, 0, "east")] {
        sites[from].create_route(name, sites[to].address());
        sites[from].define_database(&databases[from], "");
        let subscription = subscription(&databases[from], &databases[to]);
        sites[to].run(&format!("create {subscription} without materialization"));
    }
    sites.iter().for_each(Site::catch_up);

    databases[0].execute("insert into items values (4, 'from the east', 0)");
    databases[1].execute("insert into items values (5, 'from the west', 0)");
    sites.iter().chain(&sites).for_each(Site::catch_up);

    assert_same_tables(&databases[0], &databases[1]);
    assert_eq!(databases[0].count("items"), 5);
}

#[test]
fn a_name_that_is_taken_at_the_far_end_is_left_as_it_is() {
    let (prs, rrs) = (Site::listening("prs"), Site::taking_sources("rrs"));
    let own = rrs.add_replicate("PDS");
    prs.create_route("rrs", rrs.address());

    prs.define_database(&prs.add_primary("PDS", ITEMS), "");

    assert_mentions(
        &rrs.log(),
        &["PDS.shop of server 'prs' cannot be used here"],
    );
    assert_mentions(
        &rrs.run("admin config, 'connection', PDS, shop, url"),
        &[&own.url()],
    );
}
