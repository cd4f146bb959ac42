//! A change that the replicate refuses suspends its connection, says why, and is never lost.

use crate::support::{Database, ITEMS, Site, assert_mentions, code, replicating, subscription};

/// The primary inserts row 4711, between other changes, where the replicate has a stale one.
fn stopped_by_a_duplicate() -> (Site, Database, Database) {
    let (site, primary, replicate) = replicating(ITEMS);
    replicate.execute("insert into items values (4711, 'stale', 0)");
    primary.execute(
        "begin immediate;
         update items set stock = 0 where id = 1;
         insert into items values (4711, 'rivet', 40);
         commit",
    );
    site.await_halt(code::APPLY_FAILED);
    primary.execute("delete from items where id = 2");
    (site, primary, replicate)
}

#[track_caller]
fn assert_reported(site: &Site, error_number: u32, facts: &[&str]) {
    assert_mentions(&site.await_halt(error_number), facts);
    assert_mentions(&site.log(), facts);
    assert_mentions(&site.log(), &[&format!("#{error_number}")]);

    let down = site.table("admin who_is_down");
    assert_eq!(down.cell("Info", "102 RDS.shop", "Name"), "DSI");
    assert_eq!(site.table("admin health").column("Status"), ["SUSPECT"]);
}

#[track_caller]
fn assert_duplicate_is_reported(site: &Site) {
    let facts = [
        "items",
        "4711",
        "UNIQUE constraint failed",
        "resume connection to RDS.shop",
    ];
    assert_reported(site, code::APPLY_FAILED, &facts);
}

#[test]
fn a_duplicate_key_is_reported_and_none_of_its_transaction_is_applied() {
    let (site, _, replicate) = stopped_by_a_duplicate();

    assert_duplicate_is_reported(&site);
    assert_eq!(
        replicate.values::<i64>("select stock from items"),
        [10, 20, 30, 0]
    );
}

#[test]
fn resume_retries_until_the_cause_is_gone_and_nothing_is_lost() {
    let (site, primary, replicate) = stopped_by_a_duplicate();

    site.run("resume connection to RDS.shop");
    assert_duplicate_is_reported(&site);

    replicate.execute("delete from items where id = 4711");
    site.run("resume connection to RDS.shop");
    site.assert_replicated(&primary, &replicate);
    assert_eq!(site.table("admin health").column("Status"), ["HEALTHY"]);
}

#[test]
fn the_suspension_and_its_cause_survive_a_crash() {
    let (mut site, primary, replicate) = stopped_by_a_duplicate();
    site.kill();
    replicate.execute("delete from items where id = 4711");

    site.start();

    assert_duplicate_is_reported(&site);
    site.run("resume connection to RDS.shop");
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_resync_gets_past_a_change_that_keeps_failing() {
    let (site, primary, replicate) = stopped_by_a_duplicate();

    site.run(&format!("resync {}", subscription(&primary, &replicate)));

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_change_that_finds_no_row_is_reported() {
    for change in [
        "update items set stock = 1",
        "delete from items where id > 3",
    ] {
        let row = "insert into items values (4711, 'rivet', 0)";
        let (site, primary, replicate) = replicating(&format!("{ITEMS}{row}"));
        replicate.execute("delete from items where id = 4711");

        primary.execute(change);

        assert_reported(&site, code::ROW_COUNT_MISMATCH, &["items", "4711"]);
        replicate.execute(row);
        site.run("resume connection to RDS.shop");
        site.assert_replicated(&primary, &replicate);
    }
}

#[test]
fn a_conflict_clause_at_the_replicate_does_not_hide_a_duplicate() {
    let (site, primary, replicate) =
        replicating("create table items (id integer primary key on conflict ignore, name)");
    replicate.execute("insert into items values (4711, 'stale')");

    primary.execute("insert into items values (4711, 'rivet')");

    assert_duplicate_is_reported(&site);
}

#[test]
fn a_column_missing_at_the_replicate_is_reported_and_adding_it_recovers() {
    let (site, primary, replicate) = replicating(ITEMS);
    replicate.execute("alter table items drop column stock");

    primary.execute("update items set stock = stock + 1");

    assert_mentions(&site.await_halt(code::APPLY_FAILED), &["items", "stock"]);
    replicate.execute("alter table items add column stock integer");
    site.run("resume connection to RDS.shop");
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_locked_replicate_is_waited_for_and_not_suspended() {
    let (site, primary, replicate) = replicating(ITEMS);
    let other_program = replicate.open();
    other_program.execute_batch("begin immediate").unwrap();

    primary.execute("update items set stock = 0");

    site.run_failing("wait for replication timeout 1", code::TIMEOUT);
    other_program.execute_batch("rollback").unwrap();
    site.assert_replicated(&primary, &replicate);
}
