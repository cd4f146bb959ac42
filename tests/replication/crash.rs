//! The engine is killed at random under a live workload, and each transaction still lands once.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use crate::support::{Database, Journal, Site, bank, connected, seed, wait_until};

const KILLS_AIMED_AT_THE_COPY: usize = 5;

#[test]
fn a_write_ahead_primary_survives_sixty_kills() {
    transfer_under_kills(Journal::WriteAhead, 60, seed(1));
}

#[test]
fn a_rollback_journal_primary_survives_twenty_kills() {
    transfer_under_kills(Journal::Rollback, 20, seed(2));
}

fn transfer_under_kills(journal: Journal, kills: usize, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (mut site, primary, replicate) = connected(&bank::schema(journal));
    let transfers = bank::start_transfers(&primary, seed);
    let audits = bank::start_audits(&replicate);

    site.subscribe(&primary, &replicate);
    let interrupted_copies = kill_during_the_copy(&mut site, &replicate, &mut random);
    assert!(interrupted_copies > 0, "no kill landed in the initial copy");
    site.catch_up();
    let fresh_copies = site.fresh_copies();

    for _ in 0..kills {
        // Without this, every kill might land before the engine had applied anything.
        if random.bool() {
            let before = bank::audit(&replicate);
            wait_until("the replicate moves on", || {
                bank::audit(&replicate) > before
            });
        }
        let_it_run(&mut random, 120);
        site.kill();

        if random.u8(..4) == 0 {
            kill_during_recovery(&site, &mut random);
        }
        site.start();
    }

    transfers.finish();
    site.assert_replicated(&primary, &replicate);
    audits.finish();
    assert_eq!(
        site.fresh_copies(),
        fresh_copies,
        "a crash needs no fresh copy"
    );
}

/// Returns how many of the kills left the copy unfinished.
fn kill_during_the_copy(site: &mut Site, replicate: &Database, random: &mut Rng) -> usize {
    let is_copied = || bank::audit(replicate).is_some();
    let mut interrupted = 0;

    for _ in 0..KILLS_AIMED_AT_THE_COPY {
        wait_until("the copy starts", || {
            replicate.is_being_written() || is_copied()
        });
        let_it_run(random, 40);
        site.kill();
        interrupted += usize::from(!is_copied());
        site.start();
    }
    interrupted
}

fn kill_during_recovery(site: &Site, random: &mut Rng) {
    let engine = site.spawn_engine();
    let_it_run(random, 30);
    let outcome = engine.end_with(Signal::KILL);
    assert_eq!(
        outcome.exit_code, None,
        "the engine ended by itself: {outcome}"
    );
}

/// Picks the moment of a kill. Nothing depends on how far the engine gets meanwhile.
fn let_it_run(random: &mut Rng, longest_millis: u64) {
    thread::sleep(Duration::from_micros(random.u64(..longest_millis * 1000)));
}
