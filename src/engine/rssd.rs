//! SQL on the RSSD, which is read-only apart from the saved statistics.

use super::Call;
use crate::catalog::history;
use crate::db::Gateway;
use crate::db::sqlite::SqliteGateway;
use crate::error::Result;
use crate::rcl::{STATISTICS_TABLES, plain_sql};

pub fn open(call: &Call<'_>) -> Result<Box<dyn Gateway>> {
    let path = call.pipeline.home.rssd();
    let gateway = SqliteGateway::open_system(&path, call.patience(), history::TABLES)?;
    Ok(Box::new(gateway))
}

/// A `select` at the RCL prompt, which any user may run. It can read the statistics and no more.
pub fn select(call: &mut Call<'_>, query: &str) -> Result<()> {
    let path = call.pipeline.home.rssd();
    let mut gateway = SqliteGateway::open_system(&path, call.patience(), &[])?;
    gateway.confine_to(STATISTICS_TABLES)?;
    gateway.run(&plain_sql(query), call.cancel, call.sink)
}

pub fn truncate(call: &mut Call<'_>, table: &str) -> Result<()> {
    open(call)?.run(&format!("truncate table {table}"), call.cancel, call.sink)
}
