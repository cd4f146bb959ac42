//! Replication definitions: which tables and columns travel, and under what names.

use crate::support::{ITEMS, assert_mentions, assert_same_rows, code, connected, subscription};

const CHANGES: &str = "
    insert into items values (4, 'rivet', 40);
    update items set name = 'screw', stock = 11 where id = 1;
    update items set id = 20 where id = 2;
    delete from items where id = 3;";

const FOUR_TABLES: &str = "
    create table a (v); insert into a values (1);
    create table b (v); insert into b values (2);
    create table c (v); insert into c values (3);
    create table d (v); insert into d values (4);";

/// Checks that `definition` gives the replicate `table`, with `columns`, holding `query`'s rows.
#[track_caller]
fn assert_definition_gives(definition: &str, table: &str, columns: &[&str], query: &str) {
    let (site, primary, replicate) = connected(ITEMS);
    site.subscribe_to_table("items", definition, &replicate, "");
    site.catch_up();
    assert_eq!(replicate.tables(), [table]);
    assert_eq!(replicate.columns(table), columns);
    assert_same_rows(&primary, query, &replicate, table);

    primary.execute(CHANGES);

    site.catch_up();
    assert_same_rows(&primary, query, &replicate, table);
}

#[test]
fn a_bare_definition_takes_its_table_columns_and_key_from_the_primary() {
    assert_definition_gives("", "items", &["id", "name", "stock"], "select * from items");
}

#[test]
fn a_table_and_its_columns_can_be_renamed() {
    assert_definition_gives(
        "with primary table named 'items' with replicate table named 'parts'
         (id as part_id int, name as label varchar(20), stock int) primary key (id)",
        "parts",
        &["part_id", "label", "stock"],
        "select * from items",
    );
}

#[test]
fn two_columns_can_swap_names() {
    assert_definition_gives(
        "(id, name as stock, stock as name)",
        "items",
        &["id", "stock", "name"],
        "select * from items",
    );
}

#[test]
fn a_subset_leaves_the_other_columns_behind() {
    assert_definition_gives(
        "(id, stock) primary key (id)",
        "items",
        &["id", "stock"],
        "select id, stock from items",
    );
}

#[test]
fn a_definition_can_name_a_key_of_its_own() {
    assert_definition_gives(
        "(name, stock) primary key (name)",
        "items",
        &["name", "stock"],
        "select name, stock from items",
    );
}

#[test]
fn an_existing_replicate_table_may_order_its_columns_differently_and_have_more() {
    let (site, primary, replicate) = connected(ITEMS);
    replicate
        .execute("create table items (note default 'local', stock, name, id integer primary key)");
    site.subscribe_to_table("items", "", &replicate, "");
    site.catch_up();

    primary.execute(CHANGES);

    site.catch_up();
    let expected = "select 'local', stock, name, id from items";
    assert_same_rows(&primary, expected, &replicate, "items");
}

#[test]
fn a_table_list_chooses_the_tables() {
    let lists = [
        ("replicate tables in (a, c)", ["a", "c"]),
        ("not replicate tables in (a, c)", ["b", "d"]),
    ];
    for (clause, expected) in lists {
        let (site, primary, replicate) = connected(FOUR_TABLES);
        site.define_database(&primary, clause);
        site.run(&format!("create {}", subscription(&primary, &replicate)));
        site.catch_up();

        primary.execute("update a set v = 5; update b set v = 6");

        site.catch_up();
        assert_eq!(replicate.tables(), expected);
        for table in expected {
            assert_same_rows(
                &primary,
                &format!("select * from {table}"),
                &replicate,
                table,
            );
        }
        let with_triggers =
            "select distinct tbl_name from sqlite_master where type = 'trigger' order by 1";
        assert_eq!(primary.values::<String>(with_triggers), expected);
    }
}

const WITH_VIRTUAL_TABLE: &str = "
    create table notes (body); insert into notes values ('hello');
    create virtual table search_index using fts5 (body);";

#[test]
fn subscribing_names_what_it_adds_and_what_it_cannot_capture() {
    let (site, primary, replicate) = connected(WITH_VIRTUAL_TABLE);

    let output = site.subscribe(&primary, &replicate);

    assert_mentions(
        &output,
        &["rs_capture_log", "triggers", "search_index", "virtual"],
    );
    site.assert_replicated(&primary, &replicate);
    assert_eq!(replicate.tables(), ["notes"]);
}

#[test]
fn a_virtual_table_cannot_be_subscribed_to_by_name() {
    let (site, _, _) = connected(WITH_VIRTUAL_TABLE);

    let outcome = site.try_run(
        "create replication definition search_index with primary at PDS.shop
         create subscription s for search_index with replicate at RDS.shop",
    );

    assert_eq!(
        outcome.error_numbers().first(),
        Some(&code::CANNOT_CAPTURE),
        "{outcome}"
    );
    assert_mentions(&outcome.stdout, &["search_index", "virtual"]);
}
