//! SQL on the RSSD, which is read-only apart from the saved statistics.

use super::Call;
use crate::catalog::history;
use crate::db::Gateway;
use crate::db::sqlite::SqliteGateway;
use crate::error::Result;
use crate::rcl::plain_sql;

pub fn open(call: &Call<'_>) -> Result<Box<dyn Gateway>> {
    let path = call.pipeline.home.rssd();
    let gateway = SqliteGateway::open_system(&path, call.patience(), history::TABLES)?;
    Ok(Box::new(gateway))
}

/// A `select` or a `truncate table` that was typed at the RCL prompt.
pub fn run(call: &mut Call<'_>, sql: &str) -> Result<()> {
    open(call)?.run(&plain_sql(sql), call.cancel, call.sink)
}
