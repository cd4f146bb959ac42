//! What a program's changes lose is reported, and the hint's steps mend it with no resync.

use std::fs;
use std::ops::RangeInclusive;

use super::{DEFINITION, insert, ltl, send, subscribed, truncation};
use crate::queues::segments;
use crate::support::{Database, Site, assert_mentions, code, wait_until};

const CREATE: &str = "create subscription s for items with replicate at RDS.shop";
const DROP: &str = "drop subscription s for items with replicate at RDS.shop without purge";
const MARKER: &str = "a name to look for in the queue";
/// After `put_back`, each ends at the replicate's number. By its digest, the first sorts above the
/// replicate's transaction, and the second below.
const RIVALS: [RangeInclusive<u32>; 2] = [6..=8, 10..=12];

/// One for each id, with queue ids that depend on nothing else.
fn transactions(ids: RangeInclusive<u32>) -> String {
    let transaction = |id| {
        let row = insert(id, MARKER);
        ltl(
            10 * id,
            &[
                (1, "begin transaction"),
                (1, &row),
                (1, "commit transaction"),
            ],
        )
    };
    ids.map(transaction).collect()
}

fn ids(replicate: &Database) -> Vec<u32> {
    replicate.values("select id from items order by id")
}

/// `site` has the subscription, and `source` the primary.
#[track_caller]
fn assert_hint_mends(error: &str, source: &Site, site: &Site, replicate: &Database) {
    assert!(!error.contains("resync"), "{error}");
    assert_mentions(error, &["drop ", "load its tables"]);
    site.run(DROP);
    replicate.execute("delete from items");
    site.run(CREATE);

    send(source, &transactions(100..=101));
    site.catch_up();
    assert_eq!(ids(replicate), [100, 101]);
}

/// The replicate gets transactions 1 to 5, and the home goes back to when it had two.
fn put_back(site: &mut Site) {
    send(site, &transactions(1..=2));
    site.catch_up();
    site.back_up_home();
    send(site, &transactions(3..=5));
    site.catch_up();
    site.restore_home();
}

#[test]
fn a_home_that_was_put_back_is_behind_its_replicate() {
    let (mut site, replicate) = subscribed("");
    put_back(&mut site);
    site.start();

    let error = site.await_halt(code::PRIMARY_GAP);

    assert_mentions(&error, &[DROP]);
    assert_eq!(
        site.table("admin health").column("Loss Status"),
        ["SUSPECT"]
    );
    assert_hint_mends(&error, &site, &site, &replicate);
}

#[test]
fn other_transactions_cannot_pass_for_those_that_a_home_has_lost() {
    for others in RIVALS.into_iter().chain([6..=10]) {
        let (mut site, replicate) = subscribed("");
        put_back(&mut site);
        site.start();
        site.await_halt(code::PRIMARY_GAP);

        send(&site, &transactions(others));
        site.run("resume connection to RDS.shop");

        let error = site.await_halt(code::PRIMARY_GAP);
        assert_eq!(ids(&replicate), [1, 2, 3, 4, 5]);
        assert_hint_mends(&error, &site, &site, &replicate);
    }
}

#[test]
fn sending_the_lost_transactions_again_mends_a_home_that_was_put_back() {
    let (mut site, replicate) = subscribed("");
    put_back(&mut site);
    site.start();
    site.await_halt(code::PRIMARY_GAP);

    send(&site, &transactions(3..=6));
    site.run("resume connection to RDS.shop");

    site.catch_up();
    assert_eq!(ids(&replicate), [1, 2, 3, 4, 5, 6]);
}

fn routed_and_put_back() -> (Site, Site, Database) {
    let (mut prs, rrs) = (Site::taking_sources("prs"), Site::taking_sources("rrs"));
    let replicate = rrs.add_replicate("RDS");
    prs.create_route("rrs", rrs.address());
    prs.run(DEFINITION);
    rrs.run(CREATE);
    put_back(&mut prs);
    prs.start();
    (prs, rrs, replicate)
}

#[test]
fn a_faithful_resend_is_the_same_history_beyond_a_route() {
    let (prs, _rrs, replicate) = routed_and_put_back();

    send(&prs, &transactions(3..=6));

    prs.catch_up();
    assert_eq!(ids(&replicate), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_home_that_was_put_back_is_noticed_beyond_a_route() {
    let (prs, rrs, replicate) = routed_and_put_back();
    let error = rrs.await_halt(code::PRIMARY_GAP);
    assert_hint_mends(&error, &prs, &rrs, &replicate);

    for others in RIVALS {
        let (prs, rrs, replicate) = routed_and_put_back();
        send(&prs, &transactions(others));
        let error = prs.await_halt(code::COPY_NEEDED);
        assert_hint_mends(&error, &prs, &rrs, &replicate);
    }
}

/// Flips a byte of the first row in the queue, with the engine stopped.
fn damage(site: &mut Site, queue: &str) {
    let find = |site: &Site| {
        let path = segments(site, queue).into_iter().next()?;
        let bytes = fs::read(&path).ok()?;
        let offset = bytes
            .windows(MARKER.len())
            .position(|it| it == MARKER.as_bytes())?;
        Some((path, bytes, offset))
    };
    wait_until("the row is in the queue", || find(site).is_some());
    site.stop();
    let (path, mut bytes, offset) = find(site).unwrap();
    bytes[offset] ^= 1;
    fs::write(path, bytes).unwrap();
    site.start();
}

#[test]
fn a_damaged_inbound_queue_takes_nothing_until_a_new_subscription_empties_it() {
    let (mut site, replicate) = subscribed("");
    send(&site, &transactions(1..=1).replace(MARKER, "applied"));
    site.catch_up();
    site.run("suspend distributor APP.shop");
    send(
        &site,
        &(transactions(2..=2) + &ltl(30, &[(2, "begin transaction")])),
    );
    damage(&mut site, "102.1");
    site.run("resume distributor APP.shop");

    let error = site.await_halt(code::QUEUE_DAMAGED);
    site.run_failing(&transactions(4..=4), code::QUEUE_DAMAGED);
    site.run(&format!("{DROP} {CREATE}"));

    assert_eq!(truncation(&site), format!("0x0000001e{:064}", 0));
    assert_hint_mends(&error, &site, &site, &replicate);
}

#[test]
fn a_new_subscription_empties_a_damaged_outbound_queue() {
    let (mut site, replicate) = subscribed("");
    site.catch_up();
    site.run("suspend connection to RDS.shop");
    send(&site, &transactions(1..=1));
    damage(&mut site, "101.0");
    site.run("resume connection to RDS.shop");

    let error = site.await_halt(code::QUEUE_DAMAGED);

    assert_hint_mends(&error, &site, &site, &replicate);
}

#[test]
fn a_change_that_finds_no_row_is_mended_by_loading_the_table() {
    let (site, replicate) = subscribed("");
    let steps = [
        (1, "begin transaction"),
        (1, "applied 'items'.rs_delete yielding before @id=1"),
        (1, "commit transaction"),
    ];
    send(&site, &ltl(1, &steps));

    let error = site.await_halt(code::ROW_COUNT_MISMATCH);

    assert_hint_mends(&error, &site, &site, &replicate);
}
