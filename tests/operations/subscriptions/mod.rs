//! Taking a table offline, copying it beside the stream, loading by hand, and purging.

mod baseline;
mod bulk;
mod offline;
mod purge;
mod reshaped;

use crate::harness::{assert_same_table, compare_table};
use crate::stage::{Kinds, Stage};
use crate::support::wait_until;

/// `events` is the table that goes wrong.
const SHOP: &str = "
    create table items (id integer primary key, stock integer);
    create table events (id integer primary key, what text);
    create index events_by_what on events (what);
    insert into items values (1, 10), (2, 20);
    insert into events values (1, 'a'), (2, 'b');";

/// The subscription of the manual's recipes.
const SHOP_COPY: &str = "subscription shop_copy for database replication definition shop
    with primary at PDS.shop with replicate at RDS.shop";

fn defined(kinds: Kinds, schema: &str) -> Stage {
    let stage = Stage::connected(kinds, schema);
    stage
        .site
        .run("create database replication definition shop with primary at PDS.shop");
    stage
}

fn replicating(kinds: Kinds, schema: &str) -> Stage {
    let stage = defined(kinds, schema);
    stage.site.run(&format!("create {SHOP_COPY}"));
    stage.site.catch_up();
    stage
}

fn for_events(verb: &str) -> String {
    format!("{verb} {SHOP_COPY} table 'events'")
}

impl Stage {
    fn check_shop_copy(&self) -> String {
        self.site.run(&format!("check {SHOP_COPY}"))
    }

    /// Changes `items`, and waits for that to arrive with no help from `wait for replication`.
    #[track_caller]
    fn assert_items_flow(&self) {
        let (_, primary, replicate) = self.parts();
        primary.execute("update items set stock = stock + 1");
        wait_until("the change to items arrives", || {
            compare_table(primary, replicate, "items").is_ok()
        });
    }

    #[track_caller]
    fn assert_same(&self, table: &str) {
        assert_same_table(self.primary.as_ref(), self.replicate.as_ref(), table);
    }
}
