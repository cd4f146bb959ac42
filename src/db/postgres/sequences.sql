select n.nspname as schema, c.relname as name,
    json_build_object(
        'type_name', format_type(s.seqtypid, null), 'step', s.seqincrement, 'min', s.seqmin,
        'max', s.seqmax, 'start', s.seqstart, 'cycles', s.seqcycle) as rules,
    pg_has_role(c.relowner, 'usage') as is_ours,
    exists (
        select from pg_depend
        where classid = 'pg_class'::regclass and objid = c.oid and deptype in ('a', 'i')
    ) as belongs_to_column,
    (
        select coalesce(json_agg(json_build_object(
            'schema', tn.nspname, 'table', t.relname, 'column', a.attname,
            'expression', users.expression,
            'holds_values', a.atttypid in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
                and coalesce(users.expression like 'nextval(%::regclass)', true))), '[]')
        from (
            select d.adrelid, d.adnum::int, pg_get_expr(d.adbin, d.adrelid)
            from pg_depend join pg_attrdef as d on d.oid = objid
            where classid = 'pg_attrdef'::regclass
                and refclassid = 'pg_class'::regclass and refobjid = c.oid
            union all
            select refobjid, refobjsubid, null from pg_depend
            where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'i'
        ) as users (relation, number, expression)
            join pg_class as t on t.oid = users.relation
            join pg_namespace as tn on tn.oid = t.relnamespace
            join pg_attribute as a on a.attrelid = t.oid and a.attnum = users.number
        where t.relkind in ('r', 'p') and not t.relispartition and t.relpersistence <> 't'
    ) as users
from pg_sequence as s
    join pg_class as c on c.oid = s.seqrelid
    join pg_namespace as n on n.oid = c.relnamespace
where c.relpersistence <> 't' and not exists (
    select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
order by 1, 2
