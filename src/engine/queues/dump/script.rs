//! Level 3: the transactions that commit in the range, whole and in commit order, as SQL to replay.

use std::collections::BTreeMap;
use std::ops::Range;

use super::listing::{entry, transaction_of};
use super::output::Output;
use crate::change::{Commit, Record};
use crate::error::Result;
use crate::pipeline::Undone;
use crate::queue::{LocalId, Scan, View};

struct Open {
    begins_at: LocalId,
    /// The changes that stand.
    changes: u64,
    undone: Undone,
}

/// Returns where the next dump is to begin.
pub fn write(view: &View, range: Range<LocalId>, output: &mut Output<'_, '_>) -> Result<LocalId> {
    let cancel = output.cancel();
    // A transaction may begin well before the range.
    let mut scan = view.scan_from(LocalId::default());
    let mut second_scan = view.scan_from(LocalId::default());
    let mut open = BTreeMap::<u64, Open>::new();
    let mut next = range.start;

    while !output.is_full()
        && let Some((at, record)) = scan.next()?.filter(|(at, _)| *at < range.end)
    {
        cancel.check()?;
        next = next.max(at.successor());
        let Some(transaction) = transaction_of(&record) else {
            if record == Record::VoidOpen {
                open.clear();
            }
            continue;
        };
        match (record, open.get_mut(&transaction)) {
            (Record::Begin { .. } | Record::BeginSorted(_), _) => {
                let begun = Open {
                    begins_at: at,
                    changes: 0,
                    undone: Undone::default(),
                };
                open.insert(transaction, begun);
            }
            (Record::Change { .. }, Some(open)) => open.changes += 1,
            (Record::RollbackTo { changes_kept, .. }, Some(open)) => {
                if changes_kept < open.changes {
                    open.undone.add(open.changes, changes_kept);
                    open.changes = changes_kept;
                }
            }
            (Record::Commit { commit, .. }, _) => {
                let ended = open.remove(&transaction);
                if let Some(ended) = ended.filter(|it| it.changes > 0 && at >= range.start) {
                    write_transaction(&mut second_scan, transaction, ended, commit, output)?;
                }
            }
            _ => {
                open.remove(&transaction);
            }
        }
    }
    Ok(next)
}

fn write_transaction(
    scan: &mut Scan<'_>,
    transaction: u64,
    ended: Open,
    commit: Commit,
    output: &mut Output<'_, '_>,
) -> Result<()> {
    let cancel = output.cancel();
    let mut stands = ended.undone.verdicts();
    scan.seek(ended.begins_at);
    while let Some((at, record)) = scan.next()? {
        cancel.check()?;
        let is_shown = transaction_of(&record) == Some(transaction)
            && match record {
                Record::Change { .. } => stands.next() == Some(true),
                Record::RollbackTo { .. } => false,
                _ => true,
            };
        if is_shown {
            output.write(&entry(at, &record, Some(commit), output))?;
            if matches!(record, Record::Commit { .. }) {
                break;
            }
        }
    }
    Ok(())
}
