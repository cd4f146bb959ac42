//! Logical connections, their standbys, and switches between the two.

mod migrations;
mod outages;
mod pairing;
mod sequences;
mod switching;
mod teller;

use crate::recipe::recipe;
use crate::stage::{Kinds, Sql, Stage};
use crate::support::code::{ALREADY_EXISTS, BAD_VALUE, IN_USE, SWITCH_FAILED, TABLE_HAS_ROWS};
use crate::support::{Site, wait_until};

const PAGE: &str = "standby.md";
const WAIT: &str = "wait for switch for LDS.shop";

const ITEMS: &str = "
    create table items (id integer primary key, name text);
    insert into items values (1, 'bolt'), (2, 'nut');";

/// `PDS.shop` as the active database of `LDS.shop`, and `RDS.shop` as its standby.
#[track_caller]
fn paired(kinds: Kinds, schema: &str) -> Stage {
    let stage = Stage::bare(kinds, schema);
    pair_up(&stage);
    stage
}

#[track_caller]
fn pair_up(stage: &Stage) {
    let [set_up] = recipe(PAGE, "Set up a pair");
    let set_up = set_up
        .replace("sqlite:shop.db", &stage.primary.url())
        .replace("sqlite:standby.db", &stage.replicate.url());
    stage.site.run(&set_up);
}

/// `THIRD.shop`, which subscribes to all of `LDS.shop`.
#[track_caller]
fn add_third(stage: &Stage, kinds: Kinds) -> Box<dyn Sql> {
    let third = stage.database(kinds.1, "THIRD");
    let [subscribe] = recipe(PAGE, "Other replicates and primaries");
    stage
        .site
        .run(&subscribe.replace("sqlite:reports.db", &third.url()));
    stage.site.catch_up();
    third
}

/// Returns what was printed.
#[track_caller]
fn switch_to(site: &Site, member: &dyn Sql) -> String {
    let [switch] = recipe(PAGE, "Switch");
    let output = site.run(&switch.replace("RDS.shop", &member.to_string()));
    assert_is_active(site, member);
    output
}

#[track_caller]
fn status(site: &Site, column: &str) -> String {
    site.table("admin logical_status, LDS, shop").column(column)[0].to_owned()
}

#[track_caller]
fn assert_is_active(site: &Site, member: &dyn Sql) {
    let active = status(site, "Active Connection Name");
    assert!(active.ends_with(&format!("] {member}")), "{active}");
}

#[track_caller]
fn await_status(site: &Site, phrase: &str) {
    wait_until(&format!("the status says '{phrase}'"), || {
        site.run("admin logical_status").contains(phrase)
    });
}

/// How many copies of any kind have been made.
fn copies(site: &Site) -> usize {
    site.log().matches("Copied ").count()
}
