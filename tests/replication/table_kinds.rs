//! One test for each kind of table, name and value that an application may have.

use std::process::Command;

use crate::support::{ITEMS, Journal, Process, Site, assert_replicates, replicating, wait_until};

#[test]
fn a_table_with_no_key_keeps_its_duplicates() {
    assert_replicates(
        "create table t (a, b);
         insert into t values (1, 'x'), (1, 'x'), (1, 'x'), (2, null), (null, null);",
        &[
            "delete from t where rowid = 1",
            "update t set b = 'y' where rowid = 2",
            "update t set a = 3 where b is null",
            "insert into t select * from t",
        ],
    );
}

#[test]
fn a_table_with_no_key_tells_apart_values_that_sql_calls_equal() {
    assert_replicates(
        "create table t (a, b text collate nocase);
         insert into t values (1, 'x'), (1.0, 'x'), (2, 'x'), (2, 'X'), (0.0, 'z'), (-0.0, 'z');",
        &[
            "delete from t where rowid = 2",
            "delete from t where rowid = 4",
            "delete from t where rowid = 6",
        ],
    );
}

#[test]
fn a_table_with_no_key_survives_vacuum() {
    assert_replicates(
        "create table t (a); insert into t values (1), (2), (3), (4);",
        &[
            "delete from t where a < 3; vacuum",
            "update t set a = 30 where a = 3; insert into t values (5)",
            "vacuum; delete from t where a = 4",
        ],
    );
}

#[test]
fn a_composite_key_finds_its_rows() {
    assert_replicates(
        "create table t (v, a, b, primary key (b, a));
         insert into t values ('p', 1, 1), ('q', 1, 2), ('r', 2, 1);",
        &[
            "update t set v = 's' where a = 1 and b = 2",
            "update t set a = 3 where a = 2",
            "delete from t where a = 1 and b = 1",
        ],
    );
}

#[test]
fn a_primary_key_may_hold_nulls() {
    assert_replicates(
        "create table t (k text primary key, v);
         insert into t values (null, 1), (null, 2), (null, 3), ('a', 4);",
        &[
            "update t set v = 20 where v = 2",
            "delete from t where v = 3",
            "update t set k = null where k = 'a'",
        ],
    );
}

#[test]
fn a_table_without_rowid_replicates() {
    assert_replicates(
        "create table t (k text collate nocase primary key, v) without rowid;
         insert into t values ('a', 1), ('b', 2);",
        &[
            "update t set k = 'A' where k = 'a'",
            "insert or replace into t values ('B', 3), ('c', 4)",
            "delete from t where k = 'c'",
        ],
    );
}

#[test]
fn a_strict_table_keeps_the_types_in_its_any_column() {
    assert_replicates(
        "create table t (id integer primary key, n real, v any) strict;
         insert into t values (1, 1, '001'), (2, 2.5, 1);",
        &[
            "update t set v = 1.0 where id = 2",
            "insert into t values (3, 3, x'01')",
        ],
    );
}

#[test]
fn generated_columns_are_worked_out_at_the_replicate() {
    assert_replicates(
        "create table t (id integer primary key, twice as (n * 2) stored, n, next as (n + 1) unique);
         insert into t (id, n) values (1, 1), (2, 2);",
        &[
            "update t set n = 5 where id = 1",
            "insert or replace into t (id, n) values (3, 2)",
            "update or replace t set n = 2 where id = 1",
        ],
    );
}

#[test]
fn defaults_are_those_that_the_primary_chose() {
    assert_replicates(
        "create table t (id integer primary key autoincrement, token default (random()));
         insert into t default values;",
        &[
            "insert into t default values",
            "insert into t (token) values (null)",
        ],
    );
}

#[test]
fn foreign_key_cascades_arrive_once() {
    assert_replicates(
        "create table parent (id integer primary key);
         create table child (parent references parent on delete cascade on update cascade);
         create table orphan (parent references parent on delete set null on update cascade);
         insert into parent values (1), (2), (3);
         insert into child values (1), (1), (2), (3);
         insert into orphan values (1), (2);",
        &[
            "update parent set id = 20 where id = 2",
            "delete from parent where id = 1",
            "insert or replace into parent values (3)",
        ],
    );
}

#[test]
fn any_name_will_do() {
    assert_replicates(
        r#"create table "select" ("from" integer primary key, "a ""b"" c", "größe", "it's", "");
           create table "a.b; --" ("rowid", "oid", "x y");
           create table new (old, new unique);
           create table rs_orders (seq, kind, v0);
           insert into "select" values (1, 2, 3, 4, 5);
           insert into "a.b; --" values (1, 2, 3), (1, 2, 3);
           insert into new values (1, 2);
           insert into rs_orders values (1, 2, 3);"#,
        &[
            r#"update "select" set "from" = 2, "a ""b"" c" = 'x', "" = 6"#,
            r#"update "a.b; --" set "rowid" = 7 where _rowid_ = 2"#,
            "insert or replace into new values (3, 2)",
            "update rs_orders set v0 = 4",
        ],
    );
}

#[test]
fn any_value_arrives_exactly() {
    let insert = "
        insert into keyless (v) values
            (null), (0), (9007199254740993), (9223372036854775807), (-9223372036854775808),
            (0.1234567890123456), (1e-30), (5e-324), (9e999), (-9e999), (-0.0), (1.0),
            (''), ('1'), ('it''s'), ('雪 🦀'), ('a' || char(0) || 'b'), (cast(x'ff80' as text)),
            (x''), (x'00ff'), (randomblob(1500000));";
    let schema = format!("create table keyless (v, n default 0); {insert}");

    assert_replicates(&schema, &["update keyless set n = 1", insert]);
}

#[test]
fn an_update_that_changes_only_a_type_or_a_case_arrives() {
    assert_replicates(
        "create table t (id integer primary key, v collate nocase);
         insert into t values (1, 1), (2, 'a'), (3, 'a'), (4, 0.0), (5, '');",
        &["update t set v = case id
               when 1 then 1.0 when 2 then 'A' when 3 then x'61' when 4 then -0.0 else null end"],
    );
}

#[test]
fn a_very_wide_table_replicates() {
    let columns: Vec<String> = (0..1200).map(|n| format!("c{n} default {n}")).collect();
    let schema = format!(
        "create table t (id integer primary key, {}); insert into t (id) values (1);",
        columns.join(", ")
    );

    assert_replicates(
        &schema,
        &["insert or replace into t (id) values (1), (2); update t set c1199 = 'last'"],
    );
}

#[test]
fn a_utf16_primary_replicates() {
    let site = Site::serving();
    let file = site.database("PDS");
    file.execute("pragma encoding = 'utf-16le'; create table words (word text unique)");
    let primary = site.add_primary("PDS", "insert into words values ('größe'), ('雪')");
    let replicate = site.add_replicate("RDS");
    site.subscribe(&primary, &replicate);
    site.assert_replicated(&primary, &replicate);

    primary.execute("update words set word = word || ' 🦀'");

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_rollback_journal_primary_replicates_and_keeps_its_mode() {
    let (site, primary, replicate) = replicating(&format!("{}{ITEMS}", Journal::Rollback.pragma()));

    primary.execute("update items set stock = 0; delete from items where id = 1");

    site.assert_replicated(&primary, &replicate);
    assert_eq!(primary.values::<String>("pragma journal_mode"), ["delete"]);
}

#[test]
fn a_primary_may_turn_to_write_ahead_mode_under_a_running_engine() {
    let (site, primary, replicate) = replicating(&format!("{}{ITEMS}", Journal::Rollback.pragma()));

    primary.execute(Journal::WriteAhead.pragma());
    primary.execute("delete from items where id = 1");

    // Not `wait for replication`, which would make the engine look.
    wait_until("the change arrives", || replicate.count("items") == 2);
    site.assert_replicated(&primary, &replicate);
}

#[test]
#[ignore = "needs the sqlite3 program"]
fn the_sqlite3_program_can_write_to_a_captured_database() {
    let (site, primary, replicate) = replicating(ITEMS);
    let statements = "
        pragma trusted_schema = off;
        insert or replace into items values (1, 'screw', 5), (4, 'rivet', 6);
        update items set id = 20 where id = 2;
        delete from items where id = 3;";

    let mut sqlite3 = Command::new("sqlite3");
    sqlite3
        .args(["-cmd", ".timeout 30000"])
        .arg(primary.path())
        .arg(statements);
    Process::spawn(&mut sqlite3).finish().assert_success();

    site.assert_replicated(&primary, &replicate);
    assert_eq!(replicate.values::<i64>("select id from items"), [1, 4, 20]);
}

#[test]
fn reals_at_the_edge_of_the_integers_keep_their_type() {
    let insert = "
        insert into t (a, b) values (-9223372036854775808 - 1, 9223372036854775807 + 1);
        insert into t (a, b) values (-9223372036854775808, 9223372036854775807);
        update t set a = a - 1, b = b + 1;";
    let schema = format!("create table t (a int, b int, n default 0); {insert}");

    assert_replicates(&schema, &[insert, "update t set n = 1"]);
}

#[test]
fn the_largest_integer_and_the_real_above_it_are_two_keys() {
    assert_replicates(
        "create table t (id primary key, v) without rowid;
         insert into t values (9223372036854775807, 0), (9223372036854775808.0, 1);",
        &["update t set v = v + 1"],
    );
}
