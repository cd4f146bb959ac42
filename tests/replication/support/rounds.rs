//! The shape of a regression test: a schema, some statements, and equal tables afterwards.

use super::{Database, Site, assert_same_tables, replicating};

/// Checks the initial copy of `schema`, then the replicate after each of `changes`, and then the
/// same again with all of them in one batch.
#[track_caller]
pub fn assert_replicates(schema: &str, changes: &[&str]) {
    let (site, primary, replicate) = replicating(schema);
    assert_same_tables(&primary, &replicate);
    for change in changes {
        println!("{change}");
        primary.execute(change);
        assert_streamed(&site, &primary, &replicate);
    }

    println!("All in one batch");
    let (mut site, primary, replicate) = replicating(schema);
    site.stop();
    for change in changes {
        primary.execute(change);
    }
    site.start();
    assert_streamed(&site, &primary, &replicate);
}

#[track_caller]
fn assert_streamed(site: &Site, primary: &Database, replicate: &Database) {
    site.assert_replicated(primary, replicate);
    assert_eq!(
        site.fresh_copies(),
        0,
        "the changes should not need a fresh copy"
    );
}
