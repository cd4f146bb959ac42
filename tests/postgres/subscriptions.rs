//! Which tables and rows a subscription carries.

use crate::harness::{Endpoint, ITEMS, Scene};
use crate::support::assert_mentions;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_row_that_moves_into_or_out_of_a_filter_is_inserted_or_deleted() {
    let scene = Scene::connected(
        "create schema sales;
         create table sales.orders (id int primary key, region int, total numeric, terms text);
         alter table sales.orders alter terms set storage external;
         insert into sales.orders
             values (1, 5, 10), (2, 5, 100), (3, 6, 20), (4, null, 30), (5, 5, 9);
         update sales.orders set terms = repeat(id::text, 9000);",
    );
    let (site, primary, replicate) = scene.parts();
    // As text, 10 and 100 would come before 9.5.
    let filter = "where region = 5 and total > 9.5";
    site.run(&format!(
        "create replication definition orders with primary at PDS.shop
             with all tables named sales.'orders'
         create subscription region_5 for orders with replicate at RDS.shop {filter}"
    ));

    let steps: [(&str, &[&str]); 6] = [
        ("", &["1", "2"]),
        ("delete from sales.orders where id in (2, 4)", &["1"]),
        (
            "update sales.orders set region = 5 where id = 3",
            &["1", "3"],
        ),
        ("update sales.orders set region = null where id = 1", &["3"]),
        ("update sales.orders set total = total + 1", &["3", "5"]),
        ("update sales.orders set id = id + 10", &["13", "15"]),
    ];
    for (change, ids) in steps {
        primary.execute(change);

        site.catch_up();
        let found = replicate.rows("select id from sales.orders order by id");
        assert_eq!(found, ids, "{change}");
        let digest = "select id, region, total, md5(terms) from sales.orders";
        assert_eq!(
            replicate.rows(&format!("{digest} order by id")),
            primary.rows(&format!("{digest} {filter} order by id"))
        );
    }
    assert_eq!(site.fresh_copies(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unlogged_table_is_left_out_with_a_notice() {
    let scene = Scene::connected(&format!(
        "{ITEMS}
         create unlogged table scratch as select 1 as n;
         create view cheap as select * from items"
    ));
    let (site, primary, replicate) = scene.parts();

    let printed = site.subscribe_all(primary, replicate);

    assert_mentions(&printed.to_lowercase(), &["scratch", "unlogged"]);
    primary.execute("update scratch set n = 2; update cheap set stock = 0");
    scene.assert_streamed();
    assert_eq!(replicate.tables(), ["items"]);
    assert_eq!(replicate.count("pg_tables where tablename = 'scratch'"), 0);
}
