//! Changes of schema between two switches.

use super::{ITEMS, SWITCH_FAILED, WAIT, paired, switch_to};
use crate::on_each_kind;
use crate::stage::Kinds;
use crate::support::assert_mentions;

on_each_kind!(
    a_new_column_keeps_its_default_at_either_member,
    what_was_dropped_does_not_come_back
);

fn a_new_column_keeps_its_default_at_either_member(kinds: Kinds) {
    let stage = paired(kinds, ITEMS);
    let (site, first, second) = stage.parts();
    switch_to(site, second);
    second.execute("alter table items add state text not null default 'new'");
    site.catch_up();

    switch_to(site, first);
    first.execute("insert into items (id) values (9)");
    site.catch_up();

    assert_eq!(second.value("select state from items where id = 9"), "new");
}

fn what_was_dropped_does_not_come_back(kinds: Kinds) {
    let stage = paired(
        kinds,
        &format!("{ITEMS} create table brief (id integer primary key)"),
    );
    let (site, first, second) = stage.parts();
    site.catch_up();
    first.execute("drop table brief");
    second.execute("alter table items add spare text");
    site.catch_up();

    let refusal = site.run_failing(
        &format!("switch active for LDS.shop to RDS.shop {WAIT}"),
        SWITCH_FAILED,
    );
    assert_mentions(&refusal, &["more columns"]);
    site.run("connect to RDS.shop\nalter table items drop column spare");

    assert_mentions(&switch_to(site, second), &["'brief' was dropped"]);
    site.catch_up();
    assert_eq!(first.tables(), ["items"]);

    second.execute("drop table brief");
    site.catch_up();
    assert_eq!(site.table("admin health").column("Status"), ["HEALTHY"]);
    switch_to(site, first);
}
