//! The engine is killed and the servers are stopped under a live workload, and each transaction
//! still lands once.

use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::harness::{Bank, Cluster, Gate, Postgres};
use crate::support::{Site, seed, wait_until};

const DURABLE: &str = "fsync = on";

const PARALLEL: &[(&str, &str)] = &[
    ("dsi_num_threads", "4"),
    ("dsi_serialization_method", "no_wait"),
    ("dsi_max_xacts_in_group", "3"),
];

/// Each database has a server of its own, and transfers are being made.
struct Stage {
    bank: Bank,
    site: Site,
    primary: Postgres,
    replicate: Postgres,
    clusters: [Cluster; 2],
    random: Rng,
}

impl Stage {
    fn new(seed: u64, extra_schema: &str) -> Self {
        let clusters = [Cluster::running(DURABLE), Cluster::running(DURABLE)];
        let primary = clusters[0].create_database("PDS");
        let replicate = clusters[1].create_database("RDS");
        primary.execute(&format!("{}{extra_schema}", Bank::SCHEMA));
        let site = Site::serving();
        site.connect_primary(&primary);
        site.connect_replicate(&replicate);
        Stage {
            bank: Bank::open(&primary, seed),
            site,
            primary,
            replicate,
            clusters,
            random: Rng::with_seed(seed),
        }
    }

    fn subscribe(&self) {
        self.site.subscribe_all(&self.primary, &self.replicate);
        self.site.catch_up();
    }

    /// Waits, auditing all the while, for a transfer that the primary has yet to make.
    #[track_caller]
    fn await_progress(&self) {
        let so_far = Bank::audit(&self.primary);
        wait_until("the replicate moves on", || {
            Bank::audit(&self.replicate) > so_far
        });
    }

    /// Picks the moment of a crash. Nothing depends on how far the engine gets meanwhile.
    fn let_it_run(&mut self) {
        thread::sleep(Duration::from_micros(self.random.u64(..120_000)));
    }

    fn kill_repeatedly(&mut self, kills: usize) {
        for _ in 0..kills {
            // Without this, every kill might land before the engine had applied anything.
            if self.random.bool() {
                self.await_progress();
            }
            self.let_it_run();
            self.site.kill();
            Bank::audit(&self.replicate);
            self.site.start();
        }
    }

    /// `fresh_copies` is how many the log showed once the initial copy was done.
    #[track_caller]
    fn finish(self, fresh_copies: usize) {
        self.await_progress();
        drop(self.bank);
        self.site
            .assert_caught_up(&self.primary, &[&self.replicate]);
        assert_eq!(
            self.site.fresh_copies(),
            fresh_copies,
            "a crash needs no fresh copy"
        );
        assert_eq!(self.primary.slots().len(), 1);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_engine_is_killed_during_the_copy_and_twenty_times_after_it() {
    let mut stage = Stage::new(seed(1), "");
    let mut gate = Gate::closed(&stage.replicate);
    stage.replicate.execute(
        "create table ledger (serial int check (serial <> 4000 or pass_gate()), amount int)",
    );
    stage.site.subscribe_all(&stage.primary, &stage.replicate);

    for _ in 0..3 {
        gate.await_waiters(1);
        stage.let_it_run();
        stage.site.kill();
        gate.open();
        gate.await_waiters(0);
        gate.close();
        stage.site.start();
    }
    gate.open();
    stage.site.catch_up();
    let fresh_copies = stage.site.fresh_copies();

    stage.kill_repeatedly(20);
    stage.finish(fresh_copies);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_engine_is_killed_twenty_times_with_parallel_executors() {
    // Transactions that share a keyless table would run one at a time.
    let mut stage = Stage::new(seed(2), "alter table ledger add primary key (serial)");
    stage.site.tune(&stage.replicate, PARALLEL);
    stage.subscribe();

    stage.kill_repeatedly(20);
    stage.finish(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replication_comes_back_by_itself_after_either_server_stops_abruptly() {
    const PRIMARY: usize = 0;
    const REPLICATE: usize = 1;
    let mut stage = Stage::new(seed(3), "");
    stage.subscribe();

    let outages: [(&[usize], bool); 5] = [
        (&[PRIMARY], false),
        (&[REPLICATE], false),
        (&[REPLICATE, PRIMARY], false),
        (&[REPLICATE], true),
        (&[PRIMARY, REPLICATE], true),
    ];
    for (servers, engine_too) in outages {
        println!("Servers {servers:?}, and the engine: {engine_too}");
        stage.await_progress();
        stage.let_it_run();

        for &server in servers {
            stage.clusters[server].crash();
        }
        if engine_too {
            stage.site.kill();
            stage.site.start();
        }
        for &server in servers {
            stage.clusters[server].start();
        }
    }
    stage.finish(0);
}
