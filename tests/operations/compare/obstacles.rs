//! A table that cannot be compared never passes as equal.

use super::{COMPARE, REPAIR, SHOP, compare};
use crate::on_each_kind;
use crate::stage::{Kinds, Stage};
use crate::support::{Site, assert_mentions, code, replicating};

const UNKNOWN: &str = "items NULL NULL NULL NULL NULL";

on_each_kind!(
    each_obstacle_fails_the_command_and_the_other_tables_are_compared,
    a_column_on_its_way_is_no_difference
);

fn each_obstacle_fails_the_command_and_the_other_tables_are_compared(kinds: Kinds) {
    let stage = Stage::connected(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    site.run_failing(COMPARE, code::UNKNOWN_OBJECT);
    site.subscribe_all(primary, replicate);
    site.catch_up();
    let mistyped = site.run_failing(&format!("{COMPARE}, 'itms'"), code::UNKNOWN_OBJECT);
    assert_mentions(&mistyped, &["Did you mean 'items'?"]);

    site.run("suspend log transfer from PDS.shop");
    let found = compare(site, COMPARE, &[code::HALTED]);
    assert_eq!(found.rows[0], UNKNOWN);
    site.run("resume log transfer from PDS.shop");

    let items = format!("{} table 'items'", stage.subscription());
    site.run(&format!("suspend {items}"));
    let found = compare(site, REPAIR, &[code::COPY_NEEDED]);
    assert_eq!(found.rows, [UNKNOWN, "visits 3 3 0 0 0"]);
    site.run(&format!("resume {items}\nresync {items}"));
    site.catch_up();

    for (damage, reason) in [
        ("alter table items drop column stock", "no column 'stock'"),
        ("drop table items", "no table 'items'"),
    ] {
        replicate.execute(damage);
        let found = compare(site, REPAIR, &[code::DATABASE]);
        assert_eq!(found.rows, [UNKNOWN, "visits 3 3 0 0 0"]);
        assert_mentions(&found.output, &[reason, "resync"]);
    }

    site.run("suspend connection to RDS.shop");
    site.run(&format!("resync {items}"));
    let found = compare(site, COMPARE, &[code::COPY_NEEDED]);
    assert_eq!(found.rows, [UNKNOWN, "visits 3 3 0 0 0"]);
}

fn a_column_on_its_way_is_no_difference(kinds: Kinds) {
    let stage = Stage::connected(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("create table items (id integer primary key, name text, stock integer)");
    site.run(
        "create replication definition items with primary at PDS.shop (id, name)
         create subscription s for items with replicate at RDS.shop
         wait for replication
         suspend connection to RDS.shop",
    );
    primary.execute("update items set name = 'pin' where id = 1");
    site.run("alter replication definition items add stock");

    let found = compare(site, REPAIR, &[code::COPY_NEEDED]);
    assert_eq!(found.rows, [UNKNOWN]);
    site.resume(replicate);
    site.catch_up();
    assert_eq!(compare(site, COMPARE, &[]).rows, ["items 4 4 0 0 0"]);
}

#[test]
fn a_primary_that_takes_ltl_has_no_rows_to_read() {
    let site = Site::serving();
    site.add_replicate("RDS");
    site.run(
        "create connection to APP.shop with log transfer on
         create replication definition items with primary at APP.shop (id int) primary key (id)
         create subscription s for items with replicate at RDS.shop",
    );
    site.catch_up();

    let found = compare(&site, COMPARE, &[code::NOT_SUPPORTED]);
    assert_eq!(found.rows, [UNKNOWN]);
}

#[test]
fn the_rows_of_another_connection_are_not_taken_for_extra_ones() {
    let (site, _, replicate) = replicating(SHOP);
    site.add_primary(
        "OTHER",
        "create table items (id integer primary key, name text, stock integer)",
    );
    site.run(&format!(
        "create connection to AGAIN.shop set url to '{}'
         create replication definition items with primary at OTHER.shop
         create subscription s for items with replicate at AGAIN.shop without materialization",
        replicate.url()
    ));
    site.catch_up();
    replicate.execute("insert into items values (9, 'theirs', 1)");

    let found = compare(&site, REPAIR, &[code::NOT_SUPPORTED]);
    assert_eq!(found.rows[0], UNKNOWN);
    assert_eq!(replicate.count("items"), 5);
}
