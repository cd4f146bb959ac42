-- A row for each table, in the form of `Relation`. It takes no lock on any of them.
with recursive
domains (oid, base, modifier) as (
    select oid, typbasetype, typtypmod from pg_type where typtype = 'd'
    union all
    select d.oid, t.typbasetype, greatest(d.modifier, t.typtypmod)
    from domains as d join pg_type as t on t.oid = d.base and t.typtype = 'd'
),
bases as (
    select d.* from domains as d join pg_type as t on t.oid = d.base and t.typtype <> 'd'
),
comparable_types as (
    select o.opcintype as oid
    from pg_opclass as o join pg_am as m on m.oid = o.opcmethod
    where o.opcdefault and m.amname in ('btree', 'hash')
    group by o.opcintype having count(*) = 2
    union select 'varchar'::regtype::oid
    union select oid from pg_type where typtype = 'e'
)
select
    c.oid::int8 as oid,
    n.nspname as schema,
    c.relname as name,
    c.relkind = 'p' as is_partitioned,
    c.relkind <> 'f' and c.relpersistence = 'p' as is_logged,
    case when c.relispartition then pg_partition_root(c.oid)::oid::int8 end as root,
    c.relfilenode::int8 as file,
    (
        select coalesce(sum(i.xmin::text::int8), 0)
        from pg_partition_ancestors(c.oid) as a join pg_inherits as i on i.inhrelid = a.relid
    ) as attachment,
    c.relreplident as identity,
    pg_get_userbyid(c.relowner) as owner,
    pg_has_role(c.relowner, 'usage') as is_owned,
    c.relrowsecurity and row_security_active(c.oid) as hides_rows,
    (
        select coalesce(json_agg(json_build_object(
            'name', a.attname,
            'number', a.attnum,
            'revision', a.xmin::text,
            'type_id', a.atttypid::int8,
            'full_type', format_type(a.atttypid, a.atttypmod),
            'base_type', coalesce(b.base, a.atttypid)::int8,
            'bare_type', format_type(coalesce(b.base, a.atttypid), -1),
            'modifier', greatest(b.modifier, a.atttypmod),
            'is_required', a.attnotnull,
            'is_generated', a.attgenerated <> '',
            'identity', a.attidentity,
            'operator_schema', (
                select min(oprnamespace::regnamespace::text) from pg_operator
                where oprname = '=' and oprleft = coalesce(b.base, a.atttypid)
                    and oprright = oprleft and oprleft >= 16384
            ),
            'has_equality', coalesce(b.base, a.atttypid) in (select oid from comparable_types)
        ) order by a.attnum), '[]')
        from pg_attribute as a left join bases as b on b.oid = a.atttypid
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    ) as columns,
    (
        select coalesce(json_agg(json_build_object(
            'columns', (i.indkey::int2[])[:i.indnkeyatts - 1],
            'is_unique', i.indisunique and i.indimmediate,
            'is_primary', i.indisprimary,
            'is_identity', i.indisreplident
        ) order by i.indexrelid), '[]')
        from pg_index as i
            join pg_class as x on x.oid = i.indexrelid
            join pg_am as m on m.oid = x.relam
        where i.indrelid = c.oid and i.indisvalid and i.indpred is null
            and m.amname in ('btree', 'hash')
    ) as indexes
from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
where (c.relkind in ('r', 'p') or c.relkind = 'f' and c.relispartition)
    and c.relpersistence <> 't'
    and n.nspname not in ('pg_catalog', 'information_schema')
