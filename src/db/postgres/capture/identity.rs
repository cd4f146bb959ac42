//! Replica identity: how much of an old row the log holds.
//!
//! A published table with none refuses the application's updates, so it is set before publishing.

use super::locks;
use crate::db::Patience;
use crate::db::postgres::client::Client;
use crate::db::postgres::relation::Relation;
use crate::db::postgres::sql::quote;
use crate::error::{Code, Error, Result};

/// Whether the log gives enough of this part's old rows.
pub fn suffices(part: &Relation, table: &Relation, needs_whole_rows: bool) -> bool {
    let logged = part
        .identity_index()
        .and_then(|index| part.plain_columns(index));
    let (logged, key) = (logged.unwrap_or_default(), table.key());
    let has_key = !key.is_empty()
        && key
            .iter()
            .all(|it| logged.iter().any(|column| column.name == it.name));
    part.identity == 'f' || (has_key && !needs_whole_rows)
}

/// The clause that would give a part the identity that it has now.
pub fn present_clause(client: &mut Client, part: &Relation) -> Result<String> {
    let index = client.run(&format!(
        "select relname from pg_class join pg_index on indexrelid = oid
         where indrelid = {} and indisreplident",
        part.oid
    ))?;
    Ok(match (part.identity, index.first()) {
        ('i', Some(index)) => format!("using index {}", quote(index.text(0))),
        ('n', _) => "nothing".to_owned(),
        _ => "default".to_owned(),
    })
}

/// With a full identity, a publication of only some columns refuses the application's updates.
pub fn check_can_be_full(client: &mut Client, part: &Relation) -> Result<()> {
    let others = client.run(&format!(
        "select pubname from pg_publication as p join pg_publication_rel on prpubid = p.oid
         where prattrs is not null and (pubupdate or pubdelete)
             and (prrelid = {0} or prrelid in (select relid from pg_partition_ancestors({0})))",
        part.oid
    ))?;
    let Some(other) = others.first() else {
        return Ok(());
    };
    let text = format!(
        "Table '{}' needs REPLICA IDENTITY FULL, under which the column list of publication '{}' \
         would make its updates fail.",
        part.table_name(),
        other.text(0)
    );
    let hint = "Remove that column list, leave the table out, or replicate it by its key and with no filter.";
    Err(Error::new(Code::CannotCapture, text).with_hint(hint))
}

pub fn make_full(client: &mut Client, part: &Relation, patience: &Patience) -> Result<()> {
    let statement = format!("alter table only {} replica identity full", part.quoted());
    locks::run_alone(client, &part.quoted(), &statement, patience)
}

/// Leaves alone a table that has gone, that is no longer full, or that a publication still has.
pub fn restore(
    client: &mut Client,
    part: u32,
    clause: &str,
    patience: &Patience,
) -> Result<Option<String>> {
    let found = client.run(&format!(
        "select c.oid::regclass from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
         where c.oid = {part} and c.relreplident = 'f' and not exists (
             select from pg_publication_tables where (schemaname, tablename) = (nspname, relname))"
    ))?;
    let Some(table) = found.first().map(|row| row.text(0)) else {
        return Ok(None);
    };
    let statement = format!("alter table only {table} replica identity {clause}");
    match locks::run_alone(client, table, &statement, patience) {
        // Its index has been dropped since.
        Err(error) if error.is(Code::Database) => Ok(None),
        outcome => outcome.map(|()| Some(format!("REPLICA IDENTITY FULL on {table}"))),
    }
}
