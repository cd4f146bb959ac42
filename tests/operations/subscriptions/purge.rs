//! `drop subscription ... with purge`, and `with suspension`.

use super::{SHOP, SHOP_COPY, replicating};
use crate::harness::{Gate, Scene};
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code};

const FILES: Kinds = (Kind::Sqlite, Kind::Sqlite);
const IDS: &str = "select id from orders order by id";
const ORDERS: &str = "
    create table orders (id integer primary key, region text, total numeric);
    insert into orders values
        (1, 'north', 9), (2, 'north', 100.5), (3, 'south', 200), (4, 'south', 20), (5, null, 1);";

on_each_kind!(across: a_purge_spares_the_rows_of_other_subscriptions_and_of_none);
on_each_kind!(a_purge_with_no_filter_empties_the_table_and_discards_its_backlog);

fn subscribed(kinds: Kinds, definition: &str, filters: &[(&str, &str)]) -> Stage {
    let stage = Stage::connected(kinds, ORDERS);
    stage.site.run(&format!(
        "create replication definition orders with primary at PDS.shop {definition}"
    ));
    for (name, filter) in filters {
        stage.site.run(&format!(
            "create subscription {name} for orders with replicate at RDS.shop {filter}"
        ));
    }
    stage.site.catch_up();
    stage
}

fn purge_north() -> String {
    let [command] = recipe("subscriptions.md", "Dropping with purge");
    command
}

fn a_purge_spares_the_rows_of_other_subscriptions_and_of_none(kinds: Kinds) {
    let filters = [
        ("north", "where region = 'north'"),
        ("large", "where total > 50"),
    ];
    let stage = subscribed(kinds, "", &filters);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("insert into orders values (90, 'local', 0), (91, null, null)");
    site.run("suspend connection to RDS.shop");
    primary.execute(
        "update orders set total = 8 where id = 1; insert into orders values (6, 'north', 1)",
    );

    assert_mentions(
        &site.run_failing(&purge_north(), code::HALTED),
        &["Nothing was dropped"],
    );
    site.run("resume connection to RDS.shop");
    site.run(&purge_north());

    site.catch_up();
    assert_eq!(replicate.rows(IDS), ["2", "3", "90", "91"]);
    primary.execute(
        "update orders set total = 60 where id = 1; update orders set total = 1 where id = 2",
    );
    site.catch_up();
    assert_eq!(replicate.rows(IDS), ["1", "3", "90", "91"]);
    assert_eq!(site.table("rs_helpsub").column("Status at RRS"), ["VALID"]);
}

fn a_purge_with_no_filter_empties_the_table_and_discards_its_backlog(kinds: Kinds) {
    let stage = subscribed(kinds, "", &[("north", "")]);
    let (site, primary, replicate) = stage.parts();
    site.run("suspend connection to RDS.shop");
    primary.execute("insert into orders values (6, 'north', 1)");

    assert_mentions(&site.run(&purge_north()), &["5 row(s) were purged"]);

    site.run("resume connection to RDS.shop");
    site.catch_up();
    assert!(replicate.rows(IDS).is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_purge_that_is_cut_short_says_so_and_can_be_run_again() {
    let mut scene = Scene::connected(ORDERS);
    scene.site.run(
        "create replication definition orders with primary at PDS.shop
         create subscription north for orders with replicate at RDS.shop where region = 'north'
         wait for replication",
    );
    let mut gate = Gate::closed(&scene.replicate);
    scene.replicate.execute(
        "create function hold() returns trigger language plpgsql as
             $$ begin perform public.pass_gate(); return null; end $$;
         create constraint trigger at_commit after delete on orders initially deferred
             for each row execute function hold();
         alter table orders enable always trigger at_commit",
    );
    let _shell = scene.site.spawn(&["-C", &purge_north()]);
    gate.await_waiters(1);

    scene.site.kill();
    gate.open();
    scene.site.start();

    let check = "check subscription north for orders with replicate at RDS.shop";
    assert_mentions(&scene.site.run(check), &["DEMATERIALIZING", "with purge"]);
    scene.site.run(&purge_north());
    assert_eq!(scene.replicate.count("orders"), 0);
}

#[test]
fn a_purge_follows_renamed_columns() {
    let definition = "(id, region as area)";
    let stage = subscribed(FILES, definition, &[("north", "where region = 'north'")]);
    stage
        .replicate
        .execute("insert into orders values (90, 'local')");

    stage.site.run(&purge_north());

    assert_eq!(stage.replicate.rows(IDS), ["90"]);
}

#[test]
fn a_purge_that_cannot_tell_the_rows_apart_is_refused() {
    let stage = subscribed(FILES, "(id, total)", &[("north", "where region = 'north'")]);

    let error = stage.site.run_failing(&purge_north(), code::BAD_VALUE);

    assert_mentions(&error, &["'region'", "without purge"]);
    stage.primary.execute("delete from orders where id = 1");
    stage.site.catch_up();
    assert_eq!(stage.replicate.rows(IDS), ["2"]);
}

#[test]
fn a_purge_leaves_a_table_that_was_never_copied_alone() {
    let stage = subscribed(FILES, "", &[]);
    let (site, _, replicate) = stage.parts();
    site.run(
        "suspend connection to RDS.shop
         create subscription north for orders with replicate at RDS.shop",
    );
    replicate.execute(ORDERS);

    site.run(&purge_north());

    assert_eq!(replicate.rows(IDS).len(), 5);
}

#[test]
fn a_database_subscription_takes_no_purge_but_may_suspend_its_connection() {
    let stage = replicating(FILES, SHOP);
    let site = &stage.site;

    site.run_failing(&format!("drop {SHOP_COPY} with purge"), code::BAD_VALUE);
    site.run(&format!("drop {SHOP_COPY} without purge with suspension"));

    assert_mentions(&site.run("admin who_is_down"), &["DSI", "Suspended"]);
    stage.assert_same("items");
}
