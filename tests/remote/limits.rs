//! The server's stated limits, input that breaks the protocol, and a crowd of clients.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use crate::raw_client::{Order, RawClient, connect, login_record};
use crate::support::{Journal, PASSWORD, Site, assert_mentions, bank, code, seed, wait_until};
use crate::wire;

const BATCH_BYTES_MAX: usize = 16 * 1024 * 1024;

fn site_with_login_timeout(seconds: &str) -> Site {
    let mut site = Site::new();
    site.listen("RS", &["--login-timeout", seconds]);
    site.run(&format!("alter user sa set password '{PASSWORD}'"));
    site
}

#[track_caller]
fn await_hang_up(mut socket: TcpStream) {
    if let Err(error) = socket.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn a_batch_over_the_limit_is_not_run_and_the_session_goes_on() {
    let site = Site::listening("RS");
    let mut client = RawClient::logged_in(&site, "sa");
    let batch = |bytes: usize| {
        let command = "create user ann set password null -- ";
        command.to_owned() + &"x".repeat(bytes - command.len())
    };

    let refusal = client.run(batch(BATCH_BYTES_MAX + 1));
    assert_eq!(refusal.errors, [code::BAD_VALUE]);
    assert_mentions(&refusal.text, &["over the limit"]);
    assert_mentions(
        &client.run(batch(BATCH_BYTES_MAX - 100)).text,
        &["'ann' is created"],
    );
}

#[test]
fn the_packet_size_is_kept_within_its_bounds() {
    let site = Site::listening("RS");
    for (asked, granted) in [
        ("8", "512"),
        ("junk", "512"),
        ("4096", "4096"),
        ("999999", "32256"),
    ] {
        let record = login_record(Order::Little, "sa", PASSWORD, asked);
        let answer = RawClient::open(&site, Order::Little).exchange(wire::LOGIN, &record);
        assert_eq!(answer.packet_size.as_deref(), Some(granted));
    }
}

#[test]
fn a_connection_over_the_limit_is_refused_until_another_ends() {
    let site = Site::listening("RS");
    site.run("configure replication server set num_client_connections to '2'");
    let [first, _second] = ["sa"; 2].map(|user| RawClient::logged_in(&site, user));

    let refused = site.try_run_as("sa", "admin health");
    assert_eq!(refused.error_numbers(), [code::LOGIN_REFUSED]);
    assert_mentions(&refused.stderr, &["num_client_connections"]);
    site.run("admin health");

    drop(first);
    wait_until("a third gets in", || {
        site.try_run_as("sa", "admin health").succeeded()
    });
}

#[test]
fn a_login_must_be_finished_in_time_and_a_session_may_then_idle() {
    let site = site_with_login_timeout("3");
    let mut idle = RawClient::logged_in(&site, "sa");

    let began = Instant::now();
    let (silent, mut halting) = (connect(&site), connect(&site));
    halting
        .write_all(&[wire::LOGIN, 0, 2, 0, 0, 0, 0, 0, 1])
        .unwrap();
    await_hang_up(silent);
    await_hang_up(halting);

    assert!(began.elapsed() >= Duration::from_secs(3));
    assert_eq!(idle.run("admin echo, awake").rows, [["awake"]]);
}

#[test]
fn bytes_that_are_no_login_end_only_their_own_connection() {
    let mut site = Site::listening("RS");
    let mut bystander = RawClient::logged_in(&site, "sa");
    let mut random = fastrand::Rng::with_seed(seed(1));

    let mut openings = vec![
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        vec![wire::LOGIN, 1, 0, 3, 0, 0, 0, 0],
    ];
    for kind in [wire::LOGIN, wire::TOKENS, 0x10, 0x12, 0x16] {
        for length in [0, 1, 50, 567, 600, 70_000] {
            let payload: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let mut packets = Vec::new();
            wire::write_message(&mut packets, kind, &payload).unwrap();
            openings.push(packets[..packets.len() / 2].to_vec());
            openings.push(packets);
        }
    }
    for opening in openings {
        let mut socket = connect(&site);
        // The server may hang up before it has all of it.
        socket.write_all(&opening).ok();
        socket.shutdown(Shutdown::Write).ok();
        await_hang_up(socket);
    }

    assert_eq!(bystander.run("admin echo, unharmed").rows, [["unharmed"]]);
    assert_mentions(&site.log(), &["does not begin with a TDS login"]);
    assert_stops_without_having_panicked(&mut site);
}

#[test]
fn a_request_that_cannot_be_read_is_an_error_and_the_session_goes_on() {
    let mut site = Site::listening("RS");
    let mut client = RawClient::logged_in(&site, "sa");
    let mut random = fastrand::Rng::with_seed(seed(1));

    assert_eq!(client.run(b"admin echo, '\xff'").errors, [code::BAD_VALUE]);
    assert_eq!(
        client.exchange(0x03, b"a procedure call").errors,
        [code::NOT_SUPPORTED]
    );
    let overlong = [0x21, 0xff, 0xff, 0xff, 0xff, 0];
    assert_eq!(
        client.exchange(wire::TOKENS, &overlong).errors,
        [code::BAD_VALUE]
    );

    const LOGOUT: u8 = 0x71;
    for tag in (0..=u8::MAX).filter(|&tag| tag != LOGOUT) {
        // Small bytes make lengths that fit, and so reach further into each token.
        let rest = (0..random.usize(..40)).map(|_| random.u8(..4));
        client.exchange(wire::TOKENS, &Vec::from_iter([tag].into_iter().chain(rest)));
    }
    assert_eq!(client.run("admin echo, unharmed").rows, [["unharmed"]]);
    assert_stops_without_having_panicked(&mut site);
}

#[track_caller]
fn assert_stops_without_having_panicked(site: &mut Site) {
    site.run("shutdown");
    let outcome = site.take_engine().finish();
    outcome.assert_success();
    assert!(!outcome.stderr.contains("panicked"), "{outcome}");
}

#[test]
fn two_hundred_clients_at_once_are_served_while_replication_goes_on() {
    const CLIENTS: usize = 200;

    let site = site_with_login_timeout("600");
    let primary = site.add_primary("PDS", &bank::schema(Journal::WriteAhead));
    let replicate = site.add_replicate("RDS");
    site.subscribe(&primary, &replicate);
    site.catch_up();
    let transfers = bank::start_transfers(&primary, seed(1));

    let mut clients: Vec<RawClient> = thread::scope(|scope| {
        let log_in = |_| scope.spawn(|| RawClient::logged_in(&site, "sa"));
        let logins: Vec<_> = (0..CLIENTS).map(log_in).collect();
        logins.into_iter().map(|it| it.join().unwrap()).collect()
    });
    for round in 0..3 {
        let applied = bank::audit(&replicate);
        for (number, client) in clients.iter_mut().enumerate() {
            client.send(format!("admin echo, '{round}/{number}' admin who, sqm"));
        }
        for (number, client) in clients.iter_mut().enumerate() {
            let answer = client.read_answer();
            assert_eq!(answer.rows[0], [format!("{round}/{number}")]);
            assert!(
                answer.errors.is_empty() && answer.rows.len() > 1,
                "{answer:?}"
            );
        }
        wait_until("more is applied", || bank::audit(&replicate) > applied);
    }

    let threads = site.table("admin who");
    let sessions = threads
        .column("Name")
        .into_iter()
        .filter(|&name| name == "USER");
    assert!(sessions.count() > CLIENTS);
    transfers.finish();
    site.assert_replicated(&primary, &replicate);
}
