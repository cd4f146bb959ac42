//! An update carries only its key and what changed, in both queues, unless told otherwise.

use crate::support::{Database, Site, connected, replicating};

const DOCUMENTS: &str = "
    create table documents (id integer primary key, views integer, body blob);
    with recursive n(i) as (values (1) union all select i + 1 from n where i < 100)
    insert into documents select i, 0, randomblob(4000) from n;";

const BODY_BYTES: u64 = 100 * 4000;

const QUEUES: [&str; 2] = ["101:1", "102:0"];

fn bytes_written(site: &Site) -> [u64; 2] {
    let queues = site.table("admin who, sqm");
    QUEUES.map(|queue| queues.cell("Info", queue, "Bytes").parse().unwrap())
}

/// What each queue takes for an update that leaves every body alone.
fn cost_of_an_update(site: &Site, primary: &Database, replicate: &Database) -> [u64; 2] {
    site.catch_up();
    let before = bytes_written(site);
    primary.execute("update documents set views = views + 1");
    site.assert_replicated(primary, replicate);
    let after = bytes_written(site);
    [after[0] - before[0], after[1] - before[1]]
}

#[track_caller]
fn assert_bodies_stayed_behind(cost: [u64; 2]) {
    assert!(
        cost.iter()
            .all(|bytes| (1..BODY_BYTES / 20).contains(bytes)),
        "{cost:?}"
    );
}

#[track_caller]
fn assert_bodies_travelled(cost: [u64; 2]) {
    assert!(cost.iter().all(|&bytes| bytes >= BODY_BYTES), "{cost:?}");
}

#[test]
fn the_parameter_switches_minimal_columns_off_and_on_at_once() {
    for scope in [
        "configure replication server",
        "alter connection to RDS.shop",
    ] {
        let (site, primary, replicate) = replicating(DOCUMENTS);
        assert_bodies_stayed_behind(cost_of_an_update(&site, &primary, &replicate));

        site.run(&format!("{scope} set replicate_minimal_columns to 'off'"));
        assert_bodies_travelled(cost_of_an_update(&site, &primary, &replicate));

        site.run(&format!("{scope} set replicate_minimal_columns to 'on'"));
        assert_bodies_stayed_behind(cost_of_an_update(&site, &primary, &replicate));
    }
}

#[test]
fn a_table_definition_sends_minimal_columns_by_default() {
    let (site, primary, replicate) = connected(DOCUMENTS);

    site.subscribe_to_table("documents", "", &replicate, "");

    assert_bodies_stayed_behind(cost_of_an_update(&site, &primary, &replicate));
}

#[test]
fn replicate_all_columns_sends_whole_rows() {
    let (site, primary, replicate) = connected(DOCUMENTS);

    site.subscribe_to_table("documents", "replicate all columns", &replicate, "");

    assert_bodies_travelled(cost_of_an_update(&site, &primary, &replicate));
}

#[test]
fn a_filter_needs_whole_rows_only_in_the_inbound_queue() {
    let (site, primary, replicate) = connected(DOCUMENTS);
    site.subscribe_to_table("documents", "", &replicate, "where views >= 0");

    let [inbound, outbound] = cost_of_an_update(&site, &primary, &replicate);

    assert!(inbound >= BODY_BYTES, "{inbound}");
    assert!(outbound < BODY_BYTES / 20, "{outbound}");
}
