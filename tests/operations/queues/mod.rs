//! Giving the stable queues room, looking into them, purging them and bringing them to rest.

mod dumping;
mod off_line;
mod partitions;
mod purging;
mod resting;

use std::fs;
use std::path::Path;

use crate::stage::{Kind, Kinds, Sql};
use crate::support::{Site, wait_until};

const FILES: Kinds = (Kind::Sqlite, Kind::Sqlite);
const MEGABYTE: u64 = 1024 * 1024;

const SHOP: &str = "
    create table items (id integer primary key, name text);
    create table notes (id integer primary key, body text);
    insert into items values (1, 'bolt'), (2, 'nut');
    insert into notes values (0, 'first');";

/// One transaction that adds a note of 10 KB for each id.
fn add_notes(primary: &dyn Sql, ids: std::ops::RangeInclusive<u32>) {
    let (first, last, body) = (ids.start(), ids.end(), "x".repeat(10_000));
    primary.execute(&format!(
        "with recursive n(i) as (select {first} union all select i + 1 from n where i < {last})
         insert into notes select i, '{body}' from n"
    ));
}

/// The bytes of the segments anywhere under a directory.
fn segment_bytes(directory: &Path) -> u64 {
    let mut bytes = 0;
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        bytes += match path.extension().is_some_and(|it| it == "seg") {
            true => entry.metadata().map_or(0, |it| it.len()),
            false => segment_bytes(&path),
        };
    }
    bytes
}

/// The commands that are still to be delivered from a queue, such as `102, 0`.
#[track_caller]
fn waiting(site: &Site, queue: &str) -> Vec<String> {
    let dump = site.table(&format!(
        "sysadmin dump_queue, {queue}, -1, -1, -2, L2, client"
    ));
    let commands = dump.column("Command").into_iter();
    commands.map(str::to_owned).collect()
}

#[track_caller]
fn await_queued(site: &Site, queue: &str, text: &str) {
    wait_until(&format!("{queue} has {text}"), || {
        let commands = waiting(site, queue);
        let mut from_there = commands.iter().skip_while(|it| !it.contains(text));
        from_there.any(|it| it.starts_with("commit"))
    });
}

#[track_caller]
fn health(site: &Site, column: &str) -> String {
    site.table("admin health").column(column)[0].to_owned()
}

/// A program `APP.shop` (102), whose table `items` goes to `RDS.shop` (101).
fn program_site() -> Site {
    let site = Site::taking_sources("prs");
    site.add_replicate("RDS");
    site.run(
        "create connection to APP.shop with log transfer on
         create replication definition items with primary at APP.shop
             (id int, name varchar(40)) primary key (id)
         create subscription s for items with replicate at RDS.shop",
    );
    site.catch_up();
    site
}

/// Each step is a transaction's number and what follows it. Ids and seconds count from `first`.
#[track_caller]
fn send(site: &Site, first: u32, steps: &[(u8, &str)]) {
    let mut text = "connect source lti APP.shop 760\n".to_owned();
    for (id, (transaction, step)) in (first..).zip(steps) {
        text += &format!(
            "distribute @origin_time='2026-03-17 12:00:{id:02}', @origin_qid=0x{id:08x}, \
             @tran_id=0x{transaction:02x} {step}\n"
        );
    }
    site.try_run_as("source", &text).assert_success();
}
