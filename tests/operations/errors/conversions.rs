//! Autocorrection, `dsi_command_convert`, row counts and triggers.

use super::ITEMS;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

on_each_kind!(across: autocorrection_mends_each_row_that_changes);
on_each_kind!(
    an_archive_keeps_its_rows_until_it_is_resynced,
    a_missing_row_passes_with_validation_off,
    triggers_fire_only_when_they_are_kept,
);

fn autocorrection_mends_each_row_that_changes(kinds: Kinds) {
    let schema = format!("{ITEMS} create table tally (n integer); insert into tally values (1)");
    let stage = Stage::replicating(kinds, &schema);
    let (site, primary, replicate) = stage.parts();
    replicate
        .execute("delete from items; insert into items values (4, 'stale', 0), (30, 'stale', 0)");
    let [switch_on] = recipe("rewriting.md", "Autocorrection");

    site.run(&switch_on);
    primary.execute(
        "update items set stock = 11 where id = 1;
         delete from items where id = 2;
         update items set id = 30 where id = 3;
         insert into items values (4, 'rivet', 40);
         insert into tally values (1)",
    );

    site.assert_streamed(primary, &[replicate]);
    assert!(!stage.needs_fresh_copy());

    site.run(&switch_on.replace(" on ", " off "));
    replicate.execute("delete from items");
    primary.execute("update items set stock = 0");
    site.await_halt(code::ROW_COUNT_MISMATCH);
}

fn an_archive_keeps_its_rows_until_it_is_resynced(kinds: Kinds) {
    let schema = format!(
        "{ITEMS} create table other (id integer primary key); insert into other values (1), (2)"
    );
    let mut stage = Stage::replicating(kinds, &schema);
    let [archive] = recipe("rewriting.md", "An archive");
    stage.site.run(&archive);
    stage.crash();
    let (site, primary, replicate) = stage.parts();

    primary.execute(
        "insert into items values (4, 'brief', 0); delete from items where id > 2;
         delete from other where id = 2",
    );
    site.catch_up();
    assert_eq!(stage.ids(), "1 2 3 4");
    assert_eq!(replicate.rows("select id from other"), ["1"]);
    assert_eq!(
        site.table("admin config, table, RDS, shop").column("Table"),
        ["items"]
    );

    primary.execute("alter table items rename column stock to amount; update items set amount = 0");
    site.await_halt(code::COPY_NEEDED);
    assert_eq!(stage.ids(), "1 2 3 4");

    site.run_failing(
        "alter connection to RDS.shop set dsi_command_convert to 'u2di,u2none'",
        code::BAD_VALUE,
    );
    let slip = site.run(&archive.replace("items", "itmes"));
    assert_mentions(&slip, &["Nothing is replicated to a table 'itmes'"]);
}

fn a_missing_row_passes_with_validation_off(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("delete from items where id = 2");
    primary.execute("update items set stock = 7");
    site.await_halt(code::ROW_COUNT_MISMATCH);

    site.tune(replicate, &[("dsi_row_count_validation", "off")]);
    site.resume(replicate);
    site.catch_up();

    assert_eq!(replicate.rows("select stock from items"), ["7", "7"]);
    assert!(stage.needs_fresh_copy());
    site.resync(primary, replicate);
    stage.assert_caught_up();
    assert!(!stage.needs_fresh_copy());
}

fn triggers_fire_only_when_they_are_kept(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("create table seen (id integer)");
    replicate.execute(match kinds.1 {
        Kind::Sqlite => {
            "create trigger note after insert on items begin insert into seen values (new.id); end"
        }
        Kind::Postgres => {
            "create function note() returns trigger language plpgsql
                 as 'begin insert into public.seen values (new.id); return null; end';
             create trigger note after insert on items for each row execute function note()"
        }
    });
    primary.execute("insert into items values (4, 'unseen', 0)");
    site.catch_up();

    let [keep] = recipe("rewriting.md", "Triggers");
    site.run(&keep);
    primary.execute(
        "begin; insert into items values (5, 'brief', 0); delete from items where id = 5; commit",
    );
    site.catch_up();
    site.resync(primary, replicate);
    stage.assert_caught_up();

    assert_eq!(replicate.rows("select id from seen"), ["5"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn autocorrection_sets_off_no_cascade_and_doubles_no_keyless_row() {
    let schema = format!(
        "{ITEMS} create table tally (n integer, note text); insert into tally values (1, 'one')"
    );
    let stage = Stage::replicating((Kind::Postgres, Kind::Postgres), &schema);
    let (site, primary, replicate) = stage.parts();
    replicate.execute(
        "create table parts (item integer references items on delete cascade);
         insert into parts values (1), (2)",
    );
    site.tune(replicate, &[("dsi_keep_triggers", "on")]);
    site.run("set autocorrection on for all_of_PDS with replicate at RDS.shop");

    primary.execute("update items set stock = 0; delete from items where id = 2");
    site.catch_up();
    assert_eq!(replicate.rows("select item from parts"), ["1"]);

    replicate.execute("update tally set note = 'drifted'");
    primary.execute("update tally set n = 2");
    site.await_halt(code::ROW_COUNT_MISMATCH);
}
