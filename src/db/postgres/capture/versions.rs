//! Gives a table a new version whenever its rows may differ from what the log has shown.

use super::state::{Difference, Outline, Tracked};
use super::writers;
use crate::db::postgres::client::Client;
use crate::db::postgres::relation::Relation;
use crate::error::Result;

pub fn compare(
    client: &mut Client,
    table: &Relation,
    outline: &Outline,
    old: &Outline,
) -> Result<Difference> {
    let difference = outline.since(old);
    if matches!(difference, Difference::Broken(_)) {
        return Ok(difference);
    }
    for part in table
        .parts()
        .iter()
        .filter(|it| !old.files.contains_key(&it.oid))
    {
        let is_logged_whole = table.has_primary_key() && was_always_a_partition(client, part)?;
        if !is_logged_whole && may_have_rows(client, part)? {
            return Ok(Difference::Broken("it gained a partition that had rows"));
        }
    }
    Ok(difference)
}

/// Attaching a table alters each of its columns, so one that is still as the table's making left it
/// shows that it was made as a partition. Making it unlogged and logged again gives it a new file.
fn was_always_a_partition(client: &mut Client, part: &Relation) -> Result<bool> {
    let row = client.row(&format!(
        "select bool_and(
             i.inhrelid <> {0} and age(i.xmin) > age(own.xmin)
             or exists (select from pg_attribute as a where a.attrelid = i.inhrelid and a.attnum > 0
                 and not a.attisdropped and a.xmin = t.xmin and a.cmin = t.cmin))
         from pg_partition_ancestors({0}) as p
             join pg_inherits as i on i.inhrelid = p.relid
             join pg_type as t on t.typrelid = i.inhrelid
             join pg_inherits as own on own.inhrelid = {0}",
        part.oid
    ))?;
    Ok(row.is_true(0) && part.file == part.oid)
}

/// Writers are looked for first, since the rows of one that ends meanwhile can then be seen.
fn may_have_rows(client: &mut Client, part: &Relation) -> Result<bool> {
    if !writers::of(client, [part])?.is_empty() {
        return Ok(true);
    }
    Ok(client
        .row(&format!("select exists (select from {})", part.own_rows()))?
        .is_true(0))
}

pub fn track(
    known: Option<&Tracked>,
    outline: Outline,
    difference: &Difference,
    revision: &mut u64,
) -> Tracked {
    let reason = match (known, difference) {
        (Some(known), Difference::None) => {
            return Tracked {
                outline,
                ..known.clone()
            };
        }
        (_, Difference::Broken(reason)) => reason,
        _ => "it gained a column",
    };
    *revision += 1;
    let unbroken = known.filter(|_| matches!(difference, Difference::AddedColumns));
    Tracked {
        version: *revision,
        unbroken_since: unbroken.map_or(*revision, |known| known.unbroken_since),
        reason: reason.to_owned(),
        broken_at: known.map_or(0, |known| known.broken_at),
        whole_since: known.and_then(|known| known.whole_since),
        outline,
    }
}
