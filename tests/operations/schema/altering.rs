//! `alter replication definition` and `alter database replication definition`.

use super::{ALL_ITEMS, ALTER, ITEMS, ITEMS_SUB, defined};
use crate::harness::assert_same_table;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

const SQLITE: Kinds = (Kind::Sqlite, Kind::Sqlite);
const UNCOPIED: &str = "without materialization";

on_each_kind!(
    a_replicate_is_suspended_exactly_between_the_two_shapes,
    a_table_that_repsh_made_follows_each_clause,
    rows_that_may_not_be_replaced_get_the_values_of_an_added_column,
    a_table_that_is_left_out_gets_what_came_before_and_no_more,
);

/// The backlog lies in the outbound queue, in the inbound queue and in the log, and the engine is
/// killed before and after the replicate gets there.
fn a_replicate_is_suspended_exactly_between_the_two_shapes(kinds: Kinds) {
    let [alter, at_replicate, resume] = recipe("schema.md", "Altering the replicate yourself");
    let mut stage = defined(kinds, "", "", "");
    let stages = [
        "connection to RDS.shop",
        "distributor PDS.shop",
        "log transfer from PDS.shop",
    ];
    for thread in stages {
        stage.site.run(&format!("suspend {thread}"));
        stage.primary.execute("update items set stock = stock + 1");
    }
    stage.site.run(&alter);
    stage
        .primary
        .execute("update items set stock = stock + 100");
    stage.crash();
    for thread in stages {
        stage.site.run(&format!("resume {thread}"));
    }

    stage.site.await_halt(code::HALTED);
    stage.crash();
    let (site, primary, replicate) = stage.parts();
    site.await_halt(code::HALTED);
    let stocks = replicate.rows("select stock from items order by id");
    assert_eq!(stocks, ["13", "23", "33"]);

    replicate.execute(&at_replicate);
    site.run(&resume);
    let amounts = replicate.rows("select amount from items order by id");
    assert_eq!(amounts, ["113", "123", "133"]);
    assert_eq!(site.fresh_copies(), 0);

    // Nothing follows this one, so no transaction shows the replicate that it is there.
    site.run(&format!("{ALTER} replicate all columns with dsi_suspended"));
    site.await_halt(code::HALTED);
    site.resume(replicate);
    site.run(&format!("resync {ITEMS_SUB}"));
    site.assert_caught_up(primary, &[replicate]);
}

fn a_table_that_repsh_made_follows_each_clause(kinds: Kinds) {
    let [add] = recipe("schema.md", "Altering a definition");
    let stage = defined(kinds, "(id, name, stock)", "", "");
    let (site, primary, replicate) = stage.parts();

    primary.execute("alter table items add colour text; update items set colour = 'red'");
    assert_mentions(&site.run(&add), &["by a fresh copy"]);
    assert_same_table(primary, replicate, "items");

    let copies = site.fresh_copies();
    site.run("suspend connection to RDS.shop");
    for clause in [
        "alter columns with stock as amount",
        "with replicate table named 'parts'",
        "alter columns with stock as total, name as amount",
    ] {
        primary.execute("update items set stock = stock + 1, name = name || '+'");
        site.run(&format!("{ALTER} {clause}"));
    }
    primary.execute("delete from items where id > 1");
    site.resume(replicate);
    site.catch_up();
    let rows = replicate.rows("select amount, total from parts");
    assert_eq!(rows, ["bolt+++|13"]);
    assert_eq!(replicate.tables(), ["parts"]);
    assert_eq!(site.fresh_copies(), copies);

    site.run(&format!("{ALTER} drop name"));
    primary.execute("insert into items values (4, 'pin', 40, 'blue')");
    site.catch_up();
    let rows = replicate.rows("select * from parts order by id");
    assert_eq!(rows, ["1|13|red", "4|40|blue"]);
}

fn rows_that_may_not_be_replaced_get_the_values_of_an_added_column(kinds: Kinds) {
    let own_rows = "create table items (id integer primary key, name text);
         insert into items values (1, 'bolt'), (3, 'my washer'), (9, 'mine')";
    let stage = defined(kinds, "(id, name)", own_rows, UNCOPIED);
    let (site, primary, replicate) = stage.parts();

    site.run(&format!("{ALTER} add stock"));
    primary.execute("update items set id = 5 where id = 1");

    assert_mentions(
        &site.await_halt(code::APPLY_FAILED),
        &["no column 'stock'", "resume connection to RDS.shop"],
    );
    assert_eq!(site.table("admin health").column("Status"), ["SUSPECT"]);
    replicate.execute("alter table items add stock integer");
    site.resume(replicate);
    site.catch_up();
    let rows = replicate.rows(ALL_ITEMS);
    assert_eq!(rows, ["3|my washer|30", "5|bolt|10", "9|mine|"]);

    // Changes under the old key are still in the log when the new one comes.
    site.run(&format!("{ALTER} add primary key name"));
    site.run("suspend log transfer from PDS.shop");
    primary.execute("update items set stock = 11 where id = 5");
    site.run(&format!("{ALTER} drop primary key name"));
    primary.execute("update items set stock = 31 where id = 3");
    site.run("resume log transfer from PDS.shop");
    site.catch_up();
    let rows = replicate.rows(ALL_ITEMS);
    assert_eq!(rows, ["3|my washer|31", "5|bolt|11", "9|mine|"]);
}

fn a_table_that_is_left_out_gets_what_came_before_and_no_more(kinds: Kinds) {
    let [leave_out] = recipe("schema.md", "Changing the tables of a database definition");
    let schema = format!("{ITEMS} create table history (n integer primary key)");
    let mut stage = Stage::replicating(kinds, &schema);
    stage.site.run("suspend log transfer from PDS.shop");
    stage.primary.execute("insert into history values (1)");
    stage.site.run(&leave_out);
    stage.primary.execute("insert into history values (2)");
    stage.primary.execute("update items set stock = 0");
    stage.crash();

    let (site, primary, replicate) = stage.parts();
    site.run("resume log transfer from PDS.shop");
    site.catch_up();
    assert_eq!(replicate.rows("select n from history"), ["1"]);
    assert_same_table(primary, replicate, "items");

    site.catch_up();
    let captured = match kinds.0 {
        Kind::Sqlite => "select distinct tbl_name from sqlite_master where type = 'trigger'",
        Kind::Postgres => "select tablename from pg_publication_tables",
    };
    assert_eq!(primary.rows(captured), ["items"]);

    replicate.execute("delete from history");
    site.run(
        "alter database replication definition all_of_PDS with primary at PDS.shop
             replicate tables with dsi_suspended",
    );
    site.await_halt(code::HALTED);
    site.resume(replicate);
    primary.execute("insert into history values (3)");
    stage.assert_caught_up();
}

#[test]
fn a_new_name_never_destroys_the_rows_that_are_under_it() {
    let others = "create table parts (id integer primary key, name text, stock integer);
         insert into parts values (9, 'mine', 0)";
    let stage = defined(SQLITE, "", others, "");
    let (site, primary, replicate) = stage.parts();

    site.run(&format!("{ALTER} with replicate table named 'parts'"));
    primary.execute("insert into items values (4, 'pin', 40)");
    site.catch_up();

    assert_eq!(replicate.rows("select id from parts"), ["4", "9"]);
    assert_mentions(&site.log(), &["needs a fresh copy", "resync subscription"]);
    primary.execute("alter table items rename stock to amount");
    site.await_halt(code::COPY_NEEDED);
    assert_eq!(replicate.rows("select id from parts"), ["4", "9"]);
}

#[test]
fn a_delayed_replicate_changes_its_shape_only_when_the_alter_falls_due() {
    let stage = defined(SQLITE, "(id, name)", "", "");
    let (site, primary, replicate) = stage.parts();
    site.tune(replicate, &[("dsi_timer", "01:00")]);

    let answer = site.run(&format!("{ALTER} add stock"));
    site.catch_up();

    assert_mentions(&answer, &["no values until", "resync subscription"]);
    assert_eq!(replicate.rows(ALL_ITEMS), ["1|bolt", "2|nut", "3|washer"]);
    site.tune(replicate, &[("dsi_timer", "00:00")]);
    site.assert_caught_up(primary, &[replicate]);
}

#[test]
fn a_definition_that_its_table_has_outgrown_is_mended_step_by_step() {
    let stage = defined(SQLITE, "(id, name, stock)", "", "");
    let (site, primary, replicate) = stage.parts();
    primary.execute("alter table items rename stock to amount");
    site.await_halt(code::COPY_NEEDED);

    let first = site.run(&format!("{ALTER} add amount"));
    let second = site.run(&format!("{ALTER} drop stock"));

    assert_mentions(&first, &["does not fit its table yet"]);
    assert_mentions(&second, &[&format!("resync {ITEMS_SUB}")]);
    site.run(&format!("resync {ITEMS_SUB}"));
    site.assert_caught_up(primary, &[replicate]);
}

#[test]
fn an_alter_that_is_refused_or_only_tunes_changes_nothing() {
    let stage = defined(SQLITE, "(id, name)", "", "");
    let (site, primary, replicate) = stage.parts();
    site.run(
        "create replication definition other with primary at PDS.shop
             with primary table named 'items'
         create subscription other_sub for other with replicate at RDS.shop",
    );
    let before = site.run("rs_helprep items");

    for (clause, number) in [
        ("add stock, colour", code::UNKNOWN_OBJECT),
        ("add name", code::ALREADY_EXISTS),
        ("add stock as name", code::BAD_VALUE),
        ("drop stock", code::UNKNOWN_OBJECT),
        ("drop id", code::IN_USE),
        ("drop primary key id", code::BAD_VALUE),
        ("drop primary key name", code::UNKNOWN_OBJECT),
        ("add primary key id", code::BAD_VALUE),
        ("add primary key stock", code::UNKNOWN_OBJECT),
        ("add searchable columns colour", code::UNKNOWN_OBJECT),
        ("alter columns with name as id", code::BAD_VALUE),
        ("with replicate table named 'other'", code::IN_USE),
        ("with replicate table named 'rs_created'", code::BAD_VALUE),
    ] {
        site.run_failing(&format!("{ALTER} {clause}"), number);
    }
    for clause in [
        "add searchable columns name",
        "drop searchable columns name",
        "alter columns with name varchar(9) null",
        "alter replicate table name quoted",
        "always_replicate name",
        "send standby off",
        "without dynamic sql",
    ] {
        site.run(&format!("{ALTER} {clause}"));
    }

    assert_eq!(site.run("rs_helprep items"), before);
    primary.execute("delete from items where id > 1");
    site.catch_up();
    assert_eq!(replicate.rows(ALL_ITEMS), ["1|bolt"]);
    assert_eq!(site.fresh_copies(), 0);
}
