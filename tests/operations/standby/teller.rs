//! A workload for either kind of database, in which a lost, repeated or echoed transaction shows.
//!
//! Each transfer moves money between two accounts and appends the next serial number to a ledger
//! that has no key. Each branch has its own accounts and numbers, so two can work at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::stage::{Kind, Sql, Stage};
use crate::support::wait_until;

pub const SCHEMA: &str = "
    create table accounts (branch integer, id integer, balance integer, primary key (branch, id));
    create table ledger (branch integer, serial integer, amount integer);
    insert into accounts values (1, 1, 0), (1, 2, 0), (1, 3, 0), (2, 1, 0), (2, 2, 0), (2, 3, 0);
    insert into ledger values (1, 1, 0), (2, 1, 0);";

const PAUSE: Duration = Duration::from_millis(3);

pub struct Teller {
    should_stop: Arc<AtomicBool>,
    transfers: Arc<AtomicU64>,
    thread: Option<JoinHandle<()>>,
}

impl Teller {
    /// Works at the stage's database on `server`, until it is finished or dropped.
    pub fn start(stage: &Stage, kind: Kind, server: &str, branch: u8, seed: u64) -> Self {
        let mut execute: Box<dyn FnMut(&str) + Send> = match kind {
            Kind::Sqlite => {
                let connection = stage.site.database(server).open();
                Box::new(move |sql| connection.execute_batch(sql).unwrap())
            }
            Kind::Postgres => {
                let mut session = stage.cluster.as_ref().unwrap().database(server).session();
                Box::new(move |sql| session.execute(sql))
            }
        };
        let (should_stop, transfers) = (Arc::<AtomicBool>::default(), Arc::<AtomicU64>::default());
        let (flag, count) = (Arc::clone(&should_stop), Arc::clone(&transfers));
        let mut random = fastrand::Rng::with_seed(seed);
        let thread = thread::spawn(move || {
            while !flag.load(SeqCst) {
                execute(&transfer(branch, &mut random));
                count.fetch_add(1, SeqCst);
                thread::sleep(PAUSE);
            }
        });
        let teller = Teller {
            should_stop,
            transfers,
            thread: Some(thread),
        };
        teller.await_more();
        teller
    }

    pub fn await_more(&self) {
        let goal = self.transfers.load(SeqCst) + 10;
        wait_until("more transfers are made", || {
            self.transfers.load(SeqCst) >= goal
        });
    }

    /// Returns how many transfers it made.
    #[track_caller]
    pub fn finish(mut self) -> u64 {
        self.await_more();
        self.should_stop.store(true, SeqCst);
        let thread = self.thread.take().unwrap();
        thread.join().expect("the application's write failed");
        self.transfers.load(SeqCst)
    }
}

impl Drop for Teller {
    fn drop(&mut self) {
        self.should_stop.store(true, SeqCst);
    }
}

fn transfer(branch: u8, random: &mut fastrand::Rng) -> String {
    let (amount, payer, payee) = (random.u8(1..50), random.u8(1..=3), random.u8(1..=3));
    format!(
        "begin;
         update accounts set balance = balance - {amount} where branch = {branch} and id = {payer};
         insert into ledger select {branch}, max(serial) + 1, {amount} from ledger where branch = {branch};
         update accounts set balance = balance + {amount} where branch = {branch} and id = {payee};
         commit"
    )
}

/// Checks that the database has just so many transfers of the branch, each once and whole.
#[track_caller]
pub fn audit(database: &dyn Sql, branch: u8, transfers: u64) {
    let books = database.value(&format!(
        "select (select sum(balance) from accounts where branch = {branch}),
             count(*), count(distinct serial), max(serial)
         from ledger where branch = {branch}"
    ));
    let entries = transfers + 1;
    assert_eq!(
        books,
        format!("0|{entries}|{entries}|{entries}"),
        "{database}"
    );
}
