//! Each stage can be suspended by command. It then holds changes back, and loses none.

use crate::support::{ITEMS, assert_mentions, code, replicating};

/// `stage` follows `suspend` and `resume`; `thread` is its name in `admin who`.
fn assert_holds_changes_back(stage: &str, thread: &str) {
    let (mut site, primary, replicate) = replicating(ITEMS);

    site.run(&format!("suspend {stage}"));
    primary.execute("delete from items where id = 1");
    site.kill();
    site.start();
    primary.execute("delete from items where id = 2");

    let error = site.await_halt(code::HALTED);
    assert_mentions(&error, &["suspended", "resume"]);
    let down = site.table("admin who_is_down");
    assert_eq!(down.cell("Name", thread, "State"), "Suspended");
    assert_eq!(down.cell("Name", thread, "Spid"), "");
    assert_eq!(replicate.count("items"), 3);

    site.run(&format!("resume {stage}"));
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_suspended_connection_holds_changes_back_across_a_crash() {
    assert_holds_changes_back("connection to RDS.shop", "DSI");
}

#[test]
fn a_suspended_distributor_holds_changes_back_across_a_crash() {
    assert_holds_changes_back("distributor PDS.shop", "DIST");
}

#[test]
fn suspended_log_transfer_holds_changes_back_across_a_crash() {
    assert_holds_changes_back("log transfer from PDS.shop", "REP AGENT");
}

#[test]
fn log_transfer_can_be_suspended_from_all_primaries() {
    assert_holds_changes_back("log transfer from all", "REP AGENT");
}

#[test]
fn a_connection_can_be_pointed_at_its_moved_file() {
    let (site, primary, replicate) = replicating(ITEMS);
    site.run("suspend connection to RDS.shop");
    let moved = replicate.back_up();
    primary.execute("delete from items where id = 1");

    site.run(&format!(
        "alter connection to RDS.shop set url to '{}'",
        moved.url()
    ));
    site.run("resume connection to RDS.shop");

    site.assert_replicated(&primary, &moved);
    assert_eq!(replicate.count("items"), 3);
}
