//! The schedules, as the RSSD stores them. Times are in seconds since 1970.
//!
//! A command may hold a password. Only `rs_scheduletxt` has it as it was typed.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::{Catalog, unknown};
use crate::error::{Code, Error, Result};
use crate::rcl::{self, CreateSchedule, Task, TaskKind};

// No id is used twice, since a run may outlast the schedule that began it.
pub(super) const CREATE_TABLES: &str = "
    create table rs_schedule (
        schedid integer primary key autoincrement,
        sched_name text not null unique collate nocase,
        sched_time text not null, is_on integer not null,
        type text not null check (type in ('exec', 'rcl')), command text not null,
        settled_until integer not null, last_run integer, last_result text,
        missed integer not null default 0, last_missed integer, missed_because text
    );
    create table rs_scheduletxt (
        schedid integer primary key references rs_schedule on delete cascade,
        textval text not null
    );";

pub struct Schedule {
    pub id: i64,
    pub name: String,
    /// The five cron fields.
    pub times: String,
    pub is_on: bool,
    pub task: Task,
    /// Every time up to this one was run or counted as missed, and never falls due again.
    pub settled_until: Timestamp,
    pub last_run: Option<Timestamp>,
    /// `None` from the start of a run to its end.
    pub last_result: Option<String>,
    pub missed: Option<Missed>,
}

pub struct Missed {
    pub count: u64,
    pub last: Timestamp,
    /// Why the last one was missed.
    pub reason: String,
}

impl Catalog {
    /// In the order of their names.
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.with_rssd(|rssd| {
            let mut query = rssd.prepare_cached(
                "select * from rs_schedule join rs_scheduletxt using (schedid) order by sched_name",
            )?;
            query.query_and_then([], from_row)?.collect()
        })
    }

    pub fn schedule(&self, name: &str) -> Result<Schedule> {
        let mut names = Vec::new();
        for schedule in self.schedules()? {
            if schedule.name.eq_ignore_ascii_case(name) {
                return Ok(schedule);
            }
            names.push(schedule.name);
        }
        let remedy = "Create it first, with: create schedule";
        Err(unknown("Schedule", name, names, remedy))
    }

    pub fn create_schedule(&self, new: &CreateSchedule, now: Timestamp) -> Result<()> {
        self.with_rssd(|rssd| {
            let mut namesakes = rssd.prepare("select 1 from rs_schedule where sched_name = ?")?;
            if namesakes.exists([&new.name])? {
                let text = format!("Schedule '{}' already exists.", new.name);
                let name = rcl::identifier(&new.name);
                return Err(Error::new(Code::AlreadyExists, text)
                    .with_hint(format!("To replace it, first run: drop schedule {name}")));
            }

            rssd.execute(
                "insert into rs_schedule (sched_name, sched_time, is_on, type, command, settled_until)
                 values (?, ?, ?, ?, ?, ?)",
                params![
                    new.name,
                    new.times,
                    new.is_on,
                    new.task.kind.keyword(),
                    new.task.without_secrets(),
                    now.as_second()
                ],
            )?;
            rssd.execute(
                "insert into rs_scheduletxt values (?, ?)",
                params![rssd.last_insert_rowid(), new.task.text],
            )?;
            Ok(())
        })
    }

    /// What fell due while a schedule was off is neither run nor missed.
    pub fn switch_schedule(&self, id: i64, is_on: bool, now: Timestamp) -> Result<()> {
        self.change_schedule(
            "update rs_schedule set is_on = ?2, settled_until = ?3
             where schedid = ?1 and is_on != ?2",
            params![id, is_on, now.as_second()],
        )
    }

    pub fn drop_schedule(&self, id: i64) -> Result<()> {
        self.change_schedule("delete from rs_schedule where schedid = ?", [id])
    }

    pub fn note_missed_runs(&self, id: i64, missed: &Missed) -> Result<()> {
        self.change_schedule(
            "update rs_schedule
             set missed = missed + ?2, last_missed = ?3, settled_until = ?3, missed_because = ?4
             where schedid = ?1",
            params![
                id,
                missed.count as i64,
                missed.last.as_second(),
                missed.reason
            ],
        )
    }

    pub fn note_run_begun(&self, id: i64, now: Timestamp) -> Result<()> {
        self.change_schedule(
            "update rs_schedule set last_run = ?2, settled_until = ?2, last_result = null
             where schedid = ?1",
            [id, now.as_second()],
        )
    }

    pub fn note_run_ended(&self, id: i64, result: &str) -> Result<()> {
        self.change_schedule(
            "update rs_schedule set last_result = ?2 where schedid = ?1",
            params![id, result],
        )
    }

    fn change_schedule(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.with_rssd(|rssd| {
            rssd.execute(statement, values)?;
            Ok(())
        })
    }
}

fn from_row(row: &Row<'_>) -> Result<Schedule> {
    let is_script = row.get::<_, String>("type")? == TaskKind::Exec.keyword();
    let kind = if is_script {
        TaskKind::Exec
    } else {
        TaskKind::Rcl
    };
    let missed = match time(row, "last_missed")? {
        Some(last) => Some(Missed {
            count: row.get::<_, i64>("missed")? as u64,
            last,
            reason: row.get("missed_because")?,
        }),
        None => None,
    };

    Ok(Schedule {
        id: row.get("schedid")?,
        name: row.get("sched_name")?,
        times: row.get("sched_time")?,
        is_on: row.get("is_on")?,
        task: Task {
            kind,
            text: row.get("textval")?,
        },
        settled_until: time(row, "settled_until")?.unwrap_or_default(),
        last_run: time(row, "last_run")?,
        last_result: row.get("last_result")?,
        missed,
    })
}

fn time(row: &Row<'_>, column: &str) -> Result<Option<Timestamp>> {
    let seconds: Option<i64> = row.get(column)?;
    Ok(seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()))
}
