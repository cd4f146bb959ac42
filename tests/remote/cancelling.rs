//! An attention stops the batch at the server, and leaves the session fit for the next.

use rustix::process::Signal;

use crate::mock::{Action, Mock, REPLICATION_SERVER};
use crate::peers::Peers;
use crate::raw_client::RawClient;
use crate::support::{PASSWORD, Site, assert_mentions, code, wait_until};
use crate::wire::{self, DONE_ATTENTION, done, one_text};

/// It outlasts any test, so that only a cancellation lets the next batch run.
const SYSMON: &str = "sysmon 3600";
const NEXT: &str = "admin echo, 'still here'";

#[test]
fn a_timeout_cancels_a_sysmon_in_either_version() {
    let site = Site::listening("RS");
    let script = format!("{SYSMON}\ncreate user late set password null\ngo\n{NEXT}");

    for version in ["5.0", "7.4"] {
        let arguments = ["--tds", version, "-t", "1", "-C", &script];
        let outcome = site.log_in("sa", PASSWORD, &arguments).finish();
        assert_eq!(outcome.error_numbers(), [code::TIMEOUT], "{outcome}");
        assert_mentions(&outcome.stdout, &["after 1 second", "still here"]);
    }
    assert_eq!(site.table("rs_helpuser").column("User Name"), ["sa"]);
}

#[test]
fn a_timeout_cancels_a_query_that_never_stops_sending_rows() {
    let site = Site::listening("RS");
    let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n";
    let script = format!("connect to rssd\ngo\n{endless}\ngo\nselect 'still' || ' here'");

    let outcome = site
        .log_in("sa", PASSWORD, &["-t", "1", "-C", &script])
        .finish();
    assert_eq!(outcome.error_numbers(), [code::TIMEOUT]);
    assert!(outcome.stdout.contains("still here"));
}

#[test]
fn an_attention_is_acknowledged_whether_or_not_a_batch_is_running() {
    let site = Site::listening("RS");
    let mut client = RawClient::logged_in(&site, "sa");

    assert!(client.cancel().errors.is_empty());
    client.send(SYSMON);
    assert_eq!(client.cancel().errors, [code::CANCELLED]);
    assert_eq!(client.run(NEXT).rows, [["still here"]]);
}

#[test]
fn the_sysmon_of_a_client_that_has_gone_is_stopped() {
    let site = Site::listening("RS");
    site.run(&format!("create user watcher set password '{PASSWORD}'"));
    let is_listed = || site.run("admin who").contains("watcher");
    let mut client = RawClient::logged_in(&site, "watcher");

    client.send(SYSMON);
    wait_until("the session is listed", is_listed);
    drop(client);
    wait_until("the session has ended", || !is_listed());
}

#[test]
#[ignore = "needs jTDS and a JDK"]
fn jtds_cancels_a_sysmon() {
    let site = Site::listening("RS");
    for kind in ["sybase", "sqlserver"] {
        let outcome = Peers::of(&site).jtds(kind, &[SYSMON, NEXT]);
        assert_eq!(outcome.error_numbers().len(), 1, "{outcome}");
        assert_mentions(&outcome.stdout, &["still here"]);
    }
}

fn stalling_server(acknowledgement: Vec<u8>) -> Mock {
    Mock::start(REPLICATION_SERVER, move |text| match text {
        b"stall" => Action::AwaitAttention(acknowledgement.clone()),
        _ => Action::Reply(one_text("still here")),
    })
}

fn packets(messages: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for message in messages {
        wire::write_message(&mut bytes, wire::REPLY, message).unwrap();
    }
    bytes
}

#[test]
fn each_way_in_which_a_foreign_server_acknowledges_is_understood() {
    let in_the_header = vec![wire::REPLY, 0x03, 0, 8, 0, 0, 0, 0];
    let after_a_late_reply = packets(&[one_text("too late"), done(DONE_ATTENTION, 0)]);

    for acknowledgement in [in_the_header, after_a_late_reply] {
        let mock = stalling_server(acknowledgement);
        let outcome = mock.run(&["-t", "1", "-C", "stall\ngo\nnext"]);
        assert_eq!(outcome.error_numbers(), [code::TIMEOUT], "{outcome}");
        assert!(outcome.stdout.contains("still here") && !outcome.stdout.contains("too late"));
        assert_eq!(
            mock.requests(),
            ["stall", "<attention>", "next", "<logout>"]
        );
    }
}

#[test]
fn ctrl_c_in_a_script_cancels_at_the_server_and_ends_the_script() {
    let (site, mock) = (
        Site::new(),
        stalling_server(packets(&[done(DONE_ATTENTION, 0)])),
    );
    let shell = mock.log_in(&site, &["-C", "stall\ngo\nnext"]);
    mock.await_request("stall");

    assert_eq!(shell.end_with(Signal::INT).exit_code, Some(130));
    assert_eq!(mock.requests(), ["stall", "<attention>", "<logout>"]);
}
