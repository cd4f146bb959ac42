//! A database put back from an older copy is reported or caught up, and never silently diverges.

use crate::support::{
    Database, Site, assert_mentions, assert_same_tables, code, replicating, subscription,
};

/// The table has no key, so no change would fail by chance and give the restore away.
const EVENTS: &str = "create table events (what); insert into events values ('start');";

const EVENTS_AFTER_BACKUP: usize = 5;

struct Scene {
    site: Site,
    primary: Database,
    replicate: Database,
    old_primary: Database,
    old_replicate: Database,
}

impl Scene {
    /// Both sides are backed up, and have since moved on together.
    fn new() -> Self {
        let (site, primary, replicate) = replicating(EVENTS);
        let scene = Scene {
            old_primary: primary.back_up(),
            old_replicate: replicate.back_up(),
            site,
            primary,
            replicate,
        };
        append(&scene.primary, "before the restore", EVENTS_AFTER_BACKUP);
        scene
            .site
            .assert_replicated(&scene.primary, &scene.replicate);
        scene
    }

    #[track_caller]
    fn assert_noticed_and_mended(&self, error_number: u32) {
        let Scene {
            site,
            primary,
            replicate,
            ..
        } = self;

        let outcome = site.try_catch_up();
        if outcome.succeeded() {
            assert_same_tables(primary, replicate);
        } else {
            assert_eq!(outcome.error_numbers(), [error_number], "{outcome}");
            assert_mentions(&outcome.stdout, &["resync"]);
            assert_mentions(&site.log(), &[&format!("#{error_number}")]);
            assert!(!site.table("admin who_is_down").rows.is_empty());
        }

        site.run(&format!("resync {}", subscription(primary, replicate)));
        site.assert_replicated(primary, replicate);
        append(primary, "after the resync", 2);
        site.assert_replicated(primary, replicate);
    }
}

fn append(database: &Database, what: &str, count: usize) {
    for number in 0..count {
        database.execute(&format!("insert into events values ('{what} {number}')"));
    }
}

fn restore_the_stopped_primary_and_write(count: usize) {
    let mut scene = Scene::new();
    scene.site.stop();
    scene.primary.restore_file(&scene.old_primary);
    append(&scene.primary, "after the restore", count);
    scene.site.start();

    scene.assert_noticed_and_mended(code::PRIMARY_GAP);
}

#[test]
fn a_primary_restored_while_the_engine_is_stopped_is_noticed() {
    restore_the_stopped_primary_and_write(0);
}

#[test]
fn a_restored_primary_written_up_to_its_old_position_is_noticed() {
    restore_the_stopped_primary_and_write(EVENTS_AFTER_BACKUP);
}

#[test]
fn a_restored_primary_written_past_its_old_position_is_noticed() {
    restore_the_stopped_primary_and_write(EVENTS_AFTER_BACKUP * 4);
}

#[test]
fn a_primary_restored_under_a_running_engine_is_noticed() {
    let scene = Scene::new();

    scene.primary.restore_in_place(&scene.old_primary);

    scene.assert_noticed_and_mended(code::PRIMARY_GAP);
}

#[test]
fn a_primary_that_jumps_to_another_history_under_a_running_engine_is_noticed() {
    let scene = Scene::new();
    append(&scene.old_primary, "elsewhere", EVENTS_AFTER_BACKUP * 4);

    scene.primary.restore_in_place(&scene.old_primary);

    scene.assert_noticed_and_mended(code::PRIMARY_GAP);
}

#[test]
fn a_primary_restored_from_before_it_was_captured_is_noticed() {
    let scene = Scene::new();
    let never_captured = scene.site.database("OLD");
    never_captured.execute(EVENTS);

    scene.primary.restore_in_place(&never_captured);

    scene.assert_noticed_and_mended(code::PRIMARY_GAP);
}

#[test]
fn a_replicate_restored_while_the_engine_is_stopped_is_noticed() {
    let mut scene = Scene::new();
    scene.site.stop();
    scene.replicate.restore_file(&scene.old_replicate);
    scene.site.start();

    scene.assert_noticed_and_mended(code::REPLICATE_BEHIND);
}

#[test]
fn a_replicate_restored_under_a_running_engine_is_noticed_with_no_further_change() {
    let scene = Scene::new();

    scene.replicate.restore_in_place(&scene.old_replicate);

    scene.assert_noticed_and_mended(code::REPLICATE_BEHIND);
}

#[test]
fn a_replicate_restored_under_a_running_engine_is_noticed_at_the_next_change() {
    let scene = Scene::new();

    scene.replicate.restore_in_place(&scene.old_replicate);
    append(&scene.primary, "after the restore", 1);

    scene.assert_noticed_and_mended(code::REPLICATE_BEHIND);
}

#[test]
fn a_replicate_older_than_anything_in_the_queue_is_noticed() {
    let mut scene = Scene::new();
    for _ in 0..4 {
        scene
            .primary
            .execute("insert into events values (randomblob(1000000))");
        scene.site.catch_up();
    }
    scene.site.stop();
    scene.replicate.restore_file(&scene.old_replicate);
    scene.site.start();

    scene.assert_noticed_and_mended(code::REPLICATE_BEHIND);
}

#[test]
fn a_replicate_replaced_by_an_empty_database_is_noticed() {
    let mut scene = Scene::new();
    scene.site.stop();
    scene.replicate.remove();
    scene.replicate.execute("vacuum");
    scene.site.start();

    scene.assert_noticed_and_mended(code::REPLICATE_BEHIND);
}
