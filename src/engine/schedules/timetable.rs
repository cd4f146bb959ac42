//! The times that five cron fields give, in local time.
//!
//! With no `*` or step in its minute and hour, a time that daylight saving skips comes at the end
//! of the gap, and one that it repeats comes once. Any other timetable follows the real minutes.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{Timestamp, ZonedDateTime};

use crate::error::{Code, Error, Result};

/// Each field's name and legal values.
const FIELDS: [(&str, &str); 5] = [
    ("minute", "0-59"),
    ("hour", "0-23"),
    ("day of the month", "1-31"),
    ("month", "1-12 or jan-dec"),
    ("day of the week", "0-7 or sun-sat"),
];

const FORM: &str = "Write 'minute hour day month weekday', as in '0 22 * * *' for 22:00 daily.";

/// Bounds the work after a clock has jumped by years.
const TIMES_COUNTED_MAX: u64 = 1_000_000;

pub struct Timetable {
    text: String,
    cron: Cron,
}

/// Some times in a row.
pub struct Stretch {
    pub count: u64,
    pub last: Timestamp,
}

impl Timetable {
    pub fn parse(text: &str) -> Result<Self> {
        let fields: Vec<&str> = text.split_whitespace().collect();
        let refused = |detail: String| {
            Error::new(Code::BadValue, format!("'{text}' is not a schedule time."))
                .with_detail(detail)
                .with_hint(FORM)
        };
        if fields.len() != FIELDS.len() {
            let count = fields.len();
            return Err(refused(format!("It needs 5 fields, and has {count}.")));
        }

        let cron = read(&fields).ok_or_else(|| refused(describe_fault(&fields)))?;
        Ok(Timetable {
            text: text.to_owned(),
            cron,
        })
    }

    pub fn check_falls_due(&self, now: &ZonedDateTime) -> Result<()> {
        if self.next_after(now).is_some() {
            return Ok(());
        }
        let text = format!("The schedule time '{}' never comes.", self.text);
        Err(Error::new(Code::BadValue, text)
            .with_detail("None of its months has such a day.")
            .with_hint("For the last day of a month, write L as the day: '0 22 L * *'"))
    }

    pub fn next_after(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        self.cron.find_next_occurrence(time, false).ok()
    }

    /// The times after `start`, up to and including `end`, if there are any.
    pub fn between(&self, start: &ZonedDateTime, end: Timestamp) -> Option<Stretch> {
        let next =
            |time: &ZonedDateTime| self.next_after(time).filter(|next| next.timestamp() <= end);
        let (mut count, mut last) = (1, next(start)?);
        while let Some(later) = next(&last) {
            if count == TIMES_COUNTED_MAX {
                let end = end.to_zoned_datetime(start.time_zone().clone());
                last = self.cron.find_previous_occurrence(&end, true).ok()?;
                break;
            }
            (count, last) = (count + 1, later);
        }
        Some(Stretch {
            count,
            last: last.timestamp(),
        })
    }
}

fn read(fields: &[&str]) -> Option<Cron> {
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build();
    parser.parse(&fields.join(" ")).ok()
}

/// Tries each field alone, since the library's errors do not say which one is at fault.
fn describe_fault(fields: &[&str]) -> String {
    for (index, (name, values)) in FIELDS.into_iter().enumerate() {
        let mut alone = ["*"; FIELDS.len()];
        alone[index] = fields[index];
        if read(&alone).is_none() {
            return format!(
                "The {name} is '{}'. It takes {values}, as *, a, a-b, a,b or */step.",
                fields[index]
            );
        }
    }
    "Its fields do not go together.".to_owned()
}
