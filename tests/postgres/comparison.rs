//! The comparison that the other tests rely on objects to every kind of damage.

use crate::harness::{Cluster, compare_table};
use crate::support::Site;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_comparison_notices_damage_and_refuses_empty_tables() {
    let cluster = Cluster::running("");
    let primary = cluster.create_database("PDS");
    primary.execute(
        r"create table t (n int, yes boolean, x float8, data bytea, price numeric, note text);
          insert into t values (1, true, 0.1, '\x00ff', 1.50, null)",
    );
    let site = Site::new();
    let replicate = site.database("RDS");
    let intact = "drop table if exists t;
                  create table t (n, yes, x, data, price, note);
                  insert into t values (1, 1, 0.1, x'00ff', '1.50', null)";

    for damage in [
        "delete from t",
        "insert into t select * from t",
        "update t set n = '1'",
        "update t set x = 0.10000000000000002",
        "update t set data = x'00'",
        "update t set price = '1.5'",
        "update t set note = ''",
    ] {
        replicate.execute(intact);
        assert_eq!(compare_table(&primary, &replicate, "t"), Ok(()));
        replicate.execute(damage);
        let outcome = compare_table(&primary, &replicate, "t");
        assert!(outcome.is_err(), "{damage}");
    }

    primary.execute("delete from t");
    assert!(compare_table(&primary, &primary, "t").is_err());
}
