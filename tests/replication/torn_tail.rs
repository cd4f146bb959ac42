//! A crash in the middle of a write leaves a queue's tail cut at any byte. Nothing is lost or doubled.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::queues::{INBOUND, OUTBOUND, segments};
use crate::support::{assert_same_tables, replicating};

type Files = BTreeMap<PathBuf, Vec<u8>>;

#[test]
fn an_inbound_queue_cut_at_every_byte_of_its_tail_recovers() {
    cut_at_every_byte(INBOUND);
}

#[test]
fn an_outbound_queue_cut_at_every_byte_of_its_tail_recovers() {
    cut_at_every_byte(OUTBOUND);
}

fn cut_at_every_byte(queue: &str) {
    let (mut site, primary, replicate) =
        replicating("create table events (what); insert into events values ('first')");
    primary.execute("insert into events values ('acknowledged')");
    site.catch_up();
    site.stop();
    let queues = site.home().join("queues");
    let (before, replicate_before) = (read_files(&queues), replicate.back_up());

    // A new run writes a new segment, which the high-water mark from before does not cover.
    primary.execute("insert into events values ('in the tail')");
    site.run("wait for replication");
    let tail = segments(&site, queue).pop().unwrap();
    let whole = fs::read(&tail).unwrap();
    assert!(!before.contains_key(&tail));

    for length in 0..=whole.len() {
        println!("Cut at {length} of {} bytes", whole.len());
        write_files(&queues, &before);
        fs::write(&tail, &whole[..length]).unwrap();
        // An outbound queue's tail may be applied before it is synced, so try both.
        if length % 2 == 0 || queue == INBOUND {
            replicate.restore_file(&replicate_before);
        }

        site.run("wait for replication timeout 45");
        assert_same_tables(&primary, &replicate);
    }
    assert_eq!(site.fresh_copies(), 0);
}

fn read_files(queues: &Path) -> Files {
    let paths = |directory: &Path| {
        fs::read_dir(directory)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let files = paths(queues).flat_map(|queue| paths(&queue));
    files
        .map(|file| (file.clone(), fs::read(file).unwrap()))
        .collect()
}

fn write_files(queues: &Path, files: &Files) {
    for file in read_files(queues).keys() {
        fs::remove_file(file).unwrap();
    }
    for (file, bytes) in files {
        fs::write(file, bytes).unwrap();
    }
}
