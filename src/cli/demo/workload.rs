//! The demo's application: a small shop that takes, ships and clears away orders.

use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};

pub const TABLES: [&str; 4] = ["customer", "orders", "order_line", "history"];

const CUSTOMERS: i64 = 2000;
const ORDERS_KEPT: i64 = 500;
const PAYMENTS_KEPT: i64 = 20_000;
const PAUSE: Duration = Duration::from_millis(5);
const LOCK_WAIT_MAX: Duration = Duration::from_secs(60);

const SCHEMA: &str = "
    pragma journal_mode = wal;
    pragma synchronous = normal;
    pragma foreign_keys = on;
    create table customer (
        id integer primary key, name text not null unique, balance integer not null
    );
    create table orders (
        id integer primary key, customer integer not null references customer, status text not null
    );
    create table order_line (
        order_id integer references orders on delete cascade, line integer, item integer, price integer,
        primary key (order_id, line)
    ) without rowid;
    create table history (customer integer, amount integer, paid_at text);
    create index history_by_customer on history (customer);";

pub struct Workload {
    stop: Cancel,
    thread: Option<JoinHandle<Result<u64>>>,
}

impl Workload {
    /// Creates and fills the database, and goes on writing to it.
    pub fn start(path: &Path) -> Result<Self> {
        let mut database = Connection::open(path)?;
        database.busy_timeout(LOCK_WAIT_MAX)?;
        database.execute_batch(SCHEMA)?;
        database.execute(
            "with recursive number (n) as (select 1 union all select n + 1 from number where n < ?1)
             insert into customer select n, 'Customer ' || n, 0 from number",
            [CUSTOMERS],
        )?;
        for _ in 0..ORDERS_KEPT {
            take_order(&mut database)?;
        }

        let stop = Cancel::default();
        let stopped = stop.clone();
        let work = move || {
            let mut transactions = 0;
            while !stopped.is_requested() {
                take_order(&mut database)?;
                transactions += 1;
                thread::sleep(PAUSE);
            }
            Ok(transactions)
        };
        let thread = thread::Builder::new()
            .name("workload".to_owned())
            .spawn(work);
        Ok(Workload {
            stop,
            thread: Some(thread.map_err(|cause| Error::io("start writing to", path, cause))?),
        })
    }

    /// Returns how many transactions it committed.
    pub fn stop(mut self) -> Result<u64> {
        self.finish()
    }

    fn finish(&mut self) -> Result<u64> {
        self.stop.request();
        let joined = self.thread.take().and_then(|thread| thread.join().ok());
        joined.unwrap_or_else(|| {
            Err(Error::new(
                Code::Internal,
                "The workload ended unexpectedly.",
            ))
        })
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.finish().ok();
    }
}

/// One transaction, with inserts, updates and deletes.
fn take_order(database: &mut Connection) -> Result<()> {
    let shop = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let customer = fastrand::i64(1..=CUSTOMERS);
    shop.execute(
        "insert into orders (customer, status) values (?1, 'new')",
        [customer],
    )?;
    let order = shop.last_insert_rowid();

    let mut total = 0;
    for line in 1..=fastrand::i64(1..=4) {
        let price = fastrand::i64(100..5000);
        shop.execute(
            "insert into order_line values (?1, ?2, ?3, ?4)",
            [order, line, fastrand::i64(1..1000), price],
        )?;
        total += price;
    }
    shop.execute(
        "update customer set balance = balance + ?1 where id = ?2",
        [total, customer],
    )?;
    shop.execute(
        "insert into history values (?1, ?2, datetime('now'))",
        [customer, total],
    )?;
    shop.execute(
        "delete from history where rowid <= last_insert_rowid() - ?1",
        [PAYMENTS_KEPT],
    )?;

    shop.execute(
        "update orders set status = 'shipped' where id = ?1",
        [order - ORDERS_KEPT / 10],
    )?;
    shop.execute("delete from orders where id = ?1", [order - ORDERS_KEPT])?;
    Ok(shop.commit()?)
}
