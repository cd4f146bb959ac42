//! Subscriptions: filters, checking on one, and dropping one.

use crate::support::{
    ITEMS, assert_mentions, assert_same_rows, code, connected, replicating, subscription,
};

const ORDERS: &str = "
    create table orders (id integer primary key, region integer, status text, total real);
    insert into orders values
        (1, 5, 'open', 1.5), (2, 5, 'paid', 20), (3, 6, 'open', 300), (4, null, null, null),
        (5, 7, 'void', -1), (6, 5, null, 0);";

#[test]
fn a_row_that_moves_into_or_out_of_a_filter_is_inserted_or_deleted() {
    let (site, primary, replicate) = connected(ORDERS);
    site.subscribe_to_table("orders", "", &replicate, "where region = 5");
    site.catch_up();

    let steps: [(&str, &[i64]); 6] = [
        ("update orders set total = 9", &[1, 2, 6]),
        ("update orders set region = 5 where id = 3", &[1, 2, 3, 6]),
        ("update orders set region = null where id = 1", &[2, 3, 6]),
        ("delete from orders where id in (2, 5)", &[3, 6]),
        (
            "replace into orders values (6, 8, 'moved', 0), (4, 5, 'new', 0)",
            &[3, 4],
        ),
        (
            "update orders set id = id + 10, region = 5 where id < 4",
            &[4, 11, 13],
        ),
    ];
    for (change, ids) in steps {
        primary.execute(change);

        site.catch_up();
        assert_eq!(
            replicate.values::<i64>("select id from orders"),
            ids,
            "{change}"
        );
        assert_same_rows(
            &primary,
            "select * from orders where region = 5",
            &replicate,
            "orders",
        );
    }
}

#[test]
fn a_filter_chooses_the_rows_that_sql_would_in_the_copy_and_in_the_stream() {
    let conditions = [
        "region != 5",
        "region >= 6 or status = 'paid'",
        "status in ('open', 'void')",
        "status not in ('open')",
        "status is null",
        "region is not null and (total < 1.5 or total > 100)",
        "total <= -1",
        "total = 20",
        "region = '5'",
    ];
    let (site, primary, replicate) = connected(ORDERS);
    for (number, condition) in conditions.iter().enumerate() {
        let name = format!("part_{number}");
        let definition = "with primary table named 'orders'";
        site.subscribe_to_table(&name, definition, &replicate, &format!("where {condition}"));
    }
    site.catch_up();

    primary.execute("insert into orders select id + 10, region, status, total from orders");

    site.catch_up();
    for (number, condition) in conditions.iter().enumerate() {
        let query = format!("select * from orders where {condition}");
        assert_same_rows(&primary, &query, &replicate, &format!("part_{number}"));
    }
}

#[test]
fn a_filter_may_use_a_column_that_is_not_replicated() {
    let (site, primary, replicate) = connected(ORDERS);
    site.subscribe_to_table("orders", "(id, total)", &replicate, "where region = 5");
    site.catch_up();

    primary.execute("update orders set region = 11 - region");

    site.catch_up();
    let expected = "select id, total from orders where region = 5";
    assert_same_rows(&primary, expected, &replicate, "orders");
}

#[test]
fn check_subscription_says_valid_once_the_copy_is_done() {
    let (site, primary, replicate) = replicating(ITEMS);

    let output = site.run(&format!("check {}", subscription(&primary, &replicate)));

    assert_mentions(
        &output.to_lowercase(),
        &["is valid at the replicate", "is valid at the primary"],
    );
}

#[test]
fn dropping_without_purge_keeps_the_rows_and_stops_the_changes() {
    let (site, primary, replicate) = connected(&format!("{ITEMS}{ORDERS}"));
    site.subscribe_to_table("items", "", &replicate, "");
    site.subscribe_to_table("orders", "", &replicate, "");
    site.catch_up();

    site.run("drop subscription items_sub for items with replicate at RDS.shop without purge");
    primary.execute("delete from items; update orders set total = 0");

    site.catch_up();
    assert_eq!(replicate.count("items"), 3);
    assert_same_rows(&primary, "select * from orders", &replicate, "orders");
}

#[test]
fn a_dropped_subscription_can_be_made_again() {
    let (site, primary, replicate) = replicating(ITEMS);
    let subscription = subscription(&primary, &replicate);
    site.run(&format!("drop {subscription} without purge"));
    primary.execute("delete from items where id = 1");

    site.run(&format!(
        "create {subscription} init replicate table with truncate"
    ));
    primary.execute("update items set stock = stock + 1");

    site.assert_replicated(&primary, &replicate);
}

#[test]
fn taking_a_table_over_without_a_copy_is_refused_and_loses_no_queued_change() {
    let (site, primary, replicate) = replicating(ITEMS);
    site.run("suspend connection to RDS.shop");
    primary.execute("insert into items (id) values (4)");
    site.run("create replication definition items with primary at PDS.shop");
    let create = "create subscription s for items with replicate at RDS.shop";

    site.run_failing(&format!("{create} without materialization"), code::IN_USE);

    site.run(create);
    site.run("resume connection to RDS.shop");
    site.assert_replicated(&primary, &replicate);
}
