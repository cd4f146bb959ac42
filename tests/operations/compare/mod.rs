//! `admin compare`, with and without `repair`.

mod backlog;
mod live;
mod obstacles;
mod shapes;

use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Sql, Stage};
use crate::support::routes::Pair;
use crate::support::{PASSWORD, Site, Table, assert_mentions, code};

const COMPARE: &str = "admin compare, RDS, shop";
const REPAIR: &str = "admin compare, RDS, shop, repair";

const SHOP: &str = "
    create table items (id integer primary key, name text not null unique, stock integer not null);
    insert into items values (1, 'bolt', 10), (2, 'nut', 20), (3, 'washer', 30), (4, 'cog', 40);
    create table visits (page text, seconds integer);
    insert into visits values ('home', 1), ('home', 1), ('cart', null);";

/// What a comparison printed, and each row of its result with blanks between the values.
struct Compared {
    rows: Vec<String>,
    output: String,
}

#[track_caller]
fn compare(site: &Site, command: &str, errors: &[u32]) -> Compared {
    let arguments = ["-s", Table::SEPARATOR, "-w", "100000", "-C", command];
    let outcome = site.spawn(&arguments).finish();
    assert_eq!(outcome.error_numbers(), errors, "{command}\n{outcome}");
    assert_eq!(outcome.succeeded(), errors.is_empty(), "{outcome}");

    let table = Table::parse(&outcome.stdout);
    assert_eq!(
        table.columns.join(" "),
        "Table Primary_Rows Replicate_Rows Missing Extra Different"
    );
    Compared {
        rows: table.rows.iter().map(|row| row.join(" ")).collect(),
        output: outcome.stdout,
    }
}

/// Otherwise PostgreSQL sends every column with an update, which would mend a planted difference.
fn send_only_changed_columns(kind: Kind, primary: &dyn Sql, table: &str) {
    if kind == Kind::Postgres {
        primary.execute(&format!("alter table {table} replica identity full"));
    }
}

on_each_kind!(across: the_recipes_find_and_mend_each_kind_of_difference);
on_each_kind!(
    a_repair_reaches_onward_replicates_and_writes_no_other_row,
    a_standby_is_repaired_and_nothing_goes_back
);

fn the_recipes_find_and_mend_each_kind_of_difference(kinds: Kinds) {
    let stage = Stage::replicating(kinds, SHOP);
    let (site, _, replicate) = stage.parts();
    let [find] = recipe("compare.md", "Find the differences");
    let [mend] = recipe("compare.md", "Repair them");
    site.run(&find);
    let equal = ["items 4 4 0 0 0", "visits 3 3 0 0 0"];
    assert_eq!(compare(site, COMPARE, &[]).rows, equal);

    // Two rows swap a unique value, and an extra row has that of a missing one.
    replicate.execute(
        "update items set name = 'spare' where id = 1;
         update items set name = 'bolt' where id = 2;
         update items set name = 'nut' where id = 1;
         update items set id = 9 where id = 3;
         delete from visits where page = 'home';
         insert into visits values ('home', 1), ('cart', null), ('cart', 0);",
    );
    let found = compare(site, COMPARE, &[code::DIFFERS]);
    assert_eq!(found.rows, ["items 4 4 1 1 2", "visits 3 4 1 2 0"]);
    let evidence = [
        "(id = 1) differs in name",
        "(id = 3) is missing",
        "(id = 9) is extra",
        "(page = 'cart', seconds = NULL) is extra",
        REPAIR,
    ];
    assert_mentions(&found.output, &evidence);

    let mended = compare(site, &mend, &[]);
    assert_eq!(mended.rows, found.rows);
    assert_mentions(&mended.output, &["1 row(s) inserted, 2 updated, 1 deleted"]);
    stage.assert_caught_up();
    assert_eq!(compare(site, COMPARE, &[]).rows, equal);
}

fn a_repair_reaches_onward_replicates_and_writes_no_other_row(kinds: Kinds) {
    let stage = Stage::bare(kinds, SHOP);
    let (site, primary, middle) = stage.parts();
    site.connect_primary(primary);
    site.connect_primary(middle);
    site.subscribe_all(primary, middle);
    site.catch_up();
    send_only_changed_columns(kinds.1, middle, "items");
    let last = site.copy_to_sqlite(middle, "LAST");

    middle.execute("delete from items where id = 1; update items set stock = 0 where id = 2");
    site.catch_up();
    // Only a write of this row, or of this column, would put these right.
    last.execute(
        "update items set stock = -1 where id = 3; update items set name = 'x' where id = 2",
    );
    site.run(REPAIR);

    site.catch_up();
    let rows: Vec<String> = last.values("select name || stock from items order by id");
    assert_eq!(rows, ["bolt10", "x20", "washer-1", "cog40"]);
}

fn a_standby_is_repaired_and_nothing_goes_back(kinds: Kinds) {
    let stage = Stage::bare(kinds, SHOP);
    let (site, first, second) = stage.parts();
    site.run(&format!(
        "create logical connection to LDS.shop
         create connection to PDS.shop set url to '{}' as active for LDS.shop
         create connection to RDS.shop set url to '{}' as standby for LDS.shop
         wait for replication",
        first.url(),
        second.url()
    ));
    second.execute("insert into visits values ('stray', 1)");
    site.run("switch active for LDS.shop to RDS.shop\nwait for switch for LDS.shop");

    // This one is on its way back, and the stray row is not.
    first.execute("insert into items values (5, 'late', 1)");
    let found = compare(site, "admin compare, PDS, shop, repair", &[]);
    assert_eq!(found.rows, ["items 5 5 0 0 0", "visits 4 3 1 0 0"]);
    stage.assert_caught_up();
    assert_eq!(second.value("select count(*) from visits"), "4");
}

#[test]
fn a_primary_beyond_a_route_is_compared_and_only_sa_sees_keys() {
    let pair = Pair::replicating(SHOP);
    let site = &pair.rrs;
    site.run(&format!(
        "create user ann set password '{PASSWORD}' grant create object to ann
         suspend connection to RDS.shop"
    ));
    pair.primary.execute("update items set stock = stock + 1");
    assert_eq!(compare(site, COMPARE, &[]).rows[0], "items 4 4 0 0 0");

    pair.replicate
        .execute("insert into visits values ('secret', 1)");
    let outcome = site.try_run_as("ann", COMPARE);
    assert_eq!(outcome.error_numbers(), [code::DIFFERS], "{outcome}");
    assert!(!outcome.to_string().contains("secret"), "{outcome}");
    assert_mentions(&site.run_failing(COMPARE, code::DIFFERS), &["secret"]);
    let refused = site.try_run_as("ann", REPAIR);
    assert_eq!(refused.error_numbers(), [code::PERMISSION_DENIED]);

    site.run(&format!("{REPAIR}\nresume connection to RDS.shop"));
    pair.assert_replicated();
}
