//! Triggers that the application adds behind the engine's back fire ahead of the capture triggers.

use crate::support::replicating;

/// Makes `trigger` and then `changes` while the engine is stopped, so that it cannot reorder them.
#[track_caller]
fn assert_followed(schema: &str, trigger: &str, changes: &str) {
    let (mut site, primary, replicate) = replicating(schema);
    site.stop();
    primary.execute(trigger);
    primary.execute(changes);
    site.start();

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_row_may_move_to_a_key_that_was_just_freed_and_be_deleted_there() {
    assert_followed(
        "create table t (id int primary key, done) without rowid;
         insert into t values (9, 0);",
        "create trigger sweep after update on t begin delete from t where id = new.id; end",
        "insert into t values (5, 0), (1, 0);
         delete from t where id = 5;
         update t set id = 5, done = 1 where id = 1;",
    );
}

#[test]
fn a_replacement_that_is_deleted_at_once_still_displaces_a_row() {
    assert_followed(
        "create table t (name unique, done); insert into t values ('kept', 0);",
        "create trigger sweep after insert on t begin delete from t where done; end",
        "insert into t values ('taken', 0); replace into t values ('other', 1), ('taken', 1)",
    );
}

#[test]
fn a_row_that_a_trigger_keeps_from_the_capture_triggers_arrives() {
    assert_followed(
        "create table t (v); insert into t values (1);",
        "create trigger cut_short after insert on t begin select raise(ignore); end",
        "insert into t values (2)",
    );
}

const SWEEP: &str = "create trigger sweep after insert on t begin delete from t where done; end";

#[test]
fn a_row_that_is_deleted_at_once_still_displaces_a_row_of_a_partial_key() {
    assert_followed(
        "create table t (name, done); create unique index named on t (name) where name > '';
         insert into t values ('kept', 0), ('taken', 0);",
        SWEEP,
        "replace into t values ('taken', 1)",
    );
}

#[test]
fn rows_that_take_turns_at_a_unique_value_keep_their_order() {
    assert_followed(
        "create table t (id integer primary key, a unique, b unique, done);
         insert into t values (1, 'kept', 'kept', 0), (2, 'a', 'first', 0);",
        SWEEP,
        "replace into t values (2, 'other', 'b', 1), (3, 'a', 'b', 1)",
    );
}

#[test]
fn a_trigger_may_hand_on_the_unique_value_that_a_delete_freed() {
    assert_followed(
        "create table t (id integer primary key, place unique);
         insert into t values (1, 1), (2, 2), (3, 3);",
        "create trigger close_up after delete on t begin
             update t set place = place - 1 where place > old.place;
         end",
        "delete from t where id = 1",
    );
}
