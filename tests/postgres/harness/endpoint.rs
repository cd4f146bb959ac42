//! What the two kinds of database have in common: a connection, tables, and rows to compare.

use std::fmt::Display;

use rusqlite::types::ValueRef;

use super::Postgres;
use crate::support::{Database, quote};

pub trait Endpoint: Display {
    fn server(&self) -> &str;

    fn url(&self) -> String;

    /// The application's tables, under the names that repsh gives them.
    fn tables(&self) -> Vec<String>;

    /// Each row as `kind:value` for each stored column, where the kind is the SQLite storage class
    /// that the documented mapping gives. Reals are bits, so equal text means an equal value.
    fn typed_rows(&self, table: &str) -> Vec<String>;
}

const RELATIONS: &str = "(
    select c.oid, relkind, relpersistence, relispartition,
           concat(nullif(nspname, 'public') || '.', relname) as name
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where nspname not in ('pg_catalog', 'information_schema', 'repsh') and relkind in ('r', 'p')
) relations";

/// For each column, a pattern for `format` that gives the SQL for its `kind:value`.
const TYPED_VALUE: &str = "case
    when atttypid::regtype::text in ('smallint', 'integer', 'bigint') then $$'integer:' || %1$I$$
    when atttypid = 'boolean'::regtype then $$'integer:' || %1$I::int$$
    when atttypid::regtype::text in ('real', 'double precision') then
        $$case when %1$I = 'NaN' then 'text:NaN'
          else 'real:' || encode(float8send(%1$I::text::float8), 'hex') end$$
    when atttypid = 'bytea'::regtype then $$'blob:' || encode(%1$I, 'hex')$$
    else $$case when num_nulls(%1$I) = 0 then concat('text:', %1$I) end$$
end";

impl Endpoint for Postgres {
    fn server(&self) -> &str {
        &self.server
    }

    fn url(&self) -> String {
        self.url_for("postgres")
    }

    fn tables(&self) -> Vec<String> {
        self.rows(&format!(
            "select name from {RELATIONS}
             where relpersistence = 'p' and not relispartition order by 1"
        ))
    }

    fn typed_rows(&self, table: &str) -> Vec<String> {
        self.rows(&format!(
            "select format(
                 'select array_to_string(array[%s], '', '', ''null'') from %s %s',
                 string_agg(format({TYPED_VALUE}, attname), ', ' order by attnum),
                 case relkind when 'r' then 'only' end,
                 oid::regclass)
             from {RELATIONS} join pg_attribute on attrelid = oid
             where name = $name${table}$name$
               and attnum > 0 and not attisdropped and attgenerated = ''
             group by oid, relkind \\gexec"
        ))
    }
}

impl Endpoint for Database {
    fn server(&self) -> &str {
        Database::server(self)
    }

    fn url(&self) -> String {
        Database::url(self)
    }

    fn tables(&self) -> Vec<String> {
        Database::tables(self)
    }

    fn typed_rows(&self, table: &str) -> Vec<String> {
        let connection = self.open();
        let query = format!("select * from {}", quote(table));
        let mut statement = connection.prepare(&query).unwrap();
        let width = statement.column_count();

        let rows = statement.query_map([], |row| {
            let values = (0..width).map(|index| typed_value(row.get_ref_unwrap(index)));
            Ok(values.collect::<Vec<_>>().join(", "))
        });
        rows.unwrap().map(Result::unwrap).collect()
    }
}

fn typed_value(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => "null".to_owned(),
        ValueRef::Integer(number) => format!("integer:{number}"),
        ValueRef::Real(number) => format!("real:{:016x}", number.to_bits()),
        ValueRef::Text(bytes) => format!("text:{}", String::from_utf8_lossy(bytes)),
        ValueRef::Blob(bytes) => {
            let digits: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            format!("blob:{}", digits.concat())
        }
    }
}
