//! The kinds of table and change that replicators are known to get wrong.

use crate::harness::{Scene, assert_replicates};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_large_value_that_an_update_leaves_alone_is_kept() {
    assert_replicates(
        "create table plain (id int primary key, n int, big text);
         alter table plain alter big set storage external;
         create table whole (like plain including all);
         alter table whole replica identity full;
         create table keyless (like plain including storage);
         create table long_key (id text primary key, n int);
         alter table long_key alter id set storage external;
         insert into plain select i, 0, repeat(i::text, 9000) from generate_series(1, 30) i;
         insert into whole select * from plain;
         insert into keyless select * from plain;
         insert into long_key values (repeat('k', 2500), 0);",
        &[
            "update plain set n = 1; update whole set n = 1; update keyless set n = 1;
             update long_key set n = 1",
            "update plain set id = id + 100; update whole set id = id + 100",
            "insert into plain values (1, 0, repeat('x', 9000)); update plain set n = 2",
            "update plain set big = null where id = 101;
             update plain set big = big || 'y' where id = 102;
             update plain set n = 3",
            "delete from keyless where id > 1; delete from whole where id > 101",
        ],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_without_a_key_are_found_exactly_and_one_at_a_time() {
    let scene = assert_replicates(
        "create table h (a int, b text, d json);
         insert into h values (1, null, '{}'), (1, null, '{}'), (1, null, '{ }'), (1, '', '{}'),
                              (null, null, null), (null, null, null);
         create table lookalikes (n numeric, span interval, shape box);
         insert into lookalikes values
             (1.0, '1 day', '(1,1),(0,0)'), (1.00, '1 day', '(1,1),(0,0)'),
             (1.0, '24 hours', '(1,1),(0,0)'), (1.0, '1 day', '(2,2),(1,1)');
         create table nullable_key (code int unique, n int);
         insert into nullable_key values (null, 1), (null, 2), (3, 3);",
        &[
            "update h set a = 2 where d::text = '{ }'",
            "delete from h where ctid = (select min(ctid) from h where a is null)",
            "update h set b = 'one' where ctid = (select min(ctid) from h where a = 1)",
            "insert into h select h.* from h, generate_series(1, 10); update h set a = a + 1",
            "delete from h where b is null and a is not null",
            "delete from lookalikes where shape::text = '(2,2),(1,1)'",
            "update lookalikes set n = 2 where span::text = '24:00:00'",
            "delete from lookalikes where n::text = '1.00'",
            "update nullable_key set n = 9 where n = 2; delete from nullable_key where n = 1",
        ],
    );

    // SQLite has no negative zero, so this is for PostgreSQL alone.
    scene.primary.execute("create table zeros (x float8)");
    scene.site.catch_up();
    scene.primary.execute(
        "insert into zeros values ('0'), ('-0'), ('0');
         create view negative as select * from zeros where x::text = '-0'",
    );
    scene.site.catch_up();
    scene.primary.execute("delete from negative");
    scene.site.catch_up();
    assert_eq!(scene.replicate.rows("select x from zeros"), ["0", "0"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_may_change_and_collide_for_as_long_as_the_primary_lets_them() {
    assert_replicates(
        "create table t (id int primary key, n int);
         create table pairs (n int, b text, a int, primary key (a, b));
         create table by_index (id int primary key, code text not null unique);
         alter table by_index replica identity using index by_index_code_key;
         create table seats (id int primary key deferrable, guest text);
         create table ranks (id int primary key, rank int unique deferrable initially deferred);
         insert into t values (1, 1), (2, 2);
         insert into pairs values (1, 'x', 1), (2, 'y', 1);
         insert into by_index values (1, 'a'), (2, 'b');
         insert into seats select i, 'guest ' || i from generate_series(1, 30) i;
         insert into ranks select i, i from generate_series(1, 30) i;",
        &[
            "update t set id = 20 where id = 2",
            "begin;
             update t set id = 0 where id = 1;
             update t set id = 1 where id = 20;
             update t set id = 20 where id = 0;
             commit",
            "delete from t where id = 1; insert into t values (1, 7)",
            "update pairs set a = 2 where b = 'x'; update pairs set b = 'x' where a = 1",
            "update by_index set id = id + 10; update by_index set code = 'c' where code = 'a'",
            "update seats set id = id + 1",
            "update ranks set rank = 31 - rank",
        ],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn identity_and_generated_columns_match() {
    let scene = assert_replicates(
        "create table g (
             id int generated always as identity primary key,
             d int generated always as (n * 2) stored,
             n int
         );
         create table tickets (code text primary key, number int generated always as identity);
         insert into g (n) values (1);
         insert into tickets values ('a');",
        &[
            "insert into g (n) select generate_series(1, 30)",
            "update g set n = n + 1",
            "insert into g (id, n) overriding system value values (900, 0)",
            "update g set id = default where id = 2",
            "update tickets set code = 'b'",
            "update tickets set number = default",
        ],
    );

    assert_eq!(scene.replicate.count("g where d = n * 2"), 32);
    assert_eq!(scene.site.database("LDS").columns("g"), ["id", "n"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_are_told_apart_by_schema_case_and_inheritance() {
    let scene = assert_replicates(
        r#"create schema sales;
           create schema "Odd Schema";
           create table orders (id int primary key);
           create table sales.orders (id int primary key, total int);
           create table "Odd Schema"."it's ""odd""" ("select" int primary key, "Two Words" text);
           create table animals (name text);
           create table dogs (breed text) inherits (animals);
           insert into orders values (1);
           insert into sales.orders values (1, 10);
           insert into "Odd Schema"."it's ""odd""" values (1, 'a');
           insert into animals values ('Rex'), ('Tom');
           insert into dogs values ('Rex', 'pug');"#,
        &[
            "insert into sales.orders values (2, 20); update orders set id = 5",
            r#"update "Odd Schema"."it's ""odd""" set "select" = 2, "Two Words" = 'b'"#,
            "delete from only animals where name = 'Rex'",
            "update animals set name = upper(name)",
        ],
    );

    assert_eq!(scene.replicate.count("sales.orders"), 2);
    assert_eq!(scene.site.database("LDS").count("\"sales.orders\""), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_key_whose_type_is_outside_the_search_path_finds_its_rows() {
    assert_replicates(
        "create schema extensions;
         create extension ltree schema extensions;
         create table keyed (path extensions.ltree primary key, n int);
         insert into keyed select ('a.' || i)::extensions.ltree, i from generate_series(1, 40) i;
         create table keyless as table keyed",
        &[
            "update keyed set n = 0 where n = 1; update keyless set n = 0 where n = 1",
            "update keyed set n = n + 1; update keyless set n = n + 1",
        ],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_identity_outside_the_key_does_not_turn_an_update_into_a_delete() {
    let scene = Scene::replicating(
        "create table t (code text primary key, id int generated always as identity, n int);
         insert into t (code) values ('a')",
    );
    let (_, primary, replicate) = scene.parts();
    replicate.execute(
        "create schema audit;
         create table audit.seen (operation text);
         create function audit.note() returns trigger language plpgsql
             as $$ begin insert into audit.seen values (tg_op); return null; end $$;
         create trigger note after insert or update or delete on t
             for each row execute function audit.note();
         alter table t enable always trigger note",
    );

    primary.execute("update t set n = 1");
    scene.site.catch_up();
    assert_eq!(replicate.rows("table audit.seen"), ["UPDATE"]);

    primary.execute("update t set n = 2, id = default");
    scene.site.catch_up();
    assert_eq!(replicate.rows("table t"), ["a|2|2"]);
}
