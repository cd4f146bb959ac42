//! The exceptions log: transactions and changes that were not applied, as SQL to run by hand.
//!
//! Invariant: a change is here before it is passed over. Writing it again changes nothing, since
//! after a crash the replicate is sent it again.

use rusqlite::{Connection as Rssd, OptionalExtension, Row, params};

use super::{Catalog, Connection};
use crate::change::{Commit, Position};
use crate::clock;
use crate::error::{Error, Result};

/// How many commands are read while the RSSD is held.
const PAGE_COMMANDS: i64 = 1000;

/// An id is never used again, so an old note of one cannot delete a newer transaction.
pub(super) const CREATE_TABLES: &str = "
    create table rs_exceptshdr (
        sys_trans_id integer primary key autoincrement, log_reason text not null,
        orig_siteid integer not null, orig_site text not null, orig_qid blob not null,
        orig_time integer not null, error_siteid integer not null, error_site text not null,
        log_time integer not null, ds_error text, ds_errmsg text,
        unique (error_siteid, orig_siteid, orig_qid, log_reason)
    );
    create table rs_exceptscmd (
        sys_trans_id integer not null, src_cmd_line integer not null, tablename text not null,
        textval text not null, primary key (sys_trans_id, src_cmd_line, tablename)
    );";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// By an error's action.
    Error,
    Skipped,
    /// By `sysadmin log_first_tran`. It is still to be applied.
    Dumped,
}

/// One transaction at one replicate.
pub struct Heading<'a> {
    pub reason: Reason,
    pub commit: &'a Commit,
    pub origin_name: String,
    pub replicate: &'a Connection,
    pub error: Option<&'a Error>,
}

pub struct Command {
    /// Rises through the transaction.
    pub line: u64,
    pub table: String,
    pub sql: String,
}

pub struct Exception {
    pub id: i64,
    pub reason: String,
    pub origin: String,
    /// Microseconds since 1970.
    pub committed_at: i64,
    pub replicate: String,
    pub commands: i64,
    pub error_code: Option<String>,
    pub error_text: Option<String>,
}

impl Reason {
    fn letter(self) -> &'static str {
        match self {
            Reason::Error => "E",
            Reason::Skipped => "S",
            Reason::Dumped => "D",
        }
    }
}

impl Catalog {
    /// Adds commands to a transaction's entry, and returns its id.
    pub fn log_exception(&self, heading: &Heading<'_>, commands: &[Command]) -> Result<i64> {
        self.with_rssd(|rssd| {
            let id = find_or_add(rssd, heading)?;
            let mut insert =
                rssd.prepare_cached("insert or ignore into rs_exceptscmd values (?, ?, ?, ?)")?;
            for command in commands {
                insert.execute(params![id, command.line as i64, command.table, command.sql])?;
            }
            Ok(id)
        })
    }

    /// All of them, or the one with this id.
    pub fn exceptions(&self, id: Option<i64>) -> Result<Vec<Exception>> {
        self.with_rssd(|rssd| {
            let mut query = rssd.prepare_cached(
                "select sys_trans_id, log_reason, orig_site, orig_time, error_site,
                     (select count(*) from rs_exceptscmd where sys_trans_id = it.sys_trans_id),
                     ds_error, ds_errmsg
                 from rs_exceptshdr as it where ?1 is null or sys_trans_id = ?1 order by 1",
            )?;
            query.query_and_then([id], from_row)?.collect()
        })
    }

    /// Gives `show` the SQL of the first commands in turn, while the RSSD is not held.
    pub fn each_excepted_command(
        &self,
        id: i64,
        count_max: i64,
        mut show: impl FnMut(String) -> Result<()>,
    ) -> Result<()> {
        let mut after = (i64::MIN, String::new());
        let mut left = count_max;
        loop {
            let page: Vec<(i64, String, String)> = self.with_rssd(|rssd| {
                let mut query = rssd.prepare_cached(
                    "select src_cmd_line, tablename, textval from rs_exceptscmd
                     where sys_trans_id = ? and (src_cmd_line, tablename) > (?, ?)
                     order by 1, 2 limit ?",
                )?;
                let rows = query.query_map(
                    params![id, after.0, after.1, left.min(PAGE_COMMANDS)],
                    |row| row.try_into(),
                )?;
                Ok(rows.collect::<rusqlite::Result<_>>()?)
            })?;
            if page.is_empty() {
                return Ok(());
            }
            left -= page.len() as i64;
            for (line, table, sql) in page {
                after = (line, table);
                show(sql)?;
            }
        }
    }

    pub fn delete_exception(&self, id: i64) -> Result<()> {
        self.with_rssd(|rssd| {
            rssd.execute("delete from rs_exceptscmd where sys_trans_id = ?", [id])?;
            rssd.execute("delete from rs_exceptshdr where sys_trans_id = ?", [id])?;
            Ok(())
        })
    }

    /// Takes back what was logged of a transaction that then was not committed.
    pub fn withdraw_exceptions(
        &self,
        replicate: &Connection,
        origin: u64,
        position: Position,
    ) -> Result<()> {
        for reason in [Reason::Error, Reason::Skipped] {
            let found = self.with_rssd(|rssd| find(rssd, replicate, origin, position, reason))?;
            found.map_or(Ok(()), |id| self.delete_exception(id))?;
        }
        Ok(())
    }
}

fn find(
    rssd: &Rssd,
    replicate: &Connection,
    origin: u64,
    position: Position,
    reason: Reason,
) -> Result<Option<i64>> {
    let mut query = rssd.prepare_cached(
        "select sys_trans_id from rs_exceptshdr
         where error_siteid = ? and orig_siteid = ? and orig_qid = ? and log_reason = ?",
    )?;
    let key = params![
        replicate.identity as i64,
        origin as i64,
        position.to_bytes(),
        reason.letter()
    ];
    Ok(query.query_row(key, |row| row.get(0)).optional()?)
}

fn find_or_add(rssd: &Rssd, heading: &Heading<'_>) -> Result<i64> {
    let Heading {
        reason,
        commit,
        replicate,
        error,
        ..
    } = *heading;
    let position = commit.mark.position;
    if let Some(id) = find(rssd, replicate, commit.origin, position, reason)? {
        return Ok(id);
    }

    let code_of = |error: &Error| {
        error
            .native
            .as_ref()
            .map_or(error.number.to_string(), ToString::to_string)
    };
    rssd.execute(
        "insert into rs_exceptshdr values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            reason.letter(),
            commit.origin as i64,
            heading.origin_name,
            position.to_bytes(),
            commit.committed_at,
            replicate.identity as i64,
            replicate.name.to_string(),
            clock::now().as_microsecond(),
            error.map(code_of),
            error.map(|error| &error.text),
        ],
    )?;
    Ok(rssd.last_insert_rowid())
}

fn from_row(row: &Row<'_>) -> Result<Exception> {
    Ok(Exception {
        id: row.get(0)?,
        reason: row.get(1)?,
        origin: row.get(2)?,
        committed_at: row.get(3)?,
        replicate: row.get(4)?,
        commands: row.get(5)?,
        error_code: row.get(6)?,
        error_text: row.get(7)?,
    })
}
