//! The time of day. Everything that shows or stores one asks here.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// For work that waits for a time of day, so that a test can supply the time.
pub trait Clock: Send + Sync {
    fn now(&self) -> ZonedDateTime;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> ZonedDateTime {
        local_now()
    }
}

pub fn now() -> Timestamp {
    Timestamp::now()
}

pub fn local_now() -> ZonedDateTime {
    ZonedDateTime::now()
}

/// As isql shows a datetime: `May  6 2003  2:54AM`.
pub fn isql_datetime(time: &ZonedDateTime) -> String {
    time.strftime("%b %e %Y %l:%M%p").to_string()
}

/// Microseconds since 1970 as UTC text that sorts, and that SQL's date functions read.
pub fn utc_text(micros: i64) -> String {
    let time = Timestamp::from_microsecond(micros).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()
}

/// Microseconds since 1970 as local time, to the second.
pub fn local_text(micros: i64) -> String {
    let time = Timestamp::from_microsecond(micros).unwrap_or_default();
    to_local(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The same, to the microsecond.
pub fn exact_local_text(micros: i64) -> String {
    let time = Timestamp::from_microsecond(micros).unwrap_or_default();
    to_local(time).strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()
}

pub fn to_local(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::system())
}

/// Reads what `utc_text` wrote.
pub fn parse_utc(text: &str) -> Option<Timestamp> {
    format!("{text}Z").parse().ok()
}

/// Reads a time as ISO 8601 or as a SQL server writes it. With no offset it is local.
pub fn parse_local(text: &str) -> Option<Timestamp> {
    const FORMATS: [&str; 4] = [
        "%b %e %Y %l:%M:%S:%3f%p",
        "%b %e %Y %l:%M:%S%.f%p",
        "%b %e %Y %l:%M%p",
        "%Y%m%d %H:%M:%S:%3f",
    ];

    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    text.parse().ok().or_else(|| {
        let in_format = |format: &&str| DateTime::strptime(format, &text).ok();
        let local: DateTime = FORMATS.iter().find_map(in_format).or(text.parse().ok())?;
        TimeZone::system().to_timestamp(local).ok()
    })
}

/// Reads `hh:mm`, `hh:mm:ss` or `hh:mm:ss.fff`.
pub fn parse_span(text: &str) -> Option<Duration> {
    let fields: Vec<&str> = text.trim().split(':').collect();
    let (hours, minutes, seconds) = match fields[..] {
        [hours, minutes] => (hours, minutes, "0"),
        [hours, minutes, seconds] => (hours, minutes, seconds),
        _ => return None,
    };
    let hours: u16 = hours.parse().ok()?;
    let minutes: u8 = minutes.parse().ok().filter(|&minutes| minutes < 60)?;
    let seconds: f64 = seconds.parse().ok().filter(|&seconds| seconds < 60.0)?;

    let whole_minutes = u64::from(hours) * 60 + u64::from(minutes);
    Some(Duration::from_secs(whole_minutes * 60) + Duration::try_from_secs_f64(seconds).ok()?)
}
