//! A workload in which any torn, lost, repeated or reordered transaction shows.
//!
//! Each transfer moves money between two tables of accounts, so their total never changes. It also
//! appends the next serial number to a ledger, which accepts a repeat unless a test gives it a key.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use super::Postgres;

const TOTAL: &str = "200000";

/// Keeps making transfers until it is dropped, and carries on after an outage of the server.
pub struct Bank {
    should_stop: Arc<AtomicBool>,
    teller: Option<JoinHandle<()>>,
}

impl Bank {
    pub const SCHEMA: &str = "
        create table checking (id int primary key, balance int not null);
        create table savings (id int primary key, balance int not null);
        create table ledger (serial int, amount int);
        create index on ledger (serial);
        insert into checking select i, 1000 from generate_series(1, 100) i;
        insert into savings select * from checking;
        insert into ledger select i, 0 from generate_series(1, 5000) i;";

    pub fn open(primary: &Postgres, seed: u64) -> Self {
        let primary = primary.clone();
        let should_stop = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&should_stop);
        let mut random = fastrand::Rng::with_seed(seed);

        let teller = thread::spawn(move || {
            while !flag.load(Ordering::Relaxed) {
                // A failure here shows as a replicate that never moves on.
                let _ = primary.try_rows(&transfers(random.f64()));
            }
        });
        Bank {
            should_stop,
            teller: Some(teller),
        }
    }

    /// Checks the books in one read, and returns the last serial number.
    #[track_caller]
    pub fn audit(database: &Postgres) -> u64 {
        let books = database.value(
            "select (select sum(balance) from checking) + (select sum(balance) from savings),
                    count(*), max(serial)
             from ledger",
        );
        let [total, entries, last_serial] = books.split('|').collect::<Vec<_>>()[..] else {
            panic!("{database} has strange books: {books}");
        };

        assert_eq!(total, TOTAL, "{database} shows part of a transaction");
        assert_eq!(
            entries, last_serial,
            "{database} lost, repeated or reordered a transaction"
        );
        last_serial.parse().unwrap()
    }
}

impl Drop for Bank {
    fn drop(&mut self) {
        self.should_stop.store(true, Ordering::Relaxed);
        if let Some(teller) = self.teller.take() {
            let _ = teller.join();
        }
    }
}

/// One in ten is rolled back. The pause leaves the engine its share of the machine.
fn transfers(seed: f64) -> String {
    format!(
        "select setseed({seed});
         do $$ declare amount int; payer int; payee int; begin
             for i in 1..40 loop
                 amount := floor(random() * 101) - 50;
                 payer := 1 + floor(random() * 100);
                 payee := 1 + floor(random() * 100);
                 update checking set balance = balance - amount where id = payer;
                 insert into ledger values ((select max(serial) + 1 from ledger), amount);
                 update savings set balance = balance + amount where id = payee;
                 if random() < 0.1 then rollback; else commit; end if;
                 perform pg_sleep(0.002);
             end loop;
         end $$"
    )
}
