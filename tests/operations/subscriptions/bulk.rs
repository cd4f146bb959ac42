//! `define`, `activate` and `validate subscription`.

use super::{SHOP, SHOP_COPY, defined};
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

on_each_kind!(
    a_replicate_is_loaded_by_hand_while_its_changes_wait,
    a_defined_subscription_takes_nothing_beside_one_that_flows,
);

fn a_replicate_is_loaded_by_hand_while_its_changes_wait(kinds: Kinds) {
    let [begin, finish] = recipe("subscriptions.md", "Loading by hand");
    let mut stage = defined(kinds, SHOP);

    stage.site.run(&begin);
    stage
        .primary
        .execute("update items set stock = stock + 1; delete from events where id = 1");
    stage.crash();
    assert_mentions(&stage.check_shop_copy(), &["is ACTIVE", "suspended"]);
    stage
        .replicate
        .execute(&format!("{SHOP} insert into items values (9, 9)"));
    stage.site.run(&finish);

    stage.site.catch_up();
    stage.assert_same("events");
    let items = stage.replicate.rows("select * from items order by id");
    assert_eq!(items, ["1|11", "2|21", "9|9"]);
    assert_mentions(&stage.check_shop_copy(), &["is VALID"]);
}

fn a_defined_subscription_takes_nothing_beside_one_that_flows(kinds: Kinds) {
    let stage = Stage::connected(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    let about = |verb: &str, name: &str| {
        format!("{verb} subscription {name} for items with replicate at RDS.shop")
    };
    let items = || replicate.rows("select * from items order by id");
    site.run("create replication definition items with primary at PDS.shop");

    site.run(&format!("{} where id > 1", about("define", "high")));
    site.run(&format!("{} where id = 1", about("create", "low")));
    site.catch_up();
    primary.execute("update items set stock = 0");

    site.catch_up();
    assert_eq!(items(), ["1|0"]);
    assert_eq!(
        site.table("rs_helpsub").column("Status at RRS"),
        ["DEFINED", "VALID"]
    );

    replicate.execute("insert into items values (2, 0)");
    site.run(&about("activate", "high"));
    primary.execute("update items set stock = 5");
    site.catch_up();
    assert_eq!(items(), ["1|5", "2|5"]);
}

#[test]
fn the_steps_are_refused_out_of_order() {
    let stage = defined((Kind::Sqlite, Kind::Sqlite), SHOP);
    let (site, primary, replicate) = stage.parts();
    site.run(&format!("define {SHOP_COPY}"));
    primary.execute(
        "create table later (n); insert into later values (1); update items set stock = 0",
    );
    site.catch_up();
    assert!(replicate.tables().is_empty());

    for verb in ["validate", "resync", "suspend", "resume"] {
        let error = site.run_failing(&format!("{verb} {SHOP_COPY}"), code::BAD_VALUE);
        assert_mentions(&error, &["activate subscription"]);
    }
    site.run_failing(&format!("define {SHOP_COPY}"), code::ALREADY_EXISTS);
    site.run(&format!("activate {SHOP_COPY} validate {SHOP_COPY}"));
    for verb in ["activate", "validate"] {
        site.run_failing(&format!("{verb} {SHOP_COPY}"), code::BAD_VALUE);
    }
}

#[test]
fn a_file_copy_of_the_primary_serves_as_the_load() {
    let [begin, finish] = recipe("subscriptions.md", "Loading by hand");
    let stage = defined((Kind::Sqlite, Kind::Sqlite), SHOP);
    let (primary, replicate) = (stage.site.database("PDS"), stage.site.database("RDS"));
    stage.site.run(&begin);
    replicate.restore_in_place(&primary);
    primary.execute("update items set stock = 0");

    assert_mentions(&stage.site.run(&finish), &["removed the capture triggers"]);

    stage.assert_caught_up();
}
