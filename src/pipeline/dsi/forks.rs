//! Notices a replicate that holds a program's transactions which this home does not.
//!
//! A program's commits are numbered as they come, so a home that was put back gives the same
//! numbers to other transactions, and they would be dropped as repeats. A database needs none of
//! this, because its capture checks the primary's own log.

use super::ledger::Ledger;
use crate::catalog::Role;
use crate::change::Commit;
use crate::db::Url;
use crate::error::{Code, Error, Result};
use crate::pipeline::Pipeline;

/// A transaction is durable in the inbound queue before it is applied, so no crash can cause this.
pub fn check_not_ahead(pipeline: &Pipeline, ledger: &Ledger) -> Result<()> {
    for (&origin, &applied) in &ledger.progress.commits {
        let primary = ledger.contents.connection_of_origin(origin);
        let Some(inbound) = primary.and_then(|it| pipeline.inbound(it.id)) else {
            continue;
        };
        let queue = &inbound.spool.queue;
        let last = queue.published().commits.get(&origin).copied();
        // The catalog comes second: a new history is stored before its queue is emptied.
        let contents = pipeline.catalog.contents();
        let start = contents
            .connection_of_origin(origin)
            .map(|it| it.capture_start);
        let reached = last.max(start).unwrap_or_default().position;
        if applied > reached && queue.status().unusable.is_none() {
            let evidence = format!("It is at position {applied}, and the queue ends at {reached}.");
            report(ledger, origin, &evidence)?;
        }
    }
    Ok(())
}

/// Fails if the queue passes the replicate's position without having that very transaction.
pub fn check_same_history(ledger: &Ledger, commit: &Commit) -> Result<()> {
    let (applied, position) = (ledger.applied(commit.origin), commit.mark.position);
    let steps_over = commit.previous < applied && applied < position && !commit.is_bridge();
    if !steps_over && !position.is_rival_of(applied) {
        return Ok(());
    }
    let evidence = format!("Its transaction {applied} is not one that the queue has had.");
    report(ledger, commit.origin, &evidence)
}

/// A replicate whose subscriptions all began later is trusted to have been loaded for them.
fn report(ledger: &Ledger, origin: u64, evidence: &str) -> Result<()> {
    let contents = &ledger.contents;
    let Some((began_at, feed)) = ledger.oldest_copy(origin) else {
        return Ok(());
    };
    let primary = contents.primary_of(feed.definition);
    if primary.url != Url::Program || ledger.applied(origin) <= *began_at {
        return Ok(());
    }
    let replicate = &contents.connections[&feed.replicate].name;
    let text = format!(
        "Replicate {replicate} has transactions from {} that this server has not: its home was \
         put back from an older copy.",
        primary.name
    );
    let hint = format!(
        "If the program can send again all that follows 'get truncation', have it do so and run: {}\n\
         Otherwise run: {}",
        Role::Dsi.resume_command(replicate),
        contents.resync_command(feed, false)
    );
    Err(Error::new(Code::PrimaryGap, text)
        .with_detail(evidence)
        .with_hint(hint))
}
