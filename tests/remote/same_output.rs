//! Our shell prints the same across the network as it does in the home.

use std::fs;

use crate::other_clients::{Expected, batches, values};
use crate::support::{ITEMS, PASSWORD, Site, assert_mentions, code};

const SCRIPT: &str = "
    admin version admin echo, ‘pasted’
    rs_helpdb rs_helpdbsub rs_helpuser
    go
    rs_helpcounter sqm, short
    go
    drop connection to RDS.shob
    admin config, 'dsi'
    suspend connection too RDS.shop
    go
    connect to PDS.shop
    go
    select * from items
    go
    select * from items where id < 0
    go
    update items set stock = stock where id < 3
    go
    select column1 as mixed, column2 as \"名前\" from (values (1, ''), ('two', ' '), (3.5, null),
        (x'', 'a' || char(10, 0, 9) || 'b'), (9e999, '=1+1'), (-9223372036854775808, '😀'))
    go
    select hex(zeroblob(200000)) as large, zeroblob(300) as blob, -0.0 as zero
    go
    with recursive n(i) as (select 1 union all select i + 1 from n limit 3000)
    select i, i / 7.0 as seventh, printf('%100d', i) as padded from n
    go
    select nonsense from items
    go
    begin; delete from items;
    go
";

#[test]
fn each_format_is_the_same_byte_for_byte() {
    let site = Site::listening("RS");
    let (primary, replicate) = (site.add_primary("PDS", ITEMS), site.add_replicate("RDS"));
    site.subscribe(&primary, &replicate);
    site.catch_up();

    let formats = ["isql", "table", "vertical", "csv", "json"].map(|name| ["--format", name]);
    let other_flags = [["-e", "-n"], ["-b", "--retserverror"], ["-m", "12"]];
    for flags in formats.iter().chain(&other_flags) {
        let arguments = [&flags[..], &["-C", SCRIPT]].concat();
        let local = site.spawn(&arguments).finish();
        let remote = site.log_in("sa", PASSWORD, &arguments).finish();

        assert_mentions(&local.to_string(), &["pasted", "Msg 15002"]);
        let (local, remote) = (local.to_string(), remote.to_string());
        let mut pairs = local.lines().zip(remote.lines());
        assert_eq!(
            pairs.find(|(ours, theirs)| ours != theirs),
            None,
            "{flags:?}"
        );
        assert!(local == remote, "{flags:?}");
    }
    assert_eq!(primary.count("items"), 3);
}

#[test]
fn version_7_4_gives_the_same_values_and_errors() {
    let site = Site::listening("RS");
    let expected = Expected::at(&site);

    let script = batches().join("\ngo\n");
    let arguments = ["--tds", "7.4", "-w", "100000", "-C", &script];
    let outcome = site.log_in("sa", PASSWORD, &arguments).finish();
    assert_eq!(values(&outcome.stdout), expected.values, "{outcome}");
    assert_eq!(outcome.error_numbers(), [code::UNKNOWN_OBJECT]);
    assert_mentions(&outcome.stdout, &["Server 'RS':", &expected.error]);
}

#[test]
fn a_script_in_another_character_set_keeps_its_text() {
    let site = Site::listening("RS");
    for (charset, bytes, text) in [
        ("iso_1", &b"caf\xe9"[..], "café"),
        ("cp850", b"caf\x82", "café"),
        ("cp1251", b"\xe4\xe0", "да"),
        ("sjis", b"\x93\xfa\x96\x7b", "日本"),
    ] {
        fs::write(
            site.path("script"),
            [b"admin echo, '", bytes, b"'\ngo\n"].concat(),
        )
        .unwrap();
        let outcome = site
            .log_in("sa", PASSWORD, &["-J", charset, "-i", "script"])
            .finish();
        outcome.assert_success();
        assert_mentions(&outcome.stdout, &[text]);
    }
}

#[test]
fn shutdown_stops_the_server_and_ends_the_script() {
    let mut site = Site::listening("RS");

    site.try_run_as("sa", "shutdown\ngo\nadmin health")
        .assert_success();
    site.take_engine().finish().assert_success();
}

#[test]
fn the_death_of_the_server_is_reported_and_ends_the_script() {
    for version in ["5.0", "7.4"] {
        let mut site = Site::listening("RS");
        let script = "admin echo, begun\ngo\nsysmon 3600\ngo\nadmin echo, resumed";
        let mut shell = site.log_in("sa", PASSWORD, &["--tds", version, "-C", script]);
        shell.await_output("begun");
        site.kill();
        site.start();

        let outcome = shell.finish();
        assert_eq!(
            outcome.error_numbers(),
            [code::CONNECTION_LOST],
            "{outcome}"
        );
        assert_eq!(outcome.exit_code, Some(255));
        assert!(!outcome.stdout.contains("resumed"));
    }
}
