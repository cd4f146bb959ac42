//! Runs the scripts in `scripts/examples/` against real databases.

use std::fs;

use crate::support::{Database, ITEMS, Site, assert_mentions, assert_same_tables};

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/examples");

/// A running site that has run `copy-database.rcl`, with its primary and replicate.
fn copied() -> (Site, Database, Database) {
    let site = Site::serving();
    let primary = Database::at("PDS", site.path("shop.db"));
    primary.execute(ITEMS);
    run_example(&site, "copy-database.rcl");

    let replicate = Database::at("RDS", site.path("copy.db"));
    (site, primary, replicate)
}

#[track_caller]
fn run_example(site: &Site, name: &str) -> String {
    let path = format!("{DIRECTORY}/{name}");
    let outcome = site.spawn(&["--retserverror", "-i", &path]).finish();
    outcome.assert_success();
    outcome.stdout
}

#[test]
fn every_example_has_a_test() {
    for entry in fs::read_dir(DIRECTORY).unwrap() {
        let name = entry.unwrap().file_name();
        assert_mentions(include_str!("examples.rs"), &[&format!("{name:?}")]);
    }
}

#[test]
fn a_database_is_copied_and_kept_current() {
    let (site, primary, replicate) = copied();
    assert_same_tables(&primary, &replicate);

    primary.execute("update items set stock = 0 where id = 2");
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn only_the_chosen_rows_and_columns_are_copied() {
    let (site, _primary, _replicate) = copied();
    run_example(&site, "filter-table.rcl");

    let reorders = Database::at("BUYING", site.path("buying.db"));
    assert_eq!(reorders.columns("low_stock"), ["id", "stock"]);
    assert_eq!(reorders.values::<i64>("select id from low_stock"), [1, 2]);
}

#[test]
fn changes_wait_during_maintenance_and_arrive_after_it() {
    let (site, primary, replicate) = copied();
    run_example(&site, "pause-replicate.rcl");
    primary.execute("insert into items values (4, 'rivet', 40)");
    assert_mentions(
        &run_example(&site, "morning-check.rcl"),
        &["SUSPECT", "RDS.shop"],
    );
    assert_eq!(replicate.count("items"), 3);

    run_example(&site, "resume-replicate.rcl");
    assert_same_tables(&primary, &replicate);
    assert_mentions(&run_example(&site, "morning-check.rcl"), &["HEALTHY"]);
}

#[test]
fn a_damaged_table_is_copied_afresh() {
    let (site, primary, replicate) = copied();
    replicate.execute("delete from items where id = 1");
    run_example(&site, "resync-table.rcl");
    assert_same_tables(&primary, &replicate);
}

#[test]
fn removing_replication_leaves_the_rows_and_nothing_else() {
    let (site, primary, replicate) = copied();
    run_example(&site, "remove-replication.rcl");
    for database in [primary, replicate] {
        let names: Vec<String> = database.values("select name from sqlite_schema");
        assert_eq!(names, ["items"]);
        assert_eq!(database.count("items"), 3);
    }
}
