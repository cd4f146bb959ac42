//! `dsi_timer`: a replicate that is kept behind.

use std::time::{Duration, Instant};

use crate::support::{ITEMS, Site, assert_mentions, code, replicating, subscription, wait_until};

fn set_delay(delay: &str) -> String {
    format!("alter connection to RDS.shop set dsi_timer to '{delay}'")
}

fn await_hold(site: &Site) {
    wait_until("the DSI is waiting", || {
        site.run("admin who").contains("DSI timer")
    });
}

#[test]
fn a_transaction_is_never_applied_early() {
    let (site, primary, replicate) = replicating(ITEMS);
    site.run(&set_delay("00:00:02"));

    let before_commit = Instant::now();
    primary.execute("delete from items");
    wait_until("the delete is applied", || replicate.count("items") == 0);

    assert!(before_commit.elapsed() >= Duration::from_secs(2));
}

#[test]
fn the_backlog_outlasts_a_crash_and_is_let_go_at_once() {
    let (mut site, primary, replicate) = replicating(ITEMS);
    site.run(&set_delay("24:00"));
    primary.execute("delete from items where id > 1");
    await_hold(&site);

    site.kill();
    site.start();
    await_hold(&site);
    assert_eq!(replicate.count("items"), 3);
    assert_ne!(
        site.table("admin who, dsi")
            .cell("Info", "102", "Held_until"),
        "NULL"
    );

    site.run(&set_delay("00:00"));
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_new_delay_holds_what_is_already_queued_and_no_other_replicate() {
    let (site, primary, replicate) = replicating(ITEMS);
    let other = site.add_replicate("OTHER");
    site.run(&format!("create {}", subscription(&primary, &other)));
    site.catch_up();
    site.run("suspend connection to RDS.shop");
    primary.execute("delete from items");
    wait_until("the other has it", || other.count("items") == 0);

    site.run(&set_delay("02:00"));
    site.run("resume connection to RDS.shop");

    await_hold(&site);
    assert_eq!(replicate.count("items"), 3);
    let answer = site.run_failing("wait for replication timeout 30", code::TIMEOUT);
    assert_mentions(&answer, &["dsi_timer"]);
}

#[test]
fn a_delay_is_a_time_of_at_most_a_day() {
    let (site, _primary, _replicate) = replicating(ITEMS);
    for delay in ["24:01", "24:00:01", "01:60", "2", "-01:00", ""] {
        site.run_failing(&set_delay(delay), code::BAD_VALUE);
    }
}
