//! Set-ups that would lose rows or harm an application are refused when they are asked for.

use crate::harness::{ITEMS, Scene, subscription};
use crate::support::{assert_mentions, code};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_full_identity_is_not_set_beside_another_publications_column_list() {
    let scene = Scene::connected(&format!(
        "{ITEMS}; create publication theirs for table items (id, name)"
    ));
    let (site, primary, _) = scene.parts();
    site.run("create replication definition items with primary at PDS.shop");

    let filtered = "create subscription s for items with replicate at RDS.shop where stock > 5";
    assert_mentions(
        &site.run_failing(filtered, code::CANNOT_CAPTURE),
        &["theirs"],
    );

    primary.execute("update items set stock = 0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unlogged_table_at_the_replicate_is_refused_until_it_is_logged() {
    let scene = Scene::connected("create table t as select 1 as n");
    let (site, primary, replicate) = scene.parts();
    replicate.execute("create unlogged table t (n int)");
    let subscribe = format!("create {}", subscription(primary, replicate));

    assert_mentions(
        &site.run_failing(&subscribe, code::DATABASE),
        &["alter table t set logged"],
    );

    replicate.execute("alter table t set logged");
    site.run(&subscribe);
    scene.assert_streamed();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_name_that_postgresql_would_cut_short_is_refused() {
    let scene = Scene::connected(ITEMS);
    let name = "x".repeat(64);
    scene.site.run(&format!(
        "create replication definition items with primary at PDS.shop with replicate table named {name}"
    ));

    let subscribe = "create subscription s for items with replicate at RDS.shop";
    assert_mentions(
        &scene.site.run_failing(subscribe, code::BAD_VALUE),
        &["too long"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_cannot_reach_one_replicate_by_two_paths() {
    let scene = Scene::replicating(ITEMS);
    scene.site.run(
        "create alternate connection to PDS.shop named PDS.express with log transfer on
         create replication definition items with primary at PDS.express",
    );

    let subscribe =
        "create subscription s for items with replicate at RDS.shop without materialization";
    scene.site.run_failing(subscribe, code::IN_USE);
}
