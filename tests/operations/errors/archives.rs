//! Nothing but a command that says so takes an archive's rows.

use super::ITEMS;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kinds, Stage};
use crate::support::{assert_mentions, code};

on_each_kind!(
    deletes_still_on_their_way_outlast_a_new_column,
    an_archive_that_is_resumed_waits_for_a_resync,
    a_renamed_table_takes_its_rules_along,
    a_repair_is_not_offered_and_overtakes_nothing,
);

fn archived(kinds: Kinds) -> Stage {
    let stage = Stage::replicating(kinds, ITEMS);
    let [archive] = recipe("rewriting.md", "An archive");
    stage.site.run(&archive);
    stage
}

fn deletes_still_on_their_way_outlast_a_new_column(kinds: Kinds) {
    let mut stage = archived(kinds);
    stage.site.stop();
    stage
        .primary
        .execute("delete from items where id > 1; alter table items add colour text");

    stage.site.start();
    stage.primary.execute("update items set colour = 'red'");
    stage.site.catch_up();

    assert_eq!(
        stage
            .replicate
            .rows("select id, colour from items order by 1"),
        ["1|red", "2|", "3|"]
    );
}

fn an_archive_that_is_resumed_waits_for_a_resync(kinds: Kinds) {
    let stage = archived(kinds);
    let (site, primary, replicate) = stage.parts();
    // The protection must come back after a copy.
    site.resync(primary, replicate);
    site.catch_up();
    site.catch_up();

    site.run(&format!("suspend {} table 'items'", stage.subscription()));
    primary.execute("delete from items where id > 1");
    let said = site.run(&format!("resume {} table 'items'", stage.subscription()));
    site.catch_up();

    assert_mentions(&said, &["not copied unasked"]);
    assert_eq!(stage.ids(), "1 2 3");
}

fn a_renamed_table_takes_its_rules_along(kinds: Kinds) {
    let stage = Stage::connected(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    site.run(
        "create replication definition items with primary at PDS.shop
         create subscription items_sub for items with replicate at RDS.shop
         wait for replication
         create function string items.rs_delete for RDS.shop output none
         alter connection to RDS.shop for replicate table named items set dsi_command_convert to 'u2none'
         alter replication definition items with replicate table named 'kept'",
    );

    primary.execute("delete from items where id = 1; update items set stock = 0");
    site.catch_up();

    assert_eq!(
        replicate.rows("select stock from kept order by 1"),
        ["10", "20", "30"]
    );
}

fn a_repair_is_not_offered_and_overtakes_nothing(kinds: Kinds) {
    let stage = archived(kinds);
    let (site, primary, _) = stage.parts();
    primary.execute("begin; delete from items; insert into items values (1, 'new', 0); commit");

    let error = site.await_halt(code::APPLY_FAILED);
    assert!(!error.contains("admin compare"), "{error}");
    assert_mentions(&error, &["rows of its own"]);

    site.try_run("admin compare, RDS, shop, 'items', repair");
    assert_eq!(stage.ids(), "1 2 3");
}
