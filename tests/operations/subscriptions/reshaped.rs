//! Tables whose shape or name changes while they are offline, or just before a purge.

use crate::on_each_kind;
use crate::stage::{Kinds, Stage};
use crate::support::code;

const TABLES: &str = "
    create table items (id integer primary key, name text);
    create table other (id integer primary key);";
const ROWS: &str = "insert into items values (1, 'bolt'); insert into other values (1);";

on_each_kind!(
    a_column_gained_while_offline_reaches_a_table_of_the_dba,
    a_purge_takes_no_rows_from_a_table_that_was_only_named
);

fn a_column_gained_while_offline_reaches_a_table_of_the_dba(kinds: Kinds) {
    let stage = Stage::connected(kinds, &format!("{TABLES} {ROWS}"));
    let (site, primary, replicate) = stage.parts();
    replicate.execute(TABLES);
    site.subscribe_all(primary, replicate);
    site.catch_up();

    site.run(&format!("suspend {} table 'items'", stage.subscription()));
    primary.execute("alter table items add colour text; update items set colour = 'red'");
    site.catch_up();
    site.run(&format!("resume {} table 'items'", stage.subscription()));

    stage.assert_caught_up();
}

fn a_purge_takes_no_rows_from_a_table_that_was_only_named(kinds: Kinds) {
    const SUBSCRIPTION: &str = "subscription items_sub for items with replicate at RDS.shop";

    let stage = Stage::connected(kinds, &format!("{TABLES} {ROWS}"));
    let (site, _, replicate) = stage.parts();
    replicate.execute("create table mine (id integer primary key, name text); insert into mine values (7, 'mine')");
    site.run(&format!(
        "create replication definition items with primary at PDS.shop
         create {SUBSCRIPTION}
         wait for replication
         suspend connection to RDS.shop
         alter replication definition items with replicate table named 'mine'"
    ));
    let purge = format!("drop {SUBSCRIPTION} with purge");

    site.run_failing(&purge, code::BAD_VALUE);
    site.resume(replicate);
    site.catch_up();
    site.run_failing(&purge, code::BAD_VALUE);

    assert_eq!(replicate.rows("select id from mine"), ["7"]);
}
