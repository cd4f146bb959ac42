//! What our shell sends to a server that is not ours, and how it takes that server's bad news.

use crate::mock::{ASE, Action, Mock, REPLICATION_SERVER, login_ack, welcome};
use crate::support::{assert_mentions, code};
use crate::wire::{DONE_ERROR, column, counted, done, message, one_text, row, row_format, token};

fn obliging(product: &str) -> Mock {
    Mock::start(product, |_| Action::Reply(one_text("done")))
}

fn failure(number: u32, text: &str) -> Action {
    Action::Reply([message(number, 12, text), done(DONE_ERROR, 0)].concat())
}

#[test]
fn text_goes_as_typed_and_nothing_goes_unasked() {
    let mock = obliging(REPLICATION_SERVER);
    let unknown_to_us = "SysAdmin  Frobnicate ,\t7 /* why */ -- because\n  $x `y` 'a\u{a0}‘b’'";
    let script = format!("{unknown_to_us}\ngo\nhelp admin who\nadmin\u{a0}echo, ‘it’\ngo 2");

    mock.run(&["--format", "csv", "--retserverror", "-C", &script])
        .assert_success();
    let pasted = "admin echo, 'it'";
    assert_eq!(mock.requests(), [unknown_to_us, pasted, pasted, "<logout>"]);
}

#[test]
fn the_flags_reach_the_login_record() {
    let mock = obliging(REPLICATION_SERVER);
    let flags = [
        "-Hdesk",
        "--appname=nightly",
        "-zfrench",
        "-Jiso_1",
        "-A4096",
        "-Cx",
    ];
    mock.run(&flags).assert_success();

    let record = &mock.logins()[0];
    for (offset, room, text) in [
        (0, 30, "desk"),
        (31, 30, "sa"),
        (62, 30, "far-secret"),
        (140, 30, "nightly"),
        (480, 30, "french"),
        (525, 30, "iso_1"),
        (557, 6, "4096"),
    ] {
        let used = usize::from(record[offset + room]);
        assert_eq!(&record[offset..][..used], text.as_bytes());
    }
}

#[test]
fn a_database_and_chained_mode_are_set_on_a_sql_server_only() {
    let flags = ["-D", "pubs", "-Y", "-C", "select 1"];
    let (ase, replication_server) = (obliging(ASE), obliging(REPLICATION_SERVER));
    ase.run(&flags).assert_success();
    replication_server.run(&flags).assert_success();
    assert_eq!(
        ase.requests(),
        ["use pubs", "set chained on", "select 1", "<logout>"]
    );
    assert_eq!(replication_server.requests(), ["select 1", "<logout>"]);

    let lacking = Mock::start(ASE, |_| failure(911, "No such database."));
    assert_eq!(lacking.run(&flags).exit_code, Some(255));
    assert_eq!(lacking.requests(), ["use pubs", "<logout>"]);
}

#[test]
fn rs_helpcounter_falls_back_on_our_table_only_if_it_is_rejected() {
    let query = ["-w", "999", "-C", "rs_helpcounter BlocksWritten, long"];

    let rejecting = Mock::start(REPLICATION_SERVER, |_| failure(2056, "Incorrect syntax."));
    let outcome = rejecting.run(&query);
    outcome.assert_success();
    assert_mentions(
        &outcome.stdout,
        &["repsh's own table", "Blocks written to the queue."],
    );
    assert_eq!(rejecting.requests(), [query[3], "<logout>"]);

    let answered = obliging(ASE).run(&query).stdout;
    assert!(answered.contains("done") && !answered.contains("repsh"));
}

#[test]
fn a_batch_is_not_sent_again_when_the_connection_is_lost() {
    let mock = Mock::start(REPLICATION_SERVER, |_| Action::HangUp);

    let outcome = mock.run(&["-C", "drop route to FAR\ngo 3\nadmin who"]);
    assert_eq!(outcome.error_numbers(), [code::CONNECTION_LOST]);
    assert_eq!(outcome.exit_code, Some(255));
    assert_mentions(&outcome.stdout, &["It is not sent again."]);
    assert_eq!(mock.requests(), ["drop route to FAR"]);
    assert_eq!(mock.logins().len(), 1);
}

#[test]
fn text_is_in_the_character_set_that_the_server_announces() {
    let mock = Mock::greeting_with(welcome(ASE, "iso_1"), |text| match text {
        b"caf\xe9" => Action::Reply(one_text(b"th\xe9")),
        _ => failure(102, "Not in Latin-1."),
    });

    let outcome = mock.run(&["-C", "café\ngo\n世界"]);
    assert_mentions(&outcome.stdout, &["thé", "It was not sent."]);
    assert_eq!(outcome.error_numbers(), [code::BAD_VALUE]);
}

#[test]
fn every_reason_for_a_refusal_is_shown() {
    let refusal = [
        message(
            1640,
            16,
            "Adaptive Server requires encryption of the login password.\n",
        ),
        message(4002, 14, "Login failed.\n"),
        login_ack(6, ASE),
        done(DONE_ERROR, 0),
    ];
    let outcome = Mock::greeting_with(refusal.concat(), |_| Action::HangUp).run(&["-Cx"]);

    assert_eq!(outcome.exit_code, Some(255));
    let phrases = [
        "Msg 1640, Level 16",
        "Server 'FAR'",
        "requires encryption",
        "Login failed.",
    ];
    assert_mentions(&outcome.stderr, &phrases);
}

#[test]
fn a_password_to_be_encrypted_never_goes_in_clear() {
    let refusal = [login_ack(6, ASE), done(DONE_ERROR, 0)];
    let old_cipher = [login_ack(7, ASE), token(0x65, 1, &[&[0, 1, 0]]), done(0, 0)];

    for (greeting, complaint) in [
        (refusal.concat(), "refused"),
        (old_cipher.concat(), "cipher 1"),
    ] {
        let mock = Mock::greeting_with(greeting, |_| Action::HangUp);
        assert_mentions(&mock.run(&["-X", "-Cx"]).stderr, &[complaint]);

        let logins = mock.logins();
        assert_eq!((logins.len(), mock.requests().len()), (1, 0));
        assert!(!String::from_utf8_lossy(&logins[0]).contains("far-secret"));
    }
}

#[test]
fn a_reply_that_breaks_the_protocol_is_an_error() {
    let result = |declaration: &[u8], value: &[u8]| {
        let format = row_format(&[column("c", 0, 0, declaration)]);
        [format, row(&[value]), done(0, 0)].concat()
    };
    for (reply, complaint) in [
        (vec![0x99], "token 0x99"),
        (row(&[]), "no format"),
        (vec![0xd3, 1, 0], "no format"),
        (result(&[0x99], &[]), "type 0x99"),
        (result(&[0x26, 4], &counted(1, [1, 2, 3])), "invalid"),
        (result(&[0x31], &i32::MAX.to_le_bytes()), "invalid"),
        (result(&[0xaf, 0, 1, 0, 0], &[0xff; 4]), "middle of a token"),
    ] {
        let mock = Mock::start(ASE, move |_| Action::Reply(reply.clone()));
        let outcome = mock.run(&["-Cx"]);
        assert_eq!(
            outcome.error_numbers(),
            [code::CONNECTION_LOST],
            "{outcome}"
        );
        assert_mentions(&outcome.stdout, &[complaint]);
    }
}
