//! Takes locks on the application's tables without making it wait for long.

use std::time::{Duration, Instant};

use crate::db::Patience;
use crate::db::postgres::client::Client;
use crate::db::postgres::relation::Relation;
use crate::error::{Code, Error, Result};

/// The application's statements queue behind a request for an exclusive lock.
pub const BRIEF_WAIT: &str = "set local lock_timeout = '100ms'";
/// Reads and writes pass a request for the weaker lock. Autovacuum gives way to it after a second.
const LONG_WAIT: &str = "set local lock_timeout = '2s'";
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(400);

/// For a statement that takes no more than `SHARE UPDATE EXCLUSIVE`.
pub fn run_beside_writers(client: &mut Client, statement: &str, patience: &Patience) -> Result<()> {
    retry(
        client,
        &format!("{LONG_WAIT}; {statement}"),
        statement,
        patience,
    )
}

/// For a statement that takes `ACCESS EXCLUSIVE` on `table`, which is quoted.
pub fn run_alone(
    client: &mut Client,
    table: &str,
    statement: &str,
    patience: &Patience,
) -> Result<()> {
    retry(
        client,
        &format!("{}; {BRIEF_WAIT}; {statement}", weak_lock(table)),
        statement,
        patience,
    )
}

/// Takes the lock and lets it go. Fails as busy if it cannot be had.
pub fn probe(client: &mut Client, table: &Relation, is_exclusive: bool) -> Result<()> {
    let mut statements = weak_lock(&table.quoted());
    if is_exclusive {
        statements.push_str(&format!(
            "; {BRIEF_WAIT}; lock table only {}",
            table.quoted()
        ));
    }
    client.run(&statements).map(drop)
}

fn weak_lock(table: &str) -> String {
    format!("{LONG_WAIT}; lock table only {table} in share update exclusive mode")
}

/// `statements` are one transaction.
fn retry(client: &mut Client, statements: &str, shown: &str, patience: &Patience) -> Result<()> {
    let began = Instant::now();
    loop {
        match client.run(statements) {
            Err(error) if error.is(Code::Busy) => {}
            outcome => return outcome.map(drop),
        }
        if began.elapsed() + PAUSE_BETWEEN_TRIES >= patience.limit {
            return Err(Error::new(
                Code::Busy,
                "Another session at the primary holds a lock on a table.",
            )
            .with_detail(format!("The statement is: {shown:.200}"))
            .with_hint("Try again when its transaction has ended."));
        }
        std::thread::sleep(PAUSE_BETWEEN_TRIES);
        patience.stop.check()?;
    }
}
