//! Leaving: dropping everything, or `repsh detach`, gives a database back as it was.

use std::fs;

use crate::support::{Database, ITEMS, Site, assert_same_tables, connected, subscription};

/// A replicating pair, and the schema that the application gave the primary.
fn replicating_with_own_schema() -> (Site, Database, Database, Vec<String>) {
    let (site, primary, replicate) = connected(ITEMS);
    let untouched = site.database("UNTOUCHED");
    untouched.execute(ITEMS);

    site.subscribe(&primary, &replicate);
    primary.execute("update items set stock = 0");
    site.catch_up();
    assert_ne!(primary.schema(), untouched.schema());
    assert_ne!(replicate.schema(), untouched.schema());
    (site, primary, replicate, untouched.schema())
}

#[test]
fn dropping_everything_leaves_both_schemas_as_the_application_made_them() {
    let (site, primary, replicate, own_schema) = replicating_with_own_schema();

    site.run(&format!(
        "drop {} without purge
         drop database replication definition all_of_PDS with primary at PDS.shop
         drop connection to RDS.shop
         drop connection to PDS.shop",
        subscription(&primary, &replicate)
    ));

    assert_eq!(primary.schema(), own_schema);
    assert_eq!(replicate.schema(), own_schema);
    assert_same_tables(&primary, &replicate);
    assert_eq!(fs::read_dir(site.home().join("queues")).unwrap().count(), 0);
}

#[test]
fn detach_cleans_databases_whose_home_is_gone() {
    let (mut site, primary, replicate, own_schema) = replicating_with_own_schema();
    site.kill();
    fs::remove_dir_all(site.home()).unwrap();

    for database in [&primary, &replicate] {
        site.spawn(&["detach", &database.url()])
            .finish()
            .assert_success();
        assert_eq!(database.schema(), own_schema);
    }

    assert_same_tables(&primary, &replicate);
    assert!(!site.home().exists());
}

#[test]
fn detach_spares_the_objects_of_an_application_that_also_uses_the_rs_prefix() {
    let site = Site::new();
    let database = site.database("PDS");
    database.execute(
        "create table rs_orders (id);
         create trigger rs_check before insert on rs_orders begin select 1; end;",
    );
    let schema = database.schema();

    site.spawn(&["detach", &database.url()])
        .finish()
        .assert_success();

    assert_eq!(database.schema(), schema);
}

#[test]
fn detach_refuses_a_missing_file_and_does_not_create_it() {
    let site = Site::new();
    let missing = site.database("MISSING");

    let outcome = site.spawn(&["detach", &missing.url()]).finish();

    assert_eq!(outcome.exit_code, Some(1), "{outcome}");
    assert!(outcome.stderr.contains("MISSING.db"), "{outcome}");
    assert!(!missing.path().exists());
}
