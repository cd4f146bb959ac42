//! The time of day. Everything that shows or stores one asks here.

use jiff::ZonedDateTime;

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

pub fn local_now() -> ZonedDateTime {
    ZonedDateTime::now()
}

/// As isql shows a datetime: `May  6 2003  2:54AM`.
pub fn isql_datetime(time: &ZonedDateTime) -> String {
    time.strftime("%b %e %Y %l:%M%p").to_string()
}

/// Microseconds since 1970 as UTC text that sorts, and that SQL's date functions read.
pub fn utc_text(micros: i64) -> String {
    let time = jiff::Timestamp::from_microsecond(micros).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()
}
