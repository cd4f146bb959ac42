//! A workload in which any torn, lost or repeated transaction shows.
//!
//! Each transfer moves money between two tables of accounts, so their total never changes. It also
//! appends the next serial number to a ledger that has no key, which would accept a repeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use super::{Database, Journal};

const ACCOUNTS_PER_TABLE: i64 = 100;
const OPENING_BALANCE: i64 = 1000;
const TOTAL: i64 = 2 * ACCOUNTS_PER_TABLE * OPENING_BALANCE;

/// Enough history that the initial copy takes a while.
const OPENING_LEDGER_ROWS: i64 = 60_000;

pub fn schema(journal: Journal) -> String {
    let journal = journal.pragma();
    format!(
        "{journal}
         create table checking (id integer primary key, balance integer not null);
         create table ledger (serial integer, amount integer);
         create table savings (id integer primary key, balance integer not null) without rowid;

         with recursive n(i) as (values (1) union all select i + 1 from n where i < {OPENING_LEDGER_ROWS})
         insert into ledger select i, 0 from n;
         insert into checking select serial, {OPENING_BALANCE} from ledger limit {ACCOUNTS_PER_TABLE};
         insert into savings select * from checking;"
    )
}

/// Checks the books in one read, and returns the last serial number. `None` before the copy.
pub fn audit(database: &Database) -> Option<i64> {
    if database.tables().len() < 3 {
        return None;
    }
    let query = "
        select (select sum(balance) from checking) + (select sum(balance) from savings),
               count(*), max(serial)
        from ledger";
    let books = database.open().query_row(query, [], |row| row.try_into());
    let (total, entries, last_serial): (Option<i64>, i64, Option<i64>) = books.unwrap();

    assert_eq!(total, Some(TOTAL), "{database} shows part of a transaction");
    assert_eq!(
        last_serial,
        Some(entries),
        "{database} lost or repeated a transaction"
    );
    last_serial
}

/// Keeps making transfers at `primary`.
pub fn start_transfers(primary: &Database, seed: u64) -> Worker {
    let mut connection = primary.open();
    let mut random = fastrand::Rng::with_seed(seed);
    Worker::start(Duration::from_millis(2), move || {
        transfer(&mut connection, &mut random).expect("the application's write failed");
        true
    })
}

/// Keeps auditing `replicate`, which must never go back in time.
pub fn start_audits(replicate: &Database) -> Worker {
    let replicate = replicate.clone();
    let mut latest = None;
    Worker::start(Duration::from_millis(15), move || {
        let seen = audit(&replicate);
        assert!(
            seen >= latest,
            "{replicate} went back from {latest:?} to {seen:?}"
        );
        latest = seen;
        seen.is_some()
    })
}

fn transfer(connection: &mut Connection, random: &mut fastrand::Rng) -> rusqlite::Result<()> {
    let amount = random.i64(-50..=50);
    let from = random.i64(1..=ACCOUNTS_PER_TABLE);
    let to = random.i64(1..=ACCOUNTS_PER_TABLE);

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute(
        "update checking set balance = balance - ? where id = ?",
        [amount, from],
    )?;
    transaction.execute(
        "insert into ledger select serial + 1, ? from ledger order by rowid desc limit 1",
        [amount],
    )?;
    transaction.execute(
        "update savings set balance = balance + ? where id = ?",
        [amount, to],
    )?;

    if random.u8(..10) == 0 {
        transaction.rollback()
    } else {
        transaction.commit()
    }
}

/// A thread that repeats a step until it is finished or dropped.
pub struct Worker {
    should_stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<bool>>,
}

impl Worker {
    /// `step` says whether it did its work. The pause leaves the engine its share of the machine.
    fn start(pause: Duration, mut step: impl FnMut() -> bool + Send + 'static) -> Self {
        let should_stop = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&should_stop);
        let thread = thread::spawn(move || {
            while !flag.load(Ordering::Relaxed) {
                step();
                thread::sleep(pause);
            }
            step()
        });
        Worker {
            should_stop,
            thread: Some(thread),
        }
    }

    /// Stops after one last step. Fails if any step failed, or if the last had nothing to do.
    #[track_caller]
    pub fn finish(mut self) {
        self.should_stop.store(true, Ordering::Relaxed);
        let did_work = self
            .thread
            .take()
            .unwrap()
            .join()
            .expect("the worker failed");
        assert!(did_work, "the worker had nothing to do");
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.should_stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
