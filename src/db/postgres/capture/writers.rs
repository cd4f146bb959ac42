//! The transactions that are writing to a table. What they wrote before it was published is not sent.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::db::Patience;
use crate::db::postgres::client::Client;
use crate::db::postgres::relation::Relation;
use crate::db::postgres::sql;
use crate::error::{Code, Error, Result};

const RECHECK_INTERVAL: Duration = Duration::from_millis(20);

pub fn of<'a>(
    client: &mut Client,
    parts: impl IntoIterator<Item = &'a Relation>,
) -> Result<BTreeSet<String>> {
    let rows = client.run(&format!(
        "select coalesce('process ' || pid, 'prepared') || ', transaction ' || virtualtransaction
         from pg_locks join pg_database as d on d.oid = database and datname = current_database()
         where relation = any ('{{{}}}'::oid[]) and granted and mode <> all (
             array['AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock', 'ShareLock'])",
        sql::list(parts.into_iter().map(|part| part.oid.to_string()))
    ))?;
    Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
}

/// Waits for those that are writing now, so that a subscription never begins inside one.
pub fn await_end<'a>(
    client: &mut Client,
    parts: impl Iterator<Item = &'a Relation>,
    patience: &Patience,
) -> Result<()> {
    let (parts, began) = (Vec::from_iter(parts), Instant::now());
    let mut writers = of(client, parts.clone())?;
    while let Some(writer) = writers.first() {
        if began.elapsed() >= patience.limit {
            return Err(Error::new(
                Code::Busy,
                "A transaction at the primary is still writing to one of the tables.",
            )
            .with_detail(format!("It is: {writer}."))
            .with_hint("Run the command again when it has ended."));
        }
        std::thread::sleep(RECHECK_INTERVAL);
        patience.stop.check()?;
        writers = &writers & &of(client, parts.clone())?;
    }
    Ok(())
}
