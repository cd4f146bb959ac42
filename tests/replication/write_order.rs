//! Statements whose effects are hard to capture: rows that vanish unannounced or change twice.

use crate::support::{ITEMS, assert_replicates, replicating};

const USERS: &str = "
    create table users (id integer primary key, email text unique, visits integer default 0);
    insert into users (id, email) values (1, 'a'), (2, 'b'), (3, 'c');";

#[test]
fn a_key_update_leaves_no_old_row() {
    assert_replicates(
        USERS,
        &[
            "update users set id = 20 where id = 2",
            "update users set id = id - 1",
        ],
    );
}

#[test]
fn unique_values_can_be_swapped_through_a_spare() {
    assert_replicates(
        USERS,
        &["begin immediate;
           update users set email = 'spare' where id = 1;
           update users set email = 'a' where id = 2;
           update users set email = 'b' where id = 1;
           commit"],
    );
}

#[test]
fn an_upsert_inserts_or_updates() {
    assert_replicates(
        USERS,
        &[
            "insert into users values (4, 'a', 0), (5, 'e', 0)
             on conflict (email) do update set visits = visits + 1",
            "insert into users values (1, 'z', 0) on conflict do nothing",
        ],
    );
}

#[test]
fn replace_removes_every_row_that_it_displaces() {
    for setting in ["off", "on"] {
        let pragma = format!("pragma recursive_triggers = {setting};");
        assert_replicates(
            USERS,
            &[
                &format!("{pragma} insert or replace into users values (4, 'a', 0)"),
                &format!("{pragma} replace into users values (2, 'c', 0)"),
                &format!("{pragma} update or replace users set email = 'a' where id = 2"),
            ],
        );
    }
}

#[test]
fn an_ignored_write_displaces_nothing() {
    assert_replicates(
        USERS,
        &[
            "insert or ignore into users values (1, 'b', 0), (4, 'd', 0)",
            "update or ignore users set email = 'c'",
        ],
    );
}

#[test]
fn replace_follows_nocase_partial_and_expression_keys() {
    assert_replicates(
        "create table t (a, b, live, c);
         create unique index by_a on t (a collate nocase);
         create unique index by_b on t (b) where live;
         create unique index by_c on t (abs(c));
         insert into t values ('x', 1, 1, 1), ('y', 2, 1, 2), ('z', 2, 0, 3), ('w', 4, 1, 4);",
        &[
            "replace into t values ('X', 5, 1, 5)",
            "replace into t values ('u', 4, 0, 6)",
            "update or replace t set live = 1 where a = 'z'",
            "replace into t values ('v', 7, 1, -4)",
        ],
    );
}

#[test]
fn the_expression_of_a_partial_key_is_not_tried_on_rows_outside_it() {
    assert_replicates(
        r#"create table t (id integer primary key, body);
           create unique index by_x on t (json_extract(body, '$.x')) where json_valid(body);
           insert into t values (1, '{"x": 1}'), (2, '{"x": 2}');"#,
        &[
            "insert into t values (3, 'not json')",
            "update t set body = 'nor this' where id = 2",
            r#"replace into t values (4, '{"x": 1}')"#,
        ],
    );
}

#[test]
fn replace_on_a_rowid_displaces_a_row_of_a_keyless_table() {
    assert_replicates(
        "create table t (v); insert into t values ('a'), ('b'), ('c');",
        &[
            "replace into t (rowid, v) values (1, 'd')",
            "update or replace t set rowid = 2 where rowid = 3",
        ],
    );
}

#[test]
fn what_is_rolled_back_never_arrives() {
    assert_replicates(
        USERS,
        &[
            "begin immediate; delete from users; rollback",
            "begin immediate;
             update users set visits = 1;
             savepoint s; delete from users; rollback to s;
             commit",
        ],
    );
}

#[test]
fn a_self_referencing_cascade_arrives_in_order() {
    assert_replicates(
        "create table tree (
             id integer primary key, parent references tree on update cascade on delete cascade);
         insert into tree values (1, 1), (2, 1), (3, 2), (4, 3), (5, null);",
        &[
            "update tree set id = 10 where id = 1",
            "update tree set id = id + 100",
            "delete from tree where id = 102",
        ],
    );
}

#[test]
fn a_replace_whose_cascade_removes_the_row_being_updated_removes_both() {
    let (site, primary, replicate) = replicating(
        "create table tree (id integer primary key, parent references tree on delete cascade);
         insert into tree values (1, null), (2, null), (3, 2);",
    );

    // No trigger sees row 2 go, so only a fresh copy can follow this.
    primary.execute("update or replace tree set id = 2 where id = 3");

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn an_ignored_conflict_on_a_rowid_is_forgotten_after_vacuum() {
    assert_replicates(
        "create table t (v); insert into t (rowid, v) values (1, 'a'), (3, 'b');",
        &[
            "insert or ignore into t (rowid, v) values (3, 'ignored')",
            "vacuum",
            "insert into t values ('c')",
        ],
    );
}

#[test]
fn a_row_is_not_displaced_by_itself_when_its_cascade_meets_a_partial_key() {
    assert_replicates(
        "create table tree (id integer primary key, name, live, parent references tree on update cascade);
         create unique index live_names on tree (name) where live;
         insert into tree values (1, 'a', 1, null), (2, 'a', 0, 1);",
        &["update tree set id = 10 where id = 1"],
    );
}

const TRIGGERS: &str = "
    create trigger count_insert after insert on users begin
        update users set visits = visits + 1 where id = new.id;
    end;
    create trigger count_update after update of email on users begin
        update users set visits = visits + 1 where id = new.id;
    end;
    create trigger keep_history before delete on users begin
        insert into history values (old.email);
    end;";

const HISTORY: &str = "create table history (email); insert into history values ('start');";

const TRIGGERING_CHANGES: &str = "
    insert into users (id, email) values (4, 'd');
    update users set email = upper(email);
    replace into users (id, email) values (5, 'A');
    delete from users where id = 2;";

#[test]
fn the_effects_of_triggers_made_before_subscribing_arrive_once() {
    assert_replicates(
        &format!("{USERS}{HISTORY}{TRIGGERS}"),
        &[TRIGGERING_CHANGES],
    );
}

#[test]
fn the_effects_of_triggers_made_after_subscribing_arrive_once() {
    assert_replicates(
        &format!("{USERS}{HISTORY}"),
        &[TRIGGERS, TRIGGERING_CHANGES],
    );
}

#[test]
fn triggers_at_the_replicate_do_not_fire() {
    let (site, primary, replicate) = replicating(&format!("{USERS}{HISTORY}{TRIGGERS}"));
    replicate.execute(TRIGGERS);

    primary.execute(TRIGGERING_CHANGES);

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn capture_does_not_change_what_the_application_is_told() {
    let (_site, primary, _) = replicating(ITEMS);
    let connection = primary.open();

    let inserted = connection.execute("replace into items values (1, 'a', 0), (77, 'b', 0)", []);

    assert_eq!(inserted, Ok(2));
    assert_eq!(connection.last_insert_rowid(), 77);
}
