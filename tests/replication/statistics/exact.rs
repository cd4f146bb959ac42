//! A known workload gives exact values, and what one stage wrote, the next has read.

use super::readings::{PRIMARY, REPLICATE, Readings};
use super::workload::{insert, replicate_rows, reset};
use crate::support::{ITEMS, Site, connected, replicating, subscription, wait_until};

/// Four transactions with 7 inserts, 4 updates and 3 deletes, for a replicate of region 5.
///
/// The filter drops 2 inserts, 1 update and 1 delete, and with them one whole transaction.
/// It turns one update into an insert, and one into a delete.
const TRANSACTIONS: [&str; 4] = [
    "insert into orders values (1, 5, 0), (2, 5, 0), (3, 5, 0), (4, 5, 0), (5, 5, 0), (6, 9, 0)",
    "insert into orders values (7, 9, 0);
     update orders set total = 1 where id = 7;
     delete from orders where id = 7",
    "update orders set total = 2 where id = 1;
     update orders set region = 5 where id = 6;
     update orders set region = 9 where id = 2",
    "delete from orders where id in (3, 4)",
];

fn after_the_filtered_workload() -> Site {
    let (site, primary, replicate) =
        connected("create table orders (id integer primary key, region integer, total integer)");
    site.subscribe_to_table("orders", "", &replicate, "where region = 5");
    site.catch_up();
    reset(&site);

    for transaction in TRANSACTIONS {
        primary.execute(&format!("begin immediate; {transaction}; commit"));
        site.catch_up();
    }
    assert_eq!(replicate.values::<i64>("select id from orders"), [1, 5, 6]);
    site
}

#[test]
fn a_known_workload_gives_exact_values() {
    let readings = Readings::take(&after_the_filtered_workload());

    // 14 changes, and a begin and a commit for each of 4 transactions.
    readings.assert_at(
        PRIMARY,
        &[
            ("REPAGENT CmdsTotal", 22),
            ("REPAGENT CmdsApplied", 22),
            ("SQM CmdsWritten", 22),
            ("SQMR CmdsRead", 22),
            ("SQT CmdsTotal", 22),
            ("SQT OpenTransTotal", 4),
            ("SQT ClosedTransTotal", 4),
            ("DIST CmdsTotal", 22),
            ("DIST TransProcessed", 4),
            ("DIST SREstmtsInsert", 7),
            ("DIST SREstmtsUpdate", 4),
            ("DIST SREstmtsDelete", 3),
            ("DIST SREstmtsDiscard", 4),
            ("DIST TDbegin", 3),
            ("DIST TDclose", 3),
            ("DIST SQMWrites", 16),
        ],
    );
    assert_eq!(readings.at(PRIMARY, "SQT CmdsAveTran"), 5.5);

    // 10 changes in 3 transactions.
    readings.assert_at(
        REPLICATE,
        &[
            ("SQM CmdsWritten", 16),
            ("SQMR CmdsRead", 16),
            ("SQT CmdsTotal", 16),
            ("DSI CmdsRead", 16),
            ("DSI NgTransTotal", 3),
            ("DSI TransSucceeded", 3),
            ("DSI CmdGroupsCommit", 3),
            ("DSI CommitsInCmdGroup", 3),
            ("DSI TransFailed", 0),
            ("DSIEXEC BeginsRead", 3),
            ("DSIEXEC CommitsRead", 3),
            ("DSIEXEC NgTrans", 3),
            ("DSIEXEC CmdsApplied", 10),
            ("DSIEXEC InsertsRead", 6),
            ("DSIEXEC UpdatesRead", 1),
            ("DSIEXEC DeletesRead", 3),
        ],
    );
}

#[test]
fn every_layout_shows_the_same_values() {
    let site = after_the_filtered_workload();

    let tall = site.unwrapped("admin stats, dist, SREstmtsInsert");
    let row = tall.lines().find(|line| line.contains("SREstmtsInsert"));
    let observations = row.unwrap().split('¦').nth(2).unwrap();
    assert_eq!(observations.trim(), "7", "{tall}");

    let delivery = site.table("admin statistics, md");
    assert_eq!(delivery.column("Messages_Delivered"), ["16"]);
    assert_eq!(delivery.column("SQM_Writes"), ["16"]);

    let dsi = site.table("admin who, dsi");
    assert_eq!(dsi.cell("Info", "102", "Cmds_read"), "16");
    assert_eq!(dsi.cell("Info", "102", "Xacts_succeeded"), "3");
}

#[test]
fn the_stages_agree_when_transactions_run_together_and_fan_out() {
    let (site, primary, _replicate) = replicating(ITEMS);
    let second = site.add_replicate("SECOND");
    site.run(&format!("create {}", subscription(&primary, &second)));
    site.catch_up();
    reset(&site);

    for _ in 0..40 {
        insert(&primary, 50, 700);
    }
    site.catch_up();

    let readings = Readings::take(&site);
    let assert_agree = |counters: &[(u64, &str)]| {
        let values = counters.iter().map(|&(id, name)| readings.at(id, name));
        let values: Vec<f64> = values.collect();
        let agree = values.iter().all(|&it| it > 0.0 && it == values[0]);
        assert!(agree, "{counters:?} are {values:?}");
    };
    for replicate in [REPLICATE, REPLICATE + 1] {
        assert_eq!(readings.at(replicate, "DSIEXEC InsertsRead"), 2000.0);
        assert_agree(&[
            (PRIMARY, "REPAGENT CmdsTotal"),
            (PRIMARY, "SQM CmdsWritten"),
            (PRIMARY, "SQMR CmdsRead"),
            (PRIMARY, "SQT CmdsTotal"),
            (PRIMARY, "DIST CmdsTotal"),
            (replicate, "SQM CmdsWritten"),
            (replicate, "SQMR CmdsRead"),
            (replicate, "DSI CmdsRead"),
        ]);
        assert_agree(&[
            (PRIMARY, "SQT ClosedTransTotal"),
            (PRIMARY, "DIST TransProcessed"),
            (replicate, "DSI NgTransTotal"),
            (replicate, "DSI CommitsInCmdGroup"),
            (replicate, "DSIEXEC NgTrans"),
        ]);
        assert_agree(&[
            (replicate, "DSI TransTotal"),
            (replicate, "DSI CmdGroupsCommit"),
            (replicate, "DSIEXEC TransApplied"),
        ]);
    }
    for queue in [PRIMARY, REPLICATE, REPLICATE + 1] {
        assert_agree(&[(queue, "SQM BlocksWritten"), (queue, "SQMR BlocksRead")]);
    }
    assert_eq!(
        readings.total("DIST SQMWrites"),
        2.0 * readings.total("DIST MsgsDelivered")
    );
}

#[test]
fn every_transaction_leaves_each_list_of_the_sorter_that_it_entered() {
    let (site, primary, _replicate) = replicating(ITEMS);
    for _ in 0..3 {
        replicate_rows(&site, &primary, 2);
    }

    wait_until("the last transaction is durable", || {
        Readings::take(&site).total("SQT TruncTransRmTotal") >= 6.0
    });

    let readings = Readings::take(&site);
    for queue in [PRIMARY, REPLICATE] {
        for list in ["Open", "Closed", "Read", "Trunc"] {
            let entered = format!("SQT {list}TransTotal");
            let left = format!("SQT {list}TransRmTotal");
            readings.assert_at(queue, &[(&entered, 3), (&left, 3)]);
        }
    }
}
