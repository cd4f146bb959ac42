//! Hibernation, and the check that all is quiet.

use super::{SHOP, await_queued, health};
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kinds, Stage};
use crate::support::routes::Pair;
use crate::support::{assert_mentions, code};

on_each_kind!(
    hibernation_outlasts_a_crash_and_changes_no_switch,
    quiet_means_that_all_is_delivered
);

fn hibernation_outlasts_a_crash_and_changes_no_switch(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    stage
        .site
        .run("suspend distributor PDS.shop sysadmin hibernate_on, 'mine'");
    stage.primary.execute("delete from items where id = 1");
    stage.crash();
    let (site, primary, replicate) = stage.parts();
    let down = || site.table("admin who_is_down").column("Name").join(", ");

    assert_eq!(health(site, "Mode"), "HIBERNATION");
    assert_mentions(&down(), &["REP AGENT", "DIST", "DSI"]);
    assert_eq!(site.table("admin who, sqm, 101, 1").column("Writes"), ["0"]);
    for command in [
        "wait for replication",
        "resume distributor PDS.shop",
        "drop connection to RDS.shop",
        &format!("resync {}", stage.subscription()),
        "sysadmin hibernate_on, 'other'",
        "sysadmin hibernate_off",
    ] {
        let error = site.run_failing(command, code::HIBERNATING);
        assert_mentions(&error, &["sysadmin hibernate_off, 'mine'"]);
    }

    site.run("sysadmin hibernate_off, 'mine'");
    assert_eq!(health(site, "Mode"), "NORMAL");
    assert_eq!(down(), "DIST, SQT");
    site.run("resume distributor PDS.shop");
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_wait_from_across_a_route_learns_of_hibernation() {
    let pair = Pair::replicating(SHOP);
    pair.rrs.run("sysadmin hibernate_on");
    pair.primary.execute("delete from items where id = 1");

    assert_mentions(&pair.prs.await_halt(code::HIBERNATING), &["'rrs'"]);
    assert_eq!(pair.replicate.count("items"), 2);

    pair.rrs.run("sysadmin hibernate_off");
    pair.assert_replicated();
}

fn quiet_means_that_all_is_delivered(kinds: Kinds) {
    let stage = Stage::replicating(kinds, SHOP);
    let (site, primary, replicate) = stage.parts();
    let [check] = recipe("queues.md", "Check that all is quiet");
    site.run("suspend connection to RDS.shop");
    primary.execute("delete from items where id = 1");
    site.run_failing("admin quiesce_check", code::NOT_QUIET);
    await_queued(site, "102, 0", "delete");

    let error = site.run_failing(&check, code::NOT_QUIET);
    assert_mentions(
        &error,
        &[
            "Can't Quiesce. Queue 102:0 has not been read out.",
            "suspended",
        ],
    );

    site.resume(replicate);
    crate::support::wait_until("it is quiet", || site.try_run(&check).succeeded());
    assert_eq!(replicate.value("select count(*) from items"), "1");
    assert_eq!(health(site, "Quiesce"), "TRUE");
}
