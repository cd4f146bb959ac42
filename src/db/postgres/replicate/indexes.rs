//! Sets an empty table's indexes aside for a large load. Building one afterwards is quicker than
//! keeping it up row by row, and a crash rolls the dropping back.

use crate::db::postgres::client::Client;
use crate::db::postgres::relation::Relation;
use crate::error::{Code, Result};

const ROWS_WORTH_IT: u64 = 100_000;

/// Drops the indexes that can be made again just as they are, and returns the statements for that.
pub fn set_aside(client: &mut Client, table: &Relation, expected_rows: u64) -> Result<Vec<String>> {
    if expected_rows < ROWS_WORTH_IT
        || !table.is_owned
        || table.is_partitioned
        || !lock(client, table)?
    {
        return Ok(Vec::new());
    }
    let indexes = client.run(&format!(
        "select
             case when k.oid is null then format('drop index %s', c.oid::regclass)
                 else format('alter table %s drop constraint %I', i.indrelid::regclass, k.conname) end,
             case when k.oid is null then pg_get_indexdef(c.oid)
                 else format('alter table %s add constraint %I %s', i.indrelid::regclass, k.conname,
                     pg_get_constraintdef(k.oid)) end
         from pg_index as i join pg_class as c on c.oid = i.indexrelid
             left join pg_constraint as k on k.conindid = c.oid and k.contype <> 'f'
         where i.indrelid = {} and i.indisvalid and i.indexprs is null
             and not (i.indisreplident or i.indisclustered or c.relispartition)
             and c.reloptions is null and c.reltablespace = 0
             and current_setting('default_tablespace') = ''
             and has_schema_privilege(c.relnamespace, 'create')
             and not exists (select from pg_description where objoid in (c.oid, k.oid))
             and not exists (select from pg_depend where refobjid in (c.oid, k.oid) and objid <> c.oid)
             and not exists (select from {})",
        table.oid,
        table.own_rows()
    ))?;
    for index in &indexes {
        client.run(index.text(0))?;
    }
    Ok(indexes
        .iter()
        .map(|index| index.text(1).to_owned())
        .collect())
}

/// False if anyone is using the table.
fn lock(client: &mut Client, table: &Relation) -> Result<bool> {
    let statements = format!(
        "savepoint locking; lock table {} nowait; release locking",
        table.own_rows()
    );
    match client.run(&statements) {
        Err(error) if error.is(Code::Busy) => client
            .run("rollback to locking; release locking")
            .map(|_| false),
        outcome => outcome.map(|_| true),
    }
}
