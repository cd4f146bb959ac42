//! REP AGENT: takes committed changes from a primary and writes them to its inbound queue.
//!
//! Invariant: the primary may forget a change only once the queue has acknowledged it. After any
//! stop, capture goes on from the queue's last commit, and first voids what it had left open.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::stage::Run;
use super::{Inbound, feeds};
use crate::catalog::parameters::POLL_SLEEP_TIMER;
use crate::catalog::{Connection, Contents, Role};
use crate::change::{Mark, Record};
use crate::counters::RepAgentCounters;
use crate::db::{Bookmark, CaptureSink, Captured, Primary};
use crate::error::{Code, Error, Result};
use crate::queue::{Tail, Writer};

/// A large transaction is published in pieces of this size, so that syncing keeps pace with it.
const UNPUBLISHED_BYTES_MAX: usize = 1024 * 1024;
const IDLE_WAIT: Duration = Duration::from_secs(60);

pub fn run(run: &Run<'_>, id: u64, inbound: &Inbound) -> Result<()> {
    let contents = run.pipeline.catalog.contents();
    let connection = Arc::clone(&contents.connections[&id]);
    let mut primary = connection
        .url
        .open_primary(connection.owner(), run.patience())?;

    // Whoever creates or drops a subscription restarts this thread.
    if contents.subscriptions_from(id).next().is_none() {
        primary.stop_capturing()?;
        drop(primary);
        run.note_success();
        while !run.stop.is_requested() {
            run.answer(run.question());
            run.sleep(IDLE_WAIT);
        }
        return Ok(());
    }

    let mut agent = Agent {
        run,
        inbound,
        bookmark: bookmark(&contents, &connection, &inbound.spool.queue.published()),
        whole_row_tables: feeds::whole_row_tables(&contents, id),
        contents,
        connection,
        writer: None,
        unpublished_bytes: 0,
        has_voided: false,
    };
    let outcome = agent.follow(primary.as_mut());
    agent.writer = None;
    if run.stop.is_requested() {
        inbound.spool.queue.checkpoint()?;
        return agent.release(primary.as_mut(), true);
    }
    outcome.map_err(|error| with_remedy(error, &agent.contents, &agent.connection))
}

/// Where capture stands, given what the inbound queue holds.
pub fn bookmark(contents: &Contents, connection: &Connection, queued: &Tail) -> Bookmark {
    let taken = last_mark(connection, queued);
    let witnesses = contents.feeds_from(connection.id).map(|feed| feed.witness);
    let ahead: BTreeSet<Mark> = witnesses
        .filter(|witness| witness.position >= taken.position)
        .collect();
    Bookmark {
        taken,
        witnesses: ahead.into_iter().collect(),
    }
}

fn last_mark(connection: &Connection, queued: &Tail) -> Mark {
    let last_commit = queued.commits.get(&connection.identity).copied();
    last_commit
        .unwrap_or_default()
        .max(connection.capture_start)
}

/// Adds the way out to an error that says that changes from this primary were lost.
pub fn with_remedy(error: Error, contents: &Contents, connection: &Connection) -> Error {
    let Some(feed) = contents.feeds_from(connection.id).next() else {
        return error;
    };
    let resync = contents.resync_command(feed, false);
    if error.is(Code::PrimaryGap) {
        let resume = Role::Agent.resume_command(&connection.name);
        error.with_hint(format!(
            "If the right file can be put back, do that and run: {resume}\n\
             Otherwise replace the rows of each replicate with the primary's: {resync}"
        ))
    } else if error.is(Code::QueueDamaged) {
        error.with_hint(format!(
            "Empty the queue and copy each subscription afresh: {resync}"
        ))
    } else {
        error
    }
}

struct Agent<'a> {
    run: &'a Run<'a>,
    inbound: &'a Inbound,
    contents: Arc<Contents>,
    connection: Arc<Connection>,
    bookmark: Bookmark,
    /// In lower case.
    whole_row_tables: BTreeSet<String>,
    /// Held from a transaction's first record to its commit.
    writer: Option<Writer<'a>>,
    unpublished_bytes: usize,
    has_voided: bool,
}

impl Agent<'_> {
    fn follow(&mut self, primary: &mut dyn Primary) -> Result<()> {
        let (run, queue) = (self.run, &self.inbound.spool.queue);
        let rewinds = queue.rewinds();
        if let Some(error) = queue.status().unusable {
            return Err(error);
        }
        self.bookmark = bookmark(&self.contents, &self.connection, &queue.published());
        primary.check_continuity(&self.bookmark)?;
        self.arrange(primary)?;

        let mut interval = Duration::ZERO;
        loop {
            run.stop.check()?;
            queue.check_not_rewound(rewinds)?;
            let question = run.question();
            self.refresh();

            let mut captured = Captured::Nothing;
            if primary.may_have_changed()? || run.is_open(question) {
                captured = self.capture(primary)?;
            }
            run.note_success();
            run.answer(question);
            self.release(primary, false)?;

            let longest =
                Duration::from_millis(self.contents.number(&POLL_SLEEP_TIMER, self.connection.id));
            interval = if captured == Captured::Changes {
                Duration::ZERO
            } else {
                interval * 5 / 4
            };
            interval = interval.max(primary.poll_interval_min()).min(longest);
            run.sleep(interval);
        }
    }

    fn capture(&mut self, primary: &mut dyn Primary) -> Result<Captured> {
        loop {
            let bookmark = self.bookmark.clone();
            match primary.capture(&bookmark, self)? {
                Captured::SchemaChanged => self.arrange(primary)?,
                captured => return Ok(captured),
            }
            self.run.stop.check()?;
        }
    }

    fn refresh(&mut self) {
        let catalog = &self.run.pipeline.catalog;
        if !catalog.is_current(&self.contents) {
            self.contents = catalog.contents();
            self.whole_row_tables = feeds::whole_row_tables(&self.contents, self.connection.id);
            let queued = self.inbound.spool.queue.published();
            self.bookmark.witnesses = bookmark(&self.contents, &self.connection, &queued).witnesses;
        }
    }

    /// Mends the primary's capture, and orders a fresh copy of whatever may have missed a change.
    fn arrange(&mut self, primary: &mut dyn Primary) -> Result<()> {
        let id = self.connection.id;
        let arrangement = primary.arrange(
            self.connection.generation(),
            &feeds::wanted_tables(&self.contents, id),
        )?;
        let pipeline = self.run.pipeline;
        let findings = pipeline
            .catalog
            .change(|draft| Ok(feeds::reconcile(draft, id, &arrangement)))?;
        findings
            .iter()
            .for_each(|finding| pipeline.log.warning(finding));
        self.refresh();
        Ok(())
    }

    fn release(&self, primary: &mut dyn Primary, leaving: bool) -> Result<()> {
        let safe = last_mark(&self.connection, &self.inbound.spool.queue.acknowledged());
        self.inbound
            .agent_counters
            .log_rows_trimmed
            .add(primary.release(safe, leaving)?);
        Ok(())
    }
}

impl CaptureSink for Agent<'_> {
    fn counters(&self) -> &RepAgentCounters {
        &self.inbound.agent_counters
    }

    fn needs_whole_rows(&self, table: &str) -> bool {
        self.whole_row_tables.contains(&table.to_ascii_lowercase())
    }

    fn record(&mut self, mut record: Record) -> Result<()> {
        self.run.stop.check()?;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self
                .writer
                .insert(self.inbound.spool.queue.writer(self.run.stop)?),
        };
        if !std::mem::replace(&mut self.has_voided, true) {
            writer.append(&Record::VoidOpen)?;
        }

        let mut committed = None;
        match &mut record {
            Record::Change { change, .. } => self.unpublished_bytes += change.size_bytes(),
            Record::Commit { commit, .. } => {
                let last = writer
                    .last_commit(self.connection.identity)
                    .unwrap_or_default();
                if last.max(self.connection.capture_start) != self.bookmark.taken {
                    return Err(Error::new(
                        Code::QueueRewound,
                        "The inbound queue took back a commit.",
                    ));
                }
                commit.origin = self.connection.identity;
                commit.previous = self.bookmark.taken.position;
                committed = Some(commit.mark);
            }
            _ => {}
        }
        writer.append(&record)?;
        self.inbound.agent_counters.commands.increment();

        if committed.is_some() || self.unpublished_bytes >= UNPUBLISHED_BYTES_MAX {
            writer.publish()?;
            self.unpublished_bytes = 0;
        }
        if let Some(mark) = committed {
            self.bookmark.taken = mark;
            self.writer = None;
        }
        Ok(())
    }

    fn missed(&mut self, table: &str, reason: &str) -> Result<()> {
        let pipeline = self.run.pipeline;
        let findings = pipeline.catalog.change(|draft| {
            Ok(feeds::distrust_table(
                draft,
                self.connection.id,
                table,
                reason,
            ))
        })?;
        findings
            .iter()
            .for_each(|finding| pipeline.log.warning(finding));
        Ok(())
    }
}
