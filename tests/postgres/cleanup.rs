//! What subscribing adds to the databases, and that leaving gives them back as they were.

use std::fs;

use crate::harness::{Endpoint, Scene, assert_same, subscription};
use crate::support::assert_mentions;

const TABLES: &str = "
    create table deferred (id int primary key deferrable);
    create table keyed (id int primary key, region int);
    create table keyless (n int);
    create table was_full (n int);
    alter table was_full replica identity full;";

const ROWS: &str = "
    insert into deferred values (1);
    insert into keyed values (1, 5);
    insert into keyless values (1);
    insert into was_full values (1);";

/// Both sides have the same tables from the DBA. Also returns their dump before repsh came.
fn with_own_schema() -> (Scene, Vec<String>) {
    let scene = Scene::connected(&format!("{TABLES}{ROWS}"));
    scene.replicate.execute(TABLES);
    let untouched = scene.cluster.create_database("UNTOUCHED");
    untouched.execute(TABLES);
    (scene, untouched.schema())
}

fn tables_with_full_identity(scene: &Scene) -> Vec<String> {
    let query = "select relname from pg_class where relreplident = 'f' order by 1";
    scene.primary.rows(query)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_slot_and_the_publication_last_from_the_first_subscription_to_the_last() {
    let (scene, own_schema) = with_own_schema();
    let (site, primary, replicate) = scene.parts();
    assert!(primary.slots().is_empty());

    let printed = site.subscribe_all(primary, replicate);
    site.catch_up();

    let name = primary.value("select pubname from pg_publication where not puballtables");
    let digits = name.strip_prefix("repsh_").unwrap();
    assert!(digits.len() == 16 && u64::from_str_radix(digits, 16).is_ok());
    assert_eq!(primary.slots(), [name.as_str()]);
    assert_mentions(&printed, &[&name]);
    let without_usable_key = ["deferred", "keyless", "was_full"];
    assert_eq!(tables_with_full_identity(&scene), without_usable_key);
    assert_eq!(
        replicate.rows("select tablename from pg_tables where schemaname = 'repsh' order by 1"),
        ["rs_created", "rs_lastcommit", "rs_snapshots"]
    );

    let filtered = site.add_replicate("LDS");
    site.subscribe_to_table("keyed", "", &filtered, "where region = 5");
    site.catch_up();
    let everything = subscription(primary, replicate);
    site.run(&format!("drop {everything} without purge"));
    assert_eq!(primary.slots(), [name]);
    assert_eq!(tables_with_full_identity(&scene), ["keyed", "was_full"]);

    site.run("drop subscription keyed_sub for keyed with replicate at LDS.shop without purge");
    assert!(primary.slots().is_empty());
    assert_eq!(primary.count("pg_publication"), 0);

    site.run(
        "drop replication definition keyed
         drop database replication definition all_of_PDS with primary at PDS.shop
         drop connection to RDS.shop
         drop connection to PDS.shop",
    );
    assert_eq!(primary.schema(), own_schema);
    assert_eq!(replicate.schema(), own_schema);
    assert_same(primary, replicate);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn detach_cleans_databases_whose_home_is_gone_and_spares_what_is_not_ours() {
    let (mut scene, own_schema) = with_own_schema();
    scene.subscribe();
    scene.site.kill();
    let (site, primary, replicate) = scene.parts();
    fs::remove_dir_all(site.home()).unwrap();
    primary.await_idle_slots();
    primary.execute(
        "create publication repsh_fans for table keyed;
         select pg_create_logical_replication_slot('repsh_fans', 'pgoutput')",
    );

    for database in [primary, replicate] {
        let detach = site.spawn(&["detach", &database.url()]);
        detach.finish().assert_success();
    }

    assert_eq!(primary.slots(), ["repsh_fans"]);
    primary.execute("drop publication repsh_fans");
    assert_eq!(primary.schema(), own_schema);
    assert_eq!(replicate.schema(), own_schema);
    assert_same(primary, replicate);
}
