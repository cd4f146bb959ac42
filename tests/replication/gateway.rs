//! `connect to`: plain SQL on a connection's database, or on the RSSD.

use crate::support::{ITEMS, assert_mentions, code, connected, replicating};

#[test]
fn a_query_returns_its_rows() {
    let (site, _, _) = connected(ITEMS);

    let result = site.table("connect to PDS.shop\nselect id, name from items where id < 3");

    assert_eq!(result.columns, ["id", "name"]);
    assert_eq!(result.rows, [["1", "bolt"], ["2", "nut"]]);
}

#[test]
fn a_write_is_replicated_and_disconnect_returns_to_rcl() {
    let (site, _, replicate) = replicating(ITEMS);
    let mut shell = site.spawn(&[]);

    shell.send(
        "connect to PDS.shop\ngo
         update items set stock = 7 where id > 1\ngo
         disconnect\ngo
         wait for replication\ngo\n",
    );

    let outcome = shell.finish();
    outcome.assert_success();
    assert_mentions(&outcome.stdout, &["(2 rows affected)"]);
    assert_eq!(
        replicate.values::<i64>("select stock from items"),
        [10, 7, 7]
    );
}

#[test]
fn a_refused_statement_gives_the_message_of_the_database() {
    let (site, _, _) = connected(ITEMS);

    let error = site.run_failing("connect to PDS.shop\nselect * from absent", code::DATABASE);

    assert_mentions(&error, &["no such table: absent"]);
}

#[test]
fn a_transaction_left_open_by_a_shell_is_rolled_back() {
    let (site, primary, replicate) = replicating(ITEMS);

    let left_open = "connect to PDS.shop\nbegin immediate; delete from items";
    assert!(site.try_run(left_open).stderr.contains("rolled back"));
    assert!(
        site.run(&format!("{left_open}\ndisconnect"))
            .contains("rolled back")
    );

    primary.execute("update items set stock = 0");
    site.assert_replicated(&primary, &replicate);
    assert_eq!(primary.count("items"), 3);
}

#[test]
fn the_rssd_can_be_read_but_not_written() {
    let (site, _, _) = replicating(ITEMS);
    let list = "connect to rssd\nselect name from sqlite_master where name = 'rs_databases'";

    site.run_failing("connect to rssd\ndrop table rs_databases", code::DATABASE);

    assert_eq!(site.table(list).rows, [["rs_databases"]]);
}
