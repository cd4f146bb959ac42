//! Random triggers of the application's own, whose effects must reach the replicate once.
//!
//! No BEFORE UPDATE or BEFORE DELETE trigger changes its own table: SQLite leaves that undefined.

use fastrand::Rng;

use super::pick;
use super::schema::{AUDIT_TABLE, Schema};
use crate::support::quote;

pub fn random(random: &mut Rng, schema: &Schema) -> String {
    let index = random.usize(..schema.tables.len());
    let table = &schema.tables[index];
    let name = quote(&table.name);
    let (first, second) = (&table.first.name, &table.second.name);
    let (region, counter) = (&table.region.name, &table.counter.name);

    let audit = |row: &str| format!("insert into {AUDIT_TABLE} values ('{row}', {row}.{second})");
    let count = format!("update {name} set {counter} = {counter} + 1 where {first} is new.{first}");
    let remove = format!("delete from {name} where {first} is new.{first} and new.{region} = 2");
    let make_room = format!("delete from {name} where {second} = new.{second}");
    let veto = format!("select raise(ignore) where new.{region} = 2");

    let other = &schema.tables[(index + 1) % schema.tables.len()];
    let (other_name, other_region) = (quote(&other.name), &other.region.name);
    let move_others =
        format!("update {other_name} set {other_region} = 0 where {other_region} = 2");

    let choices = [
        ("before insert".to_owned(), audit("new")),
        ("before insert".to_owned(), make_room),
        ("before insert".to_owned(), veto.clone()),
        ("before update".to_owned(), veto),
        ("before update".to_owned(), audit("old")),
        ("before delete".to_owned(), audit("old")),
        ("after insert".to_owned(), audit("new")),
        ("after insert".to_owned(), count.clone()),
        ("after insert".to_owned(), remove.clone()),
        ("after insert".to_owned(), move_others),
        (
            format!("after update of {first}, {second}, {region}"),
            count,
        ),
        ("after update".to_owned(), remove),
        ("after delete".to_owned(), audit("old")),
    ];
    let (event, action) = pick(random, &choices);
    let number = random.u32(..);
    format!("create trigger trigger_{number} {event} on {name} begin {action}; end")
}
