//! A server or a user that is not ready is told the exact fix, and the fix works.

use crate::harness::{Cluster, Endpoint, ITEMS, Postgres, subscription};
use crate::support::{Site, assert_mentions, code};

/// Runs `command`, and each hint that it gives, until it succeeds. Returns the hints.
#[track_caller]
fn follow_hints(site: &Site, database: &Postgres, command: &str) -> Vec<String> {
    let mut followed: Vec<String> = Vec::new();
    loop {
        let outcome = site.try_run(command);
        if outcome.succeeded() {
            return followed;
        }
        assert_eq!(
            outcome.error_numbers(),
            [code::PERMISSION_DENIED],
            "{outcome}"
        );

        let lines = outcome.stdout.lines();
        let hints = lines.filter_map(|line| line.split_once("Run as a superuser: "));
        let fix = hints.map(|(_, sql)| sql).collect::<Vec<_>>().join(";\n");
        assert!(!fix.is_empty(), "there is no hint: {outcome}");
        assert!(!followed.contains(&fix), "the hint did not help: {outcome}");
        database.execute(&fix);
        followed.push(fix);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_wal_level_is_refused_with_the_statement_that_mends_it() {
    let mut cluster = Cluster::running("wal_level = replica");
    let primary = cluster.create_database("PDS");
    primary.execute(ITEMS);
    let site = Site::serving();
    let url = primary.url();
    let fix = "alter system set wal_level = logical";

    let error = site.run_failing(
        &format!("create connection to {primary} set url to '{url}' with log transfer on"),
        code::CANNOT_CAPTURE,
    );

    assert_mentions(&error, &[fix]);
    primary.execute(fix);
    cluster.restart();
    site.connect_primary(&primary);
    let replicate = site.copy_to_sqlite(&primary, "LDS");
    primary.execute("update items set stock = 0");
    site.assert_streamed(&primary, &[&replicate]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_hints_take_a_plain_user_all_the_way_without_making_it_a_superuser() {
    let cluster = Cluster::running("");
    let primary = cluster.create_database("PDS");
    let replicate = cluster.create_database("RDS");
    primary.execute(&format!(
        "create role reader login password 'secret';
         create role writer login password 'secret';
         create role \"Shop Owner\";
         {ITEMS}
         create table events as select 'opened' as what;
         alter table items owner to \"Shop Owner\";
         alter table events owner to \"Shop Owner\""
    ));
    replicate.execute("grant create on schema public to writer");
    let site = Site::serving();

    let url = primary.url_for("reader:secret");
    let connect = format!("create connection to {primary} set url to '{url}' with log transfer on");
    let mut hints = follow_hints(&site, &primary, &connect);
    let url = replicate.url_for("writer:secret");
    let connect = format!("create connection to {replicate} set url to '{url}'");
    hints.extend(follow_hints(&site, &replicate, &connect));
    site.run("create database replication definition all_of_PDS with primary at PDS.shop");
    let subscribe = format!("create {}", subscription(&primary, &replicate));
    hints.extend(follow_hints(&site, &primary, &subscribe));

    let hints = hints.join("\n");
    let expected = [
        "alter role",
        "grant create on database",
        "grant set on parameter session_replication_role",
    ];
    assert_mentions(&hints, &expected);
    assert!(
        hints.contains("grant \"Shop Owner\" to") || hints.contains("owner to"),
        "{hints}"
    );
    assert_eq!(primary.count("pg_roles where rolsuper"), 1);

    site.catch_up();
    primary.execute("update items set stock = 0; update events set what = 'closed'");
    site.assert_streamed(&primary, &[&replicate]);
}
