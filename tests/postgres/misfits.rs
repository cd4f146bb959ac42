//! A value that the replicate's column cannot hold suspends the connection, and is never altered.

use crate::harness::{Cluster, Scene, assert_same_table};
use crate::support::{Site, assert_mentions, code};

/// The primary's type, the replicate's, a value that fits both, and one that does not.
const NARROWINGS: &[(&str, &str, &str, &str)] = &[
    ("text", "bigint", "1", "one"),
    ("bigint", "integer", "1", "2147483648"),
    ("numeric", "numeric(5,2)", "1.25", "1.255"),
    ("numeric", "numeric(5,2)", "1.25", "1000.00"),
    ("float8", "real", "0.5", "0.1234567890123456"),
    (
        "timestamp",
        "timestamp(0)",
        "2024-02-03 04:05:06",
        "2024-02-03 04:05:06.5",
    ),
    ("text", "varchar(3)", "abc", "abcd"),
    ("text", "varchar(3)", "abc", "abc  "),
];

#[test]
#[ignore = "needs PostgreSQL"]
fn a_narrower_column_stops_at_the_one_row_and_widening_it_recovers() {
    let scene = Scene::connected("");
    let (site, primary, replicate) = scene.parts();
    for (index, (wide, narrow, ..)) in NARROWINGS.iter().enumerate() {
        let create = |kind| format!("create table case_{index} (id int primary key, v {kind})");
        primary.execute(&create(wide));
        replicate.execute(&create(narrow));
    }
    scene.subscribe();

    for (index, (wide, narrow, fitting, misfit)) in NARROWINGS.iter().enumerate() {
        println!("'{misfit}' into {narrow}");
        let table = format!("case_{index}");
        site.as_backlog(&[replicate], 32, || {
            primary.repeat(30, &format!("insert into {table} values (i, '{fitting}')"));
            primary.execute(&format!(
                "insert into {table} values (4710, '{fitting}'), (4711, '{misfit}');
                 insert into {table} values (4712, '{fitting}')"
            ));
        });

        assert_mentions(&site.await_halt(code::APPLY_FAILED), &[&table, "4711"]);
        let applied = format!("select count(*), max(id) from {table}");
        assert_eq!(replicate.value(&applied), "30|30");

        replicate.execute(&format!("alter table {table} alter v type {wide}"));
        site.resume(replicate);
        site.catch_up();
        assert_same_table(primary, replicate, &table);
    }
    assert_eq!(site.fresh_copies(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn neither_the_copy_nor_a_sqlite_affinity_rounds_a_number() {
    let scene = Scene::connected(
        "create table prices (id int primary key, v numeric);
         insert into prices values (1, 1.255)",
    );
    let (site, primary, replicate) = scene.parts();
    replicate.execute("create table prices (id int primary key, v numeric(5,2))");

    site.subscribe_all(primary, replicate);

    assert_mentions(&site.await_halt(code::APPLY_FAILED), &["prices"]);
    assert_eq!(replicate.count("prices"), 0);
    replicate.execute("alter table prices alter v type numeric");
    site.resume(replicate);
    site.assert_caught_up(primary, &[replicate]);

    let sqlite = site.add_replicate("LDS");
    sqlite.execute("create table prices (id integer primary key, v numeric)");
    site.subscribe_all(primary, &sqlite);
    site.catch_up();

    primary.execute(
        "insert into prices values (2, 7);
         insert into prices values (4711, 123456789012345678901234567890.123456789)",
    );

    assert_mentions(&site.await_halt(code::APPLY_FAILED), &["prices", "4711"]);
    assert_eq!(sqlite.values::<f64>("select v from prices"), [1.255, 7.0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_sqlite_allows_and_postgresql_does_not_is_reported() {
    let cluster = Cluster::running("");
    let replicate = cluster.create_database("RDS");
    let site = Site::serving();
    let primary = site.database("PDS");
    primary.execute(
        "pragma journal_mode = wal;
         create table loose (id integer primary key, n integer, t text);
         insert into loose values (1, 1, 'fine')",
    );
    site.connect_primary(&primary);
    site.connect_replicate(&replicate);
    site.subscribe_all(&primary, &replicate);
    site.catch_up();

    for misfit in [
        "'one', 'fine'",
        "1.5, 'fine'",
        "1, cast(x'610062' as text)",
        "1, cast(x'61ff' as text)",
        "1, x'6162'",
    ] {
        println!("{misfit}");
        primary.execute(&format!("insert into loose values (4711, {misfit})"));

        assert_mentions(&site.await_halt(code::APPLY_FAILED), &["loose", "4711"]);
        assert_eq!(replicate.rows("select * from loose"), ["1|1|fine"]);

        primary.execute("delete from loose where id = 4711");
        site.resync(&primary, &replicate);
        site.assert_caught_up(&primary, &[&replicate]);
    }
}
