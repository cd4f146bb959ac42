//! `assign action` and `rs_helperror`.

use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::rcl::{Action, ClassKind};
use crate::reply::{Cell, Column};

const STATE_LENGTH: usize = 5;
/// The low byte of each of SQLite's error codes.
const SQLITE_PRIMARY_CODES: std::ops::RangeInclusive<u32> = 1..=28;

pub fn assign(call: &mut Call<'_>, action: Action, class: &str, errors: &[String]) -> Result<()> {
    let codes = errors
        .iter()
        .map(|error| normalize(error))
        .collect::<Result<Vec<_>>>()?;
    call.pipeline.catalog.change(|draft| {
        super::edit(draft, ClassKind::Error, class, |class| {
            class
                .actions
                .extend(codes.iter().map(|code| (code.clone(), action)));
            Ok(())
        })
    })?;

    call.say(format!(
        "The action for {} in '{class}' is {}.",
        codes.join(", "),
        action.keyword()
    ));
    for code in codes.iter().filter(|code| !can_occur(code)) {
        call.say(format!(
            "{code} is no SQLSTATE and no code of SQLite's, so it will never occur. A duplicate key \
             is 23505 at PostgreSQL, and 1555 or 2067 at SQLite."
        ));
    }
    Ok(())
}

pub fn show(call: &mut Call<'_>, code: Option<&str>) -> Result<()> {
    let wanted = code.map(normalize).transpose()?;
    let contents = call.contents();

    let mut rows = Vec::new();
    for class in contents.classes.values() {
        for (code, action) in &class.actions {
            if wanted.as_ref().is_none_or(|wanted| wanted == code) {
                rows.push(
                    [code, action.keyword(), &class.name]
                        .map(Cell::from)
                        .to_vec(),
                );
            }
        }
    }
    if rows.is_empty() {
        call.say("No action is assigned, so such an error stops replication.");
    }
    let columns =
        ["DS Error #", "Error Action", "Error Class"].map(|name| Column::text(name, name.len()));
    call.fitted_table(columns.to_vec(), rows);
    Ok(())
}

fn normalize(code: &str) -> Result<String> {
    let is_state = code.len() == STATE_LENGTH && code.chars().all(|it| it.is_ascii_alphanumeric());
    if is_state {
        return Ok(code.to_ascii_uppercase());
    }
    code.parse::<u32>()
        .map(|number| number.to_string())
        .map_err(|_| {
            Error::new(Code::BadValue, format!("'{code}' is not an error's code.")).with_hint(
                "Give a SQLSTATE, such as '23505', one of SQLite's codes, such as 2067, or 5185.",
            )
        })
}

fn can_occur(code: &str) -> bool {
    let is_number_of_one = |number: u32| {
        SQLITE_PRIMARY_CODES.contains(&(number & 0xff))
            || [Code::ApplyFailed as u32, Code::RowCountMismatch as u32].contains(&number)
    };
    code.len() == STATE_LENGTH || code.parse().is_ok_and(is_number_of_one)
}
