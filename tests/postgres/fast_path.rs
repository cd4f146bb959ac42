//! Net changes and bulk apply: on by default, under the DBA's control, and never wrong.

use crate::harness::{ITEMS, Scene};
use crate::readings::Readings;
use crate::support::Database;

const REPLICATES: [u64; 2] = [102, 103];

/// Plays a backlog to both kinds of replicate, and returns what it added to the counters.
#[track_caller]
fn play(scene: &Scene, sqlite: &Database, transactions: u32, statements: &str) -> Readings {
    let (site, primary, replicate) = scene.parts();
    site.run("admin statistics, reset");
    site.as_backlog(&[replicate, sqlite], transactions, || {
        primary.repeat(transactions, statements);
    });
    site.assert_streamed(primary, &[replicate, sqlite]);
    Readings::take(site)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backlog_is_compiled_and_applied_in_bulk_as_the_parameters_say() {
    let scene = Scene::replicating(ITEMS);
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");
    let set = |name, value| {
        site.tune(replicate, &[(name, value)]);
        site.tune(&sqlite, &[(name, value)]);
    };
    let counted = |count, statements, counter| {
        let readings = play(&scene, &sqlite, count, statements);
        REPLICATES.map(|id| readings.at(id, counter))
    };
    let hot_row = "update items set stock = stock + 1 where id = 1";
    let new_row = "insert into items select max(id) + 1 from items";

    let by_default = play(&scene, &sqlite, 200, hot_row);
    for id in REPLICATES {
        assert!(by_default.at(id, "DSIEXEC CmdsCompiled") >= 150.0, "{id}");
        let net = by_default.at(id, "DSIEXEC NetCmds");
        assert!((1.0..20.0).contains(&net), "{id} has {net}");
    }
    set("dsi_compile_max_cmds", "10");
    let net = counted(200, hot_row, "DSIEXEC NetCmds");
    assert!(net.iter().all(|&count| count >= 15.0), "{net:?}");
    set("dsi_compile_max_cmds", "10000");

    let bulk = counted(200, new_row, "DSIEXEC BulkCmds");
    assert!(bulk.iter().all(|&count| count >= 150.0), "{bulk:?}");
    assert_eq!(counted(10, new_row, "DSIEXEC BulkCmds"), [0.0; 2]);
    set("dsi_bulk_threshold", "500");
    assert_eq!(counted(200, new_row, "DSIEXEC BulkCmds"), [0.0; 2]);
    set("dsi_bulk_threshold", "20");
    set("dsi_bulk_copy", "off");
    assert_eq!(counted(200, new_row, "DSIEXEC BulkCmds"), [0.0; 2]);

    set("dsi_compile_enable", "off");
    assert_eq!(counted(200, hot_row, "DSIEXEC CmdsCompiled"), [0.0; 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_swap_of_unique_values_that_net_changes_cannot_make_is_applied_in_order() {
    let scene = Scene::replicating(
        "create table users (id int primary key, email text unique);
         insert into users select i, 'user' || i from generate_series(1, 60) i",
    );
    let sqlite = scene.site.copy_to_sqlite(&scene.primary, "LDS");

    let readings = play(
        &scene,
        &sqlite,
        30,
        "update users set email = 'spare' where id = i;
         update users set email = 'user' || i where id = i + 30;
         update users set email = 'user' || i + 30 where id = i",
    );

    assert!(readings.total("DSIEXEC CompileRetries") > 0.0);
}
