//! Function strings and their classes.

use super::ITEMS;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

on_each_kind!(across: a_template_audits_updates_and_none_archives, values_stay_values);
on_each_kind!(
    the_nearest_class_gives_the_string,
    a_statement_that_fails_names_its_change
);

fn a_template_audits_updates_and_none_archives(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, ITEMS);
    stage
        .replicate
        .execute("create table stock_moves (id integer, moved integer, origin text)");
    let [create] = recipe("rewriting.md", "Function strings");
    stage.site.run(&create);

    stage.primary.execute("begin; update items set stock = 15 where id = 1; update items set stock = 12 where id = 1; commit");
    stage.site.catch_up();
    stage.crash();
    stage
        .primary
        .execute("update items set name = 'hex nut' where id = 2; delete from items where id = 3");
    stage.site.catch_up();

    let (site, _, replicate) = stage.parts();
    assert_eq!(
        replicate.rows("select * from stock_moves"),
        ["1|5|shop", "1|-3|shop", "2|0|shop"]
    );
    assert_eq!(
        replicate.rows("select * from items order by 1"),
        ["1|bolt|12", "2|hex nut|20", "3|washer|30"]
    );
    assert_eq!(site.fresh_copies(), 0);
}

fn values_stay_values(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("create table notes (plain text, joined text)");
    site.run(
        r#"create function string items.rs_insert for RDS.shop output language
           "insert into notes values (?name!new?, '<?name!new_raw?> at ?rs_destination_ds!sys_raw?;')""#,
    );

    primary.execute(
        "insert into items values (4, '''); drop table notes; -- ?1 $1 ñ', 0), (5, null, 0)",
    );
    site.catch_up();

    let text = "'); drop table notes; -- ?1 $1 ñ";
    assert_eq!(
        replicate.rows("select * from notes"),
        [format!("{text}|<{text}> at RDS;"), "|<> at RDS;".to_owned()]
    );
    assert_eq!(stage.ids(), "1 2 3");
}

fn the_nearest_class_gives_the_string(kinds: Kinds) {
    let stage = Stage::connected(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    let [archive] = recipe("rewriting.md", "Classes of function strings");
    let delete = |id: u32| {
        primary.execute(&format!("delete from items where id = {id}"));
        site.catch_up();
    };
    site.run(&format!(
        "create replication definition items_rd with primary at PDS.shop with all tables named 'items'
             (id, name as label, stock) primary key (id)
         {archive}
         create function string class child set parent to archive
         alter connection to RDS.shop set function string class child
         create subscription items_sub for items_rd with replicate at RDS.shop
         wait for replication"
    ));

    delete(1);
    site.run(
        "create function string items_rd.rs_delete for child output language
         'update items set label = ''was '' || ?name!old? where id = ?id!old?'",
    );
    delete(2);
    site.run("alter function string items_rd.rs_delete for child");
    delete(3);

    assert_eq!(
        replicate.rows("select id, label from items order by 1"),
        ["1|bolt", "2|was nut"]
    );
    site.run_failing("drop function string class archive", code::IN_USE);
    site.run(
        "drop subscription items_sub for items_rd with replicate at RDS.shop without purge
         drop replication definition items_rd",
    );
    assert!(site.table("rs_helpfstring").column("Function").is_empty());
}

fn a_statement_that_fails_names_its_change(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("create table seen (id integer primary key); insert into seen values (5)");
    site.run(
        "create function string items.rs_insert for RDS.shop
         output language '?rs_default_fs!sys?; insert into seen values (?id!new?)'",
    );

    primary.execute("insert into items values (4, 'rivet', 0), (5, 'pin', 0), (6, 'clip', 0)");
    assert_mentions(
        &site.await_halt(code::APPLY_FAILED),
        &["row (id = 5)", "seen"],
    );
    assert_eq!(stage.ids(), "1 2 3");

    // Nothing stays of a change that is passed over, not even its first statement.
    site.run("assign action ignore for rs_sqlserver_error_class to 5049");
    site.resume(replicate);
    site.catch_up();
    assert_eq!(stage.ids(), "1 2 3 4 6");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_truncate_has_a_string_too() {
    let stage = Stage::replicating((Kind::Postgres, Kind::Postgres), ITEMS);
    let (site, primary, replicate) = stage.parts();
    site.run("create function string items.rs_truncate for RDS.shop output language 'update ?1!param? set stock = 0'");

    primary.execute("truncate items");
    site.catch_up();

    assert_eq!(replicate.rows("select stock from items"), ["0", "0", "0"]);
}

#[test]
fn a_faulty_string_is_refused_when_it_is_made() {
    let stage = Stage::replicating((Kind::Sqlite, Kind::Sqlite), ITEMS);
    stage
        .site
        .run("create function string items.rs_delete for RDS.shop output none");

    for (rest, number) in [
        (
            "items.rs_delete for RDS.shop output none",
            code::ALREADY_EXISTS,
        ),
        (
            "items.rs_insert for RDS.shop output language 'select ?nmae!new?'",
            code::UNKNOWN_OBJECT,
        ),
        (
            "items.rs_insert for RDS.shop output language 'select ?id!old?'",
            code::BAD_VALUE,
        ),
        (
            "items.rs_insert for RDS.shop output language 'commit'",
            code::BAD_VALUE,
        ),
        (
            "items.rs_insert for nowhere output none",
            code::UNKNOWN_OBJECT,
        ),
        ("rs_insert for RDS.shop output none", code::BAD_VALUE),
        (
            "rs_commit for rs_sqlserver_function_class output none",
            code::NOT_SUPPORTED,
        ),
    ] {
        stage
            .site
            .run_failing(&format!("create function string {rest}"), number);
    }
    assert_eq!(
        stage.site.table("rs_helpfstring").column("Function"),
        ["rs_delete"]
    );
}
