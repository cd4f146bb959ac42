//! Making and ending a pair, and `send standby`.

use super::*;
use crate::on_each_kind;
use crate::stage::Kind;
use crate::support::assert_mentions;

const SQLITE: Kinds = (Kind::Sqlite, Kind::Sqlite);

on_each_kind!(
    connections_that_replicate_are_paired_with_no_copy,
    send_standby_gives_the_key_and_the_columns,
);

fn connections_that_replicate_are_paired_with_no_copy(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, first, second) = stage.parts();
    first.execute("insert into items values (3, 'washer')");
    let [pair] = recipe(PAGE, "Pair connections that exist");
    site.run(&pair);
    switch_to(site, second);
    second.execute("insert into items values (4, 'screw')");
    site.assert_streamed(second, &[first]);
    assert_eq!(copies(site), 1);
    assert_mentions(
        &site.unwrapped("rs_helpdb"),
        &["Standby for LDS.shop", "Active is RDS.shop"],
    );

    site.run("drop connection to PDS.shop drop logical connection to LDS.shop");
    assert!(!site.run("rs_helpdbrep rs_helpdbsub").contains("rs_standby"));
    let traces = match kinds.0 {
        Kind::Sqlite => "select count(*) from sqlite_master where name like 'rs_capture%'",
        Kind::Postgres => {
            "select (select count(*) from pg_replication_slots) + count(*) from pg_publication"
        }
    };
    assert_eq!([first.value(traces), second.value(traces)], ["0", "0"]);
}

fn send_standby_gives_the_key_and_the_columns(kinds: Kinds) {
    let stage = paired(
        kinds,
        "create table events (serial integer, kind text, note text);
         insert into events values (1, 'opened', 'a'), (2, 'closed', 'b')",
    );
    let (site, first, second) = stage.parts();
    let all = "select * from events order by serial";
    let [define] = recipe(PAGE, "Keys and columns for the standby");
    site.run(&define);

    // A row that differs is found only by its key.
    second.execute("update events set note = 'altered' where serial = 1");
    first.execute("update events set kind = 'reopened' where serial = 1");
    site.catch_up();
    assert_eq!(second.rows(all), ["1|reopened|altered", "2|closed|b"]);

    site.run(
        "alter replication definition events alter columns with kind as renamed
         alter replication definition events send standby replication definition columns",
    );
    site.catch_up();
    first.execute("insert into events values (3, 'lost', 'c')");
    site.catch_up();
    assert_eq!(second.rows(all), ["1|reopened", "2|closed", "3|lost"]);

    switch_to(site, second);
    second.execute("update events set kind = 'found' where serial = 3");
    site.catch_up();
    assert_eq!(first.rows(all), ["1|reopened|a", "2|closed|b", "3|found|c"]);

    switch_to(site, first);
    site.run("drop replication definition events");
    assert!(!site.run("rs_helprep").contains("rs_standby"));
    site.run(
        "resync subscription rs_standby for database replication definition rs_standby
             with primary at LDS.shop with replicate at RDS.shop",
    );
    site.assert_caught_up(first, &[second]);
}

#[test]
fn a_standby_that_has_rows_is_refused_and_left_alone() {
    let stage = Stage::bare(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    second.execute("create table items (id integer primary key, name text); insert into items values (9, 'mine')");
    let add = |member: &dyn Sql, part: &str| {
        let url = member.url();
        format!("create connection to {member} set url to '{url}' as {part} for LDS.shop")
    };
    site.run("create logical connection to LDS.shop");
    site.run_failing(&add(second, "standby"), BAD_VALUE);
    site.run(&add(first, "active"));

    let output = site.run_failing(&add(second, "standby"), TABLE_HAS_ROWS);
    assert_mentions(&output, &["without materialization"]);
    assert_eq!(second.rows("select * from items"), ["9|mine"]);
    assert!(!site.run("rs_helpdb").contains("RDS"));

    second.execute("delete from items");
    site.run(&add(second, "standby"));
    site.assert_streamed(first, &[second]);
}

#[test]
fn commands_that_would_break_a_pair_are_refused() {
    let stage = paired(SQLITE, ITEMS);
    let (site, first, second) = stage.parts();
    site.run(
        "create connection to X.shop set url to 'sqlite:x.db'
         create replication definition items with primary at RDS.shop
         create subscription s for items with replicate at X.shop",
    );
    let own = "subscription rs_standby for database replication definition rs_standby
        with primary at LDS.shop with replicate at RDS.shop";

    for (command, number) in [
        ("create logical connection to lds.SHOP", ALREADY_EXISTS),
        ("create logical connection to X.shop", ALREADY_EXISTS),
        (
            "create connection to X.shop as active for LDS.shop",
            ALREADY_EXISTS,
        ),
        (
            "create connection to X.shop as standby for LDS.shop",
            ALREADY_EXISTS,
        ),
        ("switch active for LDS.shop to PDS.shop", BAD_VALUE),
        ("switch active for LDS.shop to X.shop", BAD_VALUE),
        ("drop connection to LDS.shop", BAD_VALUE),
        ("drop connection to PDS.shop", IN_USE),
        ("drop connection to RDS.shop", IN_USE),
        ("drop logical connection to LDS.shop", IN_USE),
        ("alter connection to RDS.shop set log transfer off", IN_USE),
        (&format!("drop {own} without purge"), IN_USE),
    ] {
        site.run_failing(command, number);
    }
    first.execute("insert into items values (3, 'washer')");
    site.assert_streamed(first, &[second]);
}
