//! Definitions that are altered, and tables that change under a subscription.

mod altering;
mod distant;
mod drift;

use crate::stage::{Kinds, Stage};

const ITEMS: &str = "
    create table items (id integer primary key, name text not null, stock integer);
    insert into items values (1, 'bolt', 10), (2, 'nut', 20), (3, 'washer', 30);";

const ALTER: &str = "alter replication definition items";
const ITEMS_SUB: &str = "subscription items_sub for items with replicate at RDS.shop";
const ALL_ITEMS: &str = "select * from items order by id";

/// `items` has a definition with these `clauses`. The replicate starts with `prepared`.
fn defined(kinds: Kinds, clauses: &str, prepared: &str, materialization: &str) -> Stage {
    let stage = Stage::connected(kinds, ITEMS);
    if !prepared.is_empty() {
        stage.replicate.execute(prepared);
    }
    stage.site.run(&format!(
        "create replication definition items with primary at PDS.shop {clauses}
         create {ITEMS_SUB} {materialization}"
    ));
    stage.site.catch_up();
    stage
}
