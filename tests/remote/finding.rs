//! How the shell finds a server and a password, and what it says when it cannot get in.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use crate::support::{Outcome, PASSWORD, Process, Site, assert_mentions, code};

const QUERY: &str = "admin echo, 'got in'";

#[track_caller]
fn assert_got_in(outcome: &Outcome) {
    outcome.assert_success();
    assert_mentions(&outcome.stdout, &["got in"]);
    assert!(!outcome.to_string().contains(PASSWORD));
}

/// A server that answers whatever it is sent with these bytes, and leaves the connection open.
fn babbler(answer: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for socket in listener.incoming() {
            let mut socket = socket.unwrap();
            socket.write_all(answer).ok();
            socket.read_to_end(&mut Vec::new()).ok();
        }
    });
    address
}

fn try_server(address: &str, flags: &[&str]) -> Outcome {
    let login = ["-S", address, "-U", "sa", "-P", PASSWORD, "-C", QUERY];
    Site::new().spawn(&[&login, flags].concat()).finish()
}

#[test]
fn the_password_comes_from_the_flag_then_the_environment_then_the_first_line() {
    let site = Site::listening("RS");
    fs::write(site.path("script"), QUERY).unwrap();
    let run = |flags: &[&str], variable: Option<&str>, input: &str| {
        let mut command = site.command();
        command.args(["-S", site.address(), "-U", "sa"]).args(flags);
        command.envs(variable.map(|value| ("REPSH_PASSWORD", value)));
        let mut shell = Process::spawn(&mut command);
        shell.send(input);
        shell.finish()
    };

    assert_got_in(&run(&["-P", PASSWORD], Some("wrong"), QUERY));
    assert_got_in(&run(&[], Some(PASSWORD), QUERY));
    assert_got_in(&run(&["-i", "script"], None, &format!("{PASSWORD}\n")));
    assert_got_in(&run(&["-C", QUERY], None, &format!("{PASSWORD}\n")));

    let piped = run(&["-e"], None, &format!("{PASSWORD}\r\n{QUERY}\r\ngo\r\n"));
    assert_got_in(&piped);
    assert!(piped.stdout.starts_with("Password: \n"));
}

#[test]
fn a_name_is_looked_up_in_an_interfaces_file_or_a_sql_ini() {
    let server = Site::listening("RS");
    let (host, port) = server.address().split_once(':').unwrap();
    let not_tds = babbler(b"220 mail\r\n").replace(':', " ");

    let site = Site::new();
    for directory in ["unix", "windows/ini"] {
        fs::create_dir_all(site.path(directory)).unwrap();
    }
    let interfaces =
        format!("PROD\n\tquery tcp ether {not_tds}\n\tquery tcp ether {host} {port}\n");
    fs::write(site.path("unix/interfaces"), interfaces).unwrap();
    let ini = format!("[PROD]\r\nquery=NLWNSCK,{host},{port}\r\n");
    fs::write(site.path("windows/ini/sql.ini"), ini).unwrap();
    let run = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = site.command();
        command
            .args(["-U", "sa", "-P", PASSWORD, "-C", QUERY])
            .args(flags);
        Process::spawn(command.envs(variables.iter().copied())).finish()
    };

    assert_got_in(&run(&["-S", "PROD", "-I", "unix/interfaces"], &[]));
    assert_got_in(&run(
        &["-S", "PROD", "-I", "unix/interfaces", "--tds", "7.4"],
        &[],
    ));
    assert_got_in(&run(&["-S", "PROD", "-I", "windows/ini/sql.ini"], &[]));
    assert_got_in(&run(&["-S", "PROD", "-y", "unix"], &[]));
    assert_got_in(&run(&[], &[("DSQUERY", "PROD"), ("SYBASE", "unix")]));
    assert_got_in(&run(&[], &[("DSQUERY", "PROD"), ("SYBASE", "windows")]));
    assert_got_in(&run(
        &["-S", "PROD"],
        &[("DSQUERY", "OTHER"), ("SYBASE", "unix")],
    ));

    for (file, complaint) in [("unix/interfaces", "server 'TEST'"), ("absent", "'absent'")] {
        let outcome = run(&["-S", "TEST", "-I", file], &[]);
        assert_eq!(outcome.exit_code, Some(255));
        assert_mentions(&outcome.stderr, &[complaint]);
    }
    assert!(!site.home().exists());
}

#[test]
fn a_refusal_names_the_server_and_exits_with_255() {
    let site = Site::listening("RS");
    for flags in [["--tds", "5.0"], ["--tds", "7.4"], ["-X", "-X"]] {
        let outcome = site
            .log_in("sa", "wrong", &[&flags[..], &["-C", QUERY]].concat())
            .finish();
        assert_eq!(
            (outcome.exit_code, outcome.stdout.as_str()),
            (Some(255), "")
        );
        assert_eq!(
            outcome.stderr,
            "Msg 14021, Level 14, State 0:\nServer 'RS':\nInvalid login attempted by user 'sa'.\n"
        );
    }
}

#[test]
fn a_server_of_another_protocol_is_called_that() {
    for greeting in [
        &b"HTTP/1.1 400 Bad Request\r\n\r\n"[..],
        b"N",
        &[4, 1, 0, 0, 0, 0, 0, 0],
    ] {
        for version in ["5.0", "7.4"] {
            let outcome = try_server(&babbler(greeting), &["--tds", version]);
            assert_eq!(outcome.error_numbers(), [code::UNREACHABLE]);
            assert_eq!(outcome.exit_code, Some(255));
            assert_mentions(&outcome.stderr, &["is not TDS"]);
        }
    }
}

#[test]
fn a_silent_server_is_given_up_after_the_login_timeout() {
    for version in ["5.0", "7.4"] {
        let outcome = try_server(&babbler(b""), &["--tds", version, "-l", "1"]);
        assert_eq!(outcome.exit_code, Some(255));
        assert_mentions(&outcome.stderr, &["no answer in time"]);
    }
}

#[test]
fn a_server_that_is_down_is_named_with_the_cause() {
    let mut site = Site::listening("RS");
    site.stop();

    let outcome = site.try_run_as("sa", QUERY);
    assert_eq!(outcome.exit_code, Some(255));
    assert_mentions(&outcome.stderr, &[site.address(), "refused"]);
}
