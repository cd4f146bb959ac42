//! The error for a change that a replicate refuses.

use super::ledger::origin_name;
use crate::catalog::{Contents, Role};
use crate::change::{Change, Commit, Operation};
use crate::error::{Code, Error};

/// Names the table, the row and the cause. Trouble that may pass is left as it is.
pub fn refusal(
    contents: &Contents,
    replicate: u64,
    change: &Change,
    commit: &Commit,
    cause: Error,
) -> Error {
    let code = match cause {
        _ if cause.is(Code::RowCountMismatch) => Code::RowCountMismatch,
        _ if cause.is(Code::Database) => Code::ApplyFailed,
        _ => return cause,
    };
    let (table, replicate) = (&change.table, &contents.connections[&replicate].name);
    let image = if change.operation == Operation::Insert {
        &change.after
    } else {
        &change.before
    };
    let row = table.describe_row(&image.to_cells(table.columns.len()));

    let operation = change.operation.name();
    let rows = match change.operation {
        Operation::Truncate => String::new(),
        _ => format!("row ({row}) in "),
    };
    let text = format!(
        "The {operation} of {rows}table '{}' failed at {replicate}. {}",
        table.name, cause.text
    );
    let evidence = cause
        .detail
        .as_ref()
        .map_or(String::new(), |it| format!("{it}\n"));
    let detail = format!(
        "{evidence}The connection is suspended at transaction {} from {}. Nothing is lost.",
        commit.mark.position,
        origin_name(contents, commit.origin)
    );
    let mut hint = format!(
        "Mend the replicate, then run: {}",
        Role::Dsi.resume_command(replicate)
    );
    if let Some(feed) = table.feed.and_then(|feed| contents.feeds.get(&feed)) {
        hint.push_str(&format!(
            "\nOr replace the table's rows with the primary's: {}",
            contents.resync_command(feed, true)
        ));
    }
    Error::new(code, text).with_detail(detail).with_hint(hint)
}
