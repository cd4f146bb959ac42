//! Turns the columns and values that tiberius reads into the shell's own.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use tiberius::time::{DateTime2, DateTimeOffset, Time};
use tiberius::{ColumnData, ColumnType};

use crate::reply::{Cell, Column};
use crate::tds::values::{Parts, SERVER_EPOCH, scaled, short_float, spell_moment, ticks};

/// What the newer types count their days from.
const YEAR_ONE: civil::Date = civil::date(1, 1, 1);
const FRACTION_DIGITS_MAX: u8 = 9;

pub fn column(column: &tiberius::Column) -> Column {
    use ColumnType::*;

    match column.column_type() {
        Int4 | Intn => Column::int(column.name()),
        Bit | Bitn | Int1 | Int2 | Int8 | Float4 | Float8 | Floatn | Money | Money4 | Decimaln
        | Numericn => Column::number(column.name(), 0),
        _ => Column::text(column.name(), 0),
    }
}

/// `None` for NULL.
pub fn cell(data: ColumnData<'_>, wants_data: bool) -> Option<Cell> {
    let spell = |epoch: civil::Date, since: SignedDuration, parts, digits: u8| {
        let moment = DateTime::from(epoch).saturating_add(since);
        spell_moment(moment, parts, digits.min(FRACTION_DIGITS_MAX), wants_data)
    };

    Some(match data {
        ColumnData::U8(value) => Cell::Integer(value?.into()),
        ColumnData::I16(value) => Cell::Integer(value?.into()),
        ColumnData::I32(value) => Cell::Integer(value?.into()),
        ColumnData::I64(value) => Cell::Integer(value?),
        ColumnData::Bit(value) => Cell::Integer(value?.into()),
        ColumnData::F32(value) => short_float(value?),
        ColumnData::F64(value) => Cell::Real(value?),
        ColumnData::Numeric(value) => scaled(value?.value(), value?.scale().into()),
        ColumnData::String(value) => value?.into_owned().into(),
        ColumnData::Guid(value) => value?.to_string().to_uppercase().into(),
        ColumnData::Xml(value) => value?.to_string().into(),
        ColumnData::Binary(value) => Cell::Binary(value?.into_owned()),
        ColumnData::DateTime(value) => {
            let since = days(value?.days()) + ticks(value?.seconds_fragments());
            spell(SERVER_EPOCH, since, Parts::Both, 3).into()
        }
        ColumnData::SmallDateTime(value) => {
            let minutes = SignedDuration::from_mins(value?.seconds_fragments().into());
            let since = days(value?.days()) + minutes;
            spell(SERVER_EPOCH, since, Parts::Both, 0).into()
        }
        ColumnData::Date(value) => spell(YEAR_ONE, days(value?.days()), Parts::Date, 0).into(),
        ColumnData::Time(value) => {
            spell(YEAR_ONE, time_of_day(value?), Parts::Time, value?.scale()).into()
        }
        ColumnData::DateTime2(value) => {
            let digits = value?.time().scale();
            spell(YEAR_ONE, since_year_one(value?), Parts::Both, digits).into()
        }
        ColumnData::DateTimeOffset(value) => {
            let in_utc = value?.datetime2();
            let since = since_year_one(in_utc) + SignedDuration::from_mins(value?.offset().into());
            let local = spell(YEAR_ONE, since, Parts::Both, in_utc.time().scale());
            format!("{local} {}", spell_offset(value?)).into()
        }
    })
}

fn days(count: impl Into<i64>) -> SignedDuration {
    SignedDuration::from_hours(24 * count.into())
}

fn time_of_day(time: Time) -> SignedDuration {
    let unused_digits = FRACTION_DIGITS_MAX.saturating_sub(time.scale());
    let unit_nanoseconds = 10_i64.pow(unused_digits.into());
    SignedDuration::from_nanos((time.increments() as i64).saturating_mul(unit_nanoseconds))
}

fn since_year_one(moment: DateTime2) -> SignedDuration {
    days(moment.date().days()) + time_of_day(moment.time())
}

fn spell_offset(moment: DateTimeOffset) -> String {
    let sign = if moment.offset() < 0 { '-' } else { '+' };
    let minutes = moment.offset().unsigned_abs();
    format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

#[cfg(test)]
mod tests {
    use tiberius::numeric::Numeric;
    use tiberius::time::{Date, DateTime, SmallDateTime};

    use super::*;

    #[test]
    fn the_types_that_our_own_server_never_sends_are_spelled_exactly() {
        let (date, time) = (Date::new(738_595), Time::new(452_965_000_001, 7));
        let moment = DateTime2::new(date, time);
        for (data, expected) in [
            (
                ColumnData::Numeric(Some(Numeric::new_with_scale(-5, 2))),
                "-0.05",
            ),
            (ColumnData::F32(Some(0.1)), "0.1"),
            (
                ColumnData::DateTime(Some(DateTime::new(45_000, 13_588_950))),
                "2023-03-17 12:34:56.500",
            ),
            (
                ColumnData::SmallDateTime(Some(SmallDateTime::new(45_000, 754))),
                "2023-03-17 12:34:00",
            ),
            (ColumnData::Date(Some(date)), "2023-03-17"),
            (ColumnData::Time(Some(time)), "12:34:56.5000001"),
            (
                ColumnData::DateTime2(Some(moment)),
                "2023-03-17 12:34:56.5000001",
            ),
            (
                ColumnData::DateTimeOffset(Some(DateTimeOffset::new(moment, -210))),
                "2023-03-17 09:04:56.5000001 -03:30",
            ),
        ] {
            assert_eq!(cell(data, true).unwrap().to_string(), expected);
        }
    }
}
