//! `sysadmin sqm_purge_queue`.

use super::{
    MEGABYTE, SHOP, add_notes, await_queued, health, program_site, segment_bytes, send, waiting,
};
use crate::harness::assert_same_table;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kinds, Stage};
use crate::support::routes::Pair;
use crate::support::{assert_mentions, code, wait_until};

on_each_kind!(
    an_outbound_purge_marks_only_the_tables_that_lose,
    so_does_an_inbound_one
);

/// `said` is what the purge of some notes printed.
fn assert_only_notes_are_lost(stage: &mut Stage, said: &str, resume: &str) {
    assert!(!said.contains("'items'"), "{said}");
    stage.crash();
    let (site, primary, replicate) = stage.parts();
    site.run(resume);
    site.catch_up();
    primary.execute("update items set name = 'screw' where id = 1");
    site.catch_up();
    assert_same_table(primary, replicate, "items");
    assert_eq!(replicate.value("select count(*) from notes"), "1");
    assert_eq!(health(site, "Loss Status"), "SUSPECT");

    let line = said.lines().find(|it| it.contains("needs a fresh copy"));
    site.run(line.unwrap().split_once(": ").unwrap().1);
    stage.assert_caught_up();
    assert_eq!(health(site, "Loss Status"), "NO LOSS");
}

fn an_outbound_purge_marks_only_the_tables_that_lose(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    let [purge] = recipe("queues.md", "Purge a queue");
    let (site, primary, _) = stage.parts();
    let refusal = site.run_failing("sysadmin sqm_purge_queue, 102, 0", code::IN_USE);
    assert_mentions(&refusal, &["suspend connection to RDS.shop"]);
    primary.execute("insert into items values (3, 'washer')");
    site.catch_up();
    site.run("suspend connection to RDS.shop");
    add_notes(primary, 1..=250);
    await_queued(site, "102, 0", "250");

    let said = site.run(&purge);

    assert_mentions(&said, &["102:0 RDS.shop is purged, of 1 transaction(s)"]);
    assert!(segment_bytes(&site.home().join("queues/102.0")) < MEGABYTE / 100);
    assert!(waiting(site, "102, 0").is_empty());
    assert_mentions(&site.run(&purge), &["of 0 transaction(s)"]);
    assert_only_notes_are_lost(&mut stage, &said, "resume connection to RDS.shop");
}

fn so_does_an_inbound_one(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, SHOP);
    let (site, primary, _) = stage.parts();
    site.run("suspend distributor PDS.shop");
    add_notes(primary, 1..=250);
    await_queued(site, "101, 1", "250");
    site.run_failing("sysadmin sqm_purge_queue, 101, 1", code::IN_USE);

    let said = site.run("suspend log transfer from PDS.shop sysadmin sqm_purge_queue, 101, 1");

    assert_eq!(segment_bytes(&site.home().join("queues/101.1")), 0);
    let resume = "resume log transfer from PDS.shop resume distributor PDS.shop";
    assert_only_notes_are_lost(&mut stage, &said, resume);
}

#[test]
fn the_far_server_copies_just_the_tables_that_a_route_lost() {
    let pair = Pair::replicating(SHOP);
    let (prs, rrs) = (&pair.prs, &pair.rrs);
    pair.primary
        .execute("insert into items values (3, 'washer')");
    pair.assert_replicated();
    prs.run("admin quiesce_force_rsi");
    // This may have arrived and not yet be released, so that the far server is inside the purge.
    pair.primary.execute("insert into notes values (1, 'sent')");
    wait_until("it arrives", || pair.replicate.count("notes") == 2);
    prs.run("suspend route to rrs");
    pair.primary
        .execute("insert into notes values (2, 'purged')");
    await_queued(prs, "rrs, 0", "purged");
    prs.run_failing("admin quiesce_force_rsi", code::NOT_QUIET);

    let said = prs.run("sysadmin sqm_purge_queue, 16777317, 0 resume route to rrs");

    assert_mentions(
        &said,
        &["Table 'notes' of PDS.shop needs a fresh copy beyond"],
    );
    pair.primary.execute("delete from items where id = 1");
    pair.assert_replicated();
    assert_mentions(
        &rrs.log(),
        &["'notes' of PDS.shop is copied afresh", "was purged"],
    );
    assert_eq!(rrs.fresh_copies(), 1);
}

#[test]
fn a_program_goes_on_after_a_purge_and_what_it_sends_again_is_dropped() {
    let site = program_site();
    let send_row = |id: u32| {
        let insert = format!("applied 'items'.rs_insert yielding after @id={id}, @name='n'");
        let steps = [
            (1, "begin transaction"),
            (1, &insert),
            (1, "commit transaction"),
        ];
        send(&site, id * 3, &steps);
    };
    send_row(1);
    site.catch_up();
    site.run("suspend connection to RDS.shop");
    send_row(2);
    await_queued(&site, "RDS, 0", "insert");
    site.run("suspend distributor APP.shop");
    send_row(3);

    site.run(
        "sysadmin hibernate_on sysadmin sqm_purge_queue, APP, 1 sysadmin sqm_purge_queue, RDS, 0
         sysadmin hibernate_off resume distributor APP.shop resume connection to RDS.shop",
    );
    (3..=4).for_each(send_row);

    site.catch_up();
    assert_eq!(
        site.database("RDS").values::<i64>("select id from items"),
        [1, 4]
    );
    assert_eq!(health(&site, "Loss Status"), "SUSPECT");
}
