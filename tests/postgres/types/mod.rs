//! Values arrive exactly, by every way in: the copy, bulk apply and single statements.

mod samples;

use crate::harness::{Cluster, ROW_BY_ROW, Scene, assert_same_table};
use crate::support::Site;
use samples::{OWN_TYPES, SAMPLES};

/// Each of these would change a value that was printed or read under it.
const AWKWARD_DEFAULTS: &str = "
    alter database pds set datestyle = 'SQL, DMY';
    alter database pds set timezone = 'Asia/Kathmandu';
    alter database pds set intervalstyle = sql_standard;
    alter database pds set extra_float_digits = -3;
    alter database pds set bytea_output = escape;
    alter database pds set client_encoding = 'LATIN1';
    alter database rds set datestyle = 'German, MDY';
    alter database rds set timezone = 'America/St_Johns';
    alter database rds set extra_float_digits = -3;
    alter database rds set standard_conforming_strings = off;
    alter database rds set array_nulls = off;
    alter database rds set xmloption = document;";

/// Two tables with a column for each type, and a row for each sample.
fn schema() -> String {
    let mut columns = String::new();
    let mut inserts = String::new();
    for (index, (kind, values)) in SAMPLES.iter().enumerate() {
        columns += &format!(", c{index} {kind}");
        for value in *values {
            inserts += &format!(
                "insert into keyed (id, c{index}) select count(*), $v${value}$v$ from keyed;\n"
            );
        }
    }
    format!(
        "{AWKWARD_DEFAULTS} {OWN_TYPES}
         create table keyed (id int primary key {columns});
         {inserts}
         create table keyless as select * from keyed;
         update keyless set id = 0;"
    )
}

/// Each sample is inserted, written over another, and used to find a row that has no key.
fn changes() -> [String; 3] {
    let names: Vec<String> = (0..SAMPLES.len()).map(|i| format!("c{i}")).collect();
    let names = names.join(", ");
    [
        format!(
            "insert into keyed select id + 1000, {names} from keyed;
             insert into keyless select 1000, {names} from keyless"
        ),
        format!(
            "update keyed set ({names}) = (
                 select {names} from keyed other where other.id = keyed.id + 1001
             ) where id < 1000;
             update keyless set id = id + 1"
        ),
        "delete from keyed where id < 1000; update keyed set id = id - 1000;
         delete from keyless where id > 1000"
            .to_owned(),
    ]
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_type_reaches_both_kinds_of_replicate_whatever_the_sessions_defaults() {
    let scene = Scene::replicating(&schema());
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");
    site.assert_streamed(primary, &[replicate, &sqlite]);

    let types = "select format_type(atttypid, atttypmod) from pg_attribute
                 where attrelid = 'keyed'::regclass and attnum > 0 order by attnum";
    assert_eq!(replicate.rows(types), primary.rows(types));

    for is_row_by_row in [false, true] {
        if is_row_by_row {
            site.tune(replicate, ROW_BY_ROW);
            site.tune(&sqlite, ROW_BY_ROW);
        }
        for change in changes() {
            primary.execute(&change);
            site.assert_streamed(primary, &[replicate, &sqlite]);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sqlite_columns_become_the_documented_types_and_keep_their_values() {
    let cluster = Cluster::running("");
    let replicate = cluster.create_database("RDS");
    let site = Site::serving();
    let primary = site.database("PDS");
    primary.execute(
        r"pragma journal_mode = wal;
          create table exact (n int, r real, f float, d double, b blob, t varchar(2), day date);
          insert into exact values
              (-9223372036854775808, 0.1234567890123456, 5e-324, 9e999, x'', '', '2024-02-03'),
              (9007199254740993, 3, -1e308, -9e999, x'005c4eff', '\N' || char(9, 128024), 'soon'),
              (null, null, null, null, null, null, null);
          create table converted (id integer primary key, n numeric, d decimal(9, 2), yes boolean);
          insert into converted values (1, 9007199254740993, 0.1, 1), (2, -1.5, 7, 0);
          create table users (id integer primary key, email text unique);
          insert into users values (1, 'a');",
    );
    site.connect_primary(&primary);
    site.connect_replicate(&replicate);
    site.subscribe_all(&primary, &replicate);
    site.catch_up();
    assert_same_table(&primary, &replicate, "exact");

    primary.execute(
        "insert into exact select * from exact;
         update exact set day = 'later' where rowid <= 3;
         delete from exact where rowid = 6;
         insert into converted select id + 2, n, d, not yes from converted;
         insert or replace into users values (2, 'a');",
    );

    site.catch_up();
    assert_same_table(&primary, &replicate, "exact");
    assert_eq!(replicate.rows("select * from users"), ["2|a"]);
    assert_eq!(
        replicate.rows("select * from converted order by id"),
        [
            "1|9007199254740993|0.1|t",
            "2|-1.5|7|f",
            "3|9007199254740993|0.1|f",
            "4|-1.5|7|t"
        ]
    );
    let types_of = |table: &str| {
        replicate.value(&format!(
            "select string_agg(format_type(atttypid, atttypmod), ', ' order by attnum)
             from pg_attribute where attrelid = '{table}'::regclass and attnum > 0"
        ))
    };
    assert_eq!(
        types_of("exact"),
        "bigint, double precision, double precision, double precision, bytea, text, text"
    );
    assert_eq!(types_of("converted"), "bigint, numeric, numeric, boolean");
    assert_eq!(site.fresh_copies(), 0);
}
