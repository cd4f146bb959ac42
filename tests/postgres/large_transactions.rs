//! Transactions that the primary sends while they are still open.

use crate::harness::{Cluster, Scene, Session};
use crate::readings::{await_above, total};

const SMALL_DECODING_MEMORY: &str = "logical_decoding_work_mem = 64kB";

fn insert_many(session: &mut Session, tag: &str) {
    session.execute(&format!(
        "insert into events select '{tag}', generate_series(1, 2000)"
    ));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn interleaved_transactions_arrive_in_commit_order_without_what_was_rolled_back() {
    let cluster = Cluster::running(SMALL_DECODING_MEMORY);
    let mut scene = Scene::connected_in(cluster, "create table events (tag text, n int)");
    scene.subscribe();
    let sqlite = scene.site.copy_to_sqlite(&scene.primary, "LDS");
    let (site, primary, replicate) = scene.parts();
    let [mut early, mut late, mut doomed] = [(); 3].map(|()| primary.session());

    // The server skips what it knows to be rolled back, so each rollback waits for capture. A
    // commit makes the WAL before it readable, and catching up shows that it has been read.
    let let_capture_see_it = || {
        primary.execute("insert into events values ('small', 0)");
        site.catch_up();
    };
    for session in [&mut early, &mut late, &mut doomed] {
        session.execute("begin");
    }
    insert_many(&mut early, "early");
    insert_many(&mut doomed, "doomed");
    insert_many(&mut late, "late");
    early.execute("savepoint outer_one");
    insert_many(&mut early, "undone");
    early.execute("savepoint inner_one");
    insert_many(&mut early, "undone too");
    early.execute("release inner_one");
    let_capture_see_it();
    assert_eq!(replicate.rows("select tag from events"), ["small"]);

    early.execute("rollback to outer_one");
    insert_many(&mut early, "kept");
    doomed.execute("rollback");
    late.execute("commit");
    site.assert_streamed(primary, &[replicate, &sqlite]);

    // This finds its rows only if the transaction that began later was applied first.
    early.execute("update events set n = -n where tag = 'late' and n <= 20; commit");
    site.assert_streamed(primary, &[replicate, &sqlite]);
    assert!(total(site, "REPAGENT TransStreamed") >= 2.0);
    assert!(total(site, "REPAGENT CmdsMiniAbort") >= 1.0);

    late.execute("begin");
    insert_many(&mut late, "before the kill");
    let_capture_see_it();
    scene.site.kill();
    scene.site.start();
    insert_many(&mut late, "after the kill");
    late.execute("commit");
    let (site, primary, replicate) = scene.parts();
    site.assert_streamed(primary, &[replicate, &sqlite]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_large_transaction_that_outlasts_the_senders_timeout_applies_once() {
    let cluster = Cluster::running(&format!("{SMALL_DECODING_MEMORY}\nwal_sender_timeout = 2s"));
    let scene = Scene::connected_in(
        cluster,
        "create table big (id int primary key, filler text);
         insert into big select i, md5(i::text) from generate_series(1, 100000) i;
         create table events (what text);",
    );
    scene.subscribe();
    let (site, primary, replicate) = scene.parts();
    let sender = "select active_pid from pg_replication_slots where not temporary";
    let first_sender = primary.value(sender);
    let mut obstacle = replicate.session();
    obstacle.execute("begin; select from big where id = 50000 for update");

    primary.execute(
        "begin;
         insert into events values ('purged');
         delete from big where id > 10;
         commit",
    );

    await_above(site, "REPAGENT TransStreamed", 0.0);
    let committed = primary.value("select now()");
    primary.await_true(&format!(
        "exists (select from pg_stat_replication
                 where reply_time > timestamptz '{committed}' + interval '3 seconds')"
    ));
    obstacle.execute("rollback");
    scene.assert_streamed();
    assert_eq!(primary.value(sender), first_sender);
    assert!(!scene.cluster.log().contains("replication timeout"));
}
