//! An alternate connection, at either end, gives its tables a queue and threads of their own.

use crate::harness::{Scene, assert_same_table};
use crate::support::wait_until;

/// With no keys, a change that took both paths would show as a second row.
const TABLES: &str = "
    create table bulk as select 0 as n;
    create table urgent as select 0 as n;";

const WRITE_TO_BOTH: &str = "insert into bulk values (i); insert into urgent values (i)";

/// `bulk` takes the usual path and `urgent` the alternate. Each is suspended in turn.
///
/// The paths are named as `suspend` and `resume` want them.
#[track_caller]
fn assert_independent(scene: &mut Scene, usual_path: &str, alternate_path: &str) {
    scene.assert_streamed();

    for (path, held, free) in [
        (usual_path, "bulk", "urgent"),
        (alternate_path, "urgent", "bulk"),
    ] {
        let (site, primary, replicate) = scene.parts();
        let before = replicate.count(held);
        site.run(&format!("suspend {path}"));

        primary.repeat(5, WRITE_TO_BOTH);

        wait_until("the other path delivers", || {
            replicate.count(free) >= before + 5
        });
        assert_same_table(primary, replicate, free);
        assert_eq!(replicate.count(held), before);

        // The two paths are now at different positions, and each must find its own again.
        scene.site.kill();
        scene.site.start();
        scene.site.run(&format!("resume {path}"));
        scene.assert_streamed();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_suspended_path_to_a_replicate_holds_up_no_other() {
    let mut scene = Scene::connected(TABLES);

    scene.site.run(
        "create alternate connection to RDS.shop named RDS.express
         create replication definition bulk with primary at PDS.shop
         create replication definition urgent with primary at PDS.shop
         create subscription bulk_sub for bulk with replicate at RDS.shop
         create subscription urgent_sub for urgent with replicate at RDS.express",
    );

    assert_independent(
        &mut scene,
        "connection to RDS.shop",
        "connection to RDS.express",
    );
    let threads = scene.site.table("admin who");
    assert_eq!(threads.cell("Info", "103 RDS.express", "Name"), "DSI");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_suspended_path_from_a_primary_holds_up_no_other() {
    let mut scene = Scene::connected(TABLES);

    scene.site.run(
        "create alternate connection to PDS.shop named PDS.express with log transfer on
         create replication definition bulk with primary at PDS.shop
         create replication definition urgent with primary at PDS.express
         create subscription bulk_sub for bulk with replicate at RDS.shop
         create subscription urgent_sub for urgent with replicate at RDS.shop",
    );

    assert_independent(
        &mut scene,
        "log transfer from PDS.shop",
        "log transfer from PDS.express",
    );
    let threads = scene.site.table("admin who");
    assert_eq!(threads.cell("Info", "PDS.express", "Name"), "REP AGENT");
}
