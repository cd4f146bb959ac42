//! Whatever loses changes on the way is reported at the replicate's server, and a resync mends it.

use crate::support::routes::Pair;
use crate::support::{ITEMS, assert_mentions, code, wait_until};

fn change_and_settle(pair: &Pair, sql: &str) {
    pair.primary.execute(sql);
    pair.assert_replicated();
    wait_until("the route's queue is released", || {
        pair.prs.table("admin health").column("Quiesce") == ["TRUE"]
    });
}

fn assert_resync_mends(pair: &Pair) {
    pair.rrs.run(&format!("resync {}", pair.subscription()));
    pair.assert_replicated();
    pair.primary.execute("update items set stock = stock + 1");
    pair.assert_replicated();
}

#[test]
fn a_primary_that_was_put_back() {
    let mut pair = Pair::replicating(ITEMS);
    let backup = pair.primary.back_up();
    change_and_settle(&pair, "delete from items where id = 1");

    pair.prs.stop();
    pair.primary.restore_file(&backup);
    pair.prs.start();

    assert_mentions(&pair.rrs.await_halt(code::PRIMARY_GAP), &["'prs'"]);
    assert_resync_mends(&pair);
}

#[test]
fn a_primary_that_was_put_back_together_with_its_server() {
    let mut pair = Pair::replicating(ITEMS);
    change_and_settle(&pair, "update items set stock = 0");
    pair.prs.back_up_home();
    let backup = pair.primary.back_up();
    change_and_settle(&pair, "delete from items where id < 3");

    pair.prs.restore_home();
    pair.primary.restore_file(&backup);
    pair.prs.start();

    pair.rrs.await_halt(code::PRIMARY_GAP);
    assert_resync_mends(&pair);
}

#[test]
fn a_replicate_that_was_put_back_together_with_its_server() {
    let mut pair = Pair::replicating(ITEMS);
    pair.rrs.back_up_home();
    let backup = pair.replicate.back_up();
    change_and_settle(&pair, "delete from items where id = 1");

    pair.rrs.restore_home();
    pair.replicate.restore_file(&backup);
    pair.rrs.start();

    assert_mentions(
        &pair.rrs.await_halt(code::COPY_NEEDED),
        &["lost on their way"],
    );
    assert_eq!(
        pair.rrs.table("admin health").column("Loss Status"),
        ["SUSPECT"]
    );
    assert_resync_mends(&pair);
}

#[test]
fn a_route_that_was_dropped_with_its_backlog() {
    let pair = Pair::replicating(ITEMS);
    pair.prs.run("suspend route to rrs");
    pair.primary.execute("delete from items where id = 1");

    pair.prs.run("drop route to rrs with nowait");

    let check = format!("check {}", pair.subscription());
    assert_mentions(
        &pair.rrs.run_failing(&check, code::COPY_NEEDED),
        &["no longer carries"],
    );
    pair.prs.create_route("rrs", pair.rrs.address());
    pair.rrs.run_failing(&check, code::COPY_NEEDED);
    assert_resync_mends(&pair);
}

#[test]
fn a_table_that_missed_changes_at_the_primary_is_copied_afresh() {
    let pair = Pair::replicating(ITEMS);
    let query = "select 'drop trigger ' || name from sqlite_master where type = 'trigger' and tbl_name = 'items'";
    let drops = pair.primary.values::<String>(query).join(";");

    pair.primary.execute(&format!(
        "begin; {drops}; delete from items where id = 1; commit"
    ));

    pair.assert_replicated();
    assert_eq!(pair.rrs.fresh_copies(), 1);
}

#[test]
fn a_route_that_was_dropped_and_made_again_while_its_far_end_was_down() {
    let mut pair = Pair::replicating(ITEMS);
    pair.rrs.stop();
    pair.prs.run("drop route to rrs with nowait");
    pair.rrs.start();

    pair.prs.create_route("rrs", pair.rrs.address());

    pair.rrs.await_halt(code::COPY_NEEDED);
    assert_resync_mends(&pair);
}
