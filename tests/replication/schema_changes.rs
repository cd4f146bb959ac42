//! The primary's schema changes under a subscription, and the replicate follows by itself.

use crate::support::{
    Database, ITEMS, assert_mentions, assert_same_rows, code, connected, replicating,
};

/// Makes `change` once under a running engine and once behind its back.
#[track_caller]
fn assert_followed(change: &str) {
    let (site, primary, replicate) = replicating(ITEMS);
    primary.execute(change);
    site.assert_replicated(&primary, &replicate);

    let (mut site, primary, replicate) = replicating(ITEMS);
    site.stop();
    primary.execute("insert into items (id) values (50)");
    primary.execute(change);
    site.start();
    site.assert_replicated(&primary, &replicate);

    for table in primary.tables() {
        primary.execute(&format!("update {table} set id = id + 100"));
    }
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn an_added_column_arrives_with_what_was_written_to_it() {
    assert_followed(
        "alter table items add column colour text default 'grey';
         update items set colour = 'red' where id = 1;
         insert into items values (4, 'rivet', 0, 'blue');",
    );
}

#[test]
fn a_new_table_arrives_with_its_first_rows() {
    assert_followed(
        "create table makers (id integer primary key, name);
         insert into makers values (1, 'Acme');",
    );
}

#[test]
fn a_renamed_column_is_followed() {
    assert_followed("alter table items rename column stock to count; update items set count = 1");
}

#[test]
fn a_renamed_table_is_followed() {
    assert_followed("alter table items rename to parts; update parts set stock = 1");
}

#[test]
fn a_new_unique_index_is_followed_by_replace() {
    assert_followed(
        "create unique index by_name on items (name);
         replace into items values (4, 'bolt', 0);",
    );
}

#[test]
fn a_table_rebuilt_by_a_migration_is_followed() {
    assert_followed(
        "begin immediate;
         create table rebuilt (id integer primary key, label text);
         insert into rebuilt select id, upper(name) from items;
         drop table items;
         alter table rebuilt rename to items;
         commit",
    );
}

#[test]
fn a_dropped_table_does_not_stop_the_others() {
    let (site, primary, replicate) = replicating(&format!("{ITEMS} create table old (v);"));

    primary.execute("insert into old values (1); drop table old; update items set stock = 0");

    site.assert_replicated(&primary, &replicate);
}

fn drop_every_trigger(database: &Database) -> String {
    let query = "select 'drop trigger ' || name || ';' from sqlite_master where type = 'trigger'";
    database.values::<String>(query).concat()
}

#[test]
fn dropped_capture_triggers_are_logged_and_the_table_is_copied_afresh() {
    let (site, primary, replicate) = replicating(ITEMS);

    primary.execute(&format!(
        "begin immediate; {} delete from items where id = 1; commit",
        drop_every_trigger(&primary)
    ));

    site.assert_replicated(&primary, &replicate);
    assert_mentions(&site.log(), &["items", "triggers were dropped"]);
    assert!(site.fresh_copies() > 0);

    primary.execute("update items set stock = 0");
    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_column_outside_a_definition_is_left_behind() {
    let (site, primary, replicate) = connected(ITEMS);
    site.subscribe_to_table("items", "(id, name, stock)", &replicate, "");
    site.catch_up();

    primary.execute("alter table items add column colour; update items set colour = 1, stock = 2");

    site.catch_up();
    assert_same_rows(
        &primary,
        "select id, name, stock from items",
        &replicate,
        "items",
    );
}

#[test]
fn capture_triggers_that_are_put_back_after_a_bulk_load_hide_nothing() {
    let (site, primary, replicate) = replicating(ITEMS);
    let definitions: Vec<String> =
        primary.values("select sql || ';' from sqlite_master where type = 'trigger'");

    primary.execute(&format!(
        "begin immediate; {} insert into items (id) values (4); {} commit",
        drop_every_trigger(&primary),
        definitions.concat()
    ));

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn a_dropped_table_stops_its_own_subscription_until_that_is_dropped_too() {
    let (site, primary, replicate) = connected(&format!("{ITEMS} create table old (v);"));
    site.subscribe_to_table("items", "", &replicate, "");
    site.subscribe_to_table("old", "", &replicate, "");
    site.catch_up();

    primary.execute("drop table old; update items set stock = 0");

    let error = site.await_halt(code::COPY_NEEDED);
    assert_mentions(&error, &["old_sub", "drop subscription old_sub"]);
    site.run("drop subscription old_sub for old with replicate at RDS.shop without purge");
    site.assert_replicated(&primary, &replicate);
}
