//! Leaves out, for now, a new table that cannot be published. It must not hold up all the others.

use super::publication::{lacking_identity, members};
use super::state::State;
use super::{identity, locks};
use crate::db::postgres::client::Client;
use crate::db::postgres::privileges;
use crate::db::postgres::relation::Relation;
use crate::db::{Listed, Wanted};
use crate::error::{Code, Result};

/// Moves such tables to `left_out`, and says whether any was only locked.
pub fn put_off(
    client: &mut Client,
    tables: &mut Vec<Relation>,
    state: &State,
    wanted: &Wanted<'_>,
    left_out: &mut Vec<Listed>,
) -> Result<bool> {
    let mut is_any_locked = false;
    for table in std::mem::take(tables) {
        let checked = if state.tracks(&table) {
            Ok(())
        } else {
            check(client, &table, wanted)
        };
        let reason = match checked {
            Ok(()) => {
                tables.push(table);
                continue;
            }
            Err(error) if error.is(Code::Busy) => {
                is_any_locked = true;
                "another session has it locked; it is tried again".to_owned()
            }
            Err(error) if error.is(Code::PermissionDenied) || error.is(Code::CannotCapture) => {
                let hint = error.hint.as_deref().unwrap_or_default().replace('\n', " ");
                format!("of this: {} {}", error.text, hint.trim_end_matches('.'))
            }
            Err(error) => return Err(error),
        };
        left_out.push(Listed {
            name: table.table_name(),
            schema: Err(reason),
        });
    }
    Ok(is_any_locked)
}

fn check(client: &mut Client, table: &Relation, wanted: &Wanted<'_>) -> Result<()> {
    for member in members(table) {
        privileges::check_owns(client, member)?;
        locks::probe(client, member, false)?;
    }
    for part in lacking_identity(std::slice::from_ref(table), wanted) {
        privileges::check_owns(client, part)?;
        identity::check_can_be_full(client, part)?;
        locks::probe(client, part, true)?;
    }
    Ok(())
}
