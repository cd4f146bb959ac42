//! Alters whose subscribers are beyond a route, or whose primary is a program.

use super::{ALL_ITEMS, ALTER, ITEMS, ITEMS_SUB};
use crate::stage::Sql;
use crate::support::routes::Pair;
use crate::support::{Database, Site, assert_mentions, code};

#[test]
fn a_replicate_beyond_a_route_stops_at_the_alter_and_follows_it() {
    let mut pair = Pair::routed(ITEMS);
    pair.prs
        .run("create replication definition items with primary at PDS.shop (id, name)");
    pair.rrs.run(&format!("create {ITEMS_SUB}"));
    pair.rrs.catch_up();
    pair.rrs
        .run_failing(&format!("{ALTER} add stock"), code::BAD_VALUE);

    pair.prs.run("suspend route to rrs");
    pair.primary.execute("update items set name = 'before'");
    pair.prs.run(&format!(
        "{ALTER} alter columns with name as label with dsi_suspended"
    ));
    pair.primary.execute("update items set name = 'after'");
    pair.prs.kill();
    pair.prs.start();
    pair.prs.run("resume route to rrs");

    let (prs, rrs, replicate) = (&pair.prs, &pair.rrs, &pair.replicate);
    rrs.await_halt(code::HALTED);
    assert_eq!(replicate.value("select distinct name from items"), "before");
    rrs.resume(replicate);
    rrs.catch_up();
    assert_eq!(replicate.value("select distinct label from items"), "after");

    prs.run(&format!("{ALTER} add stock with dsi_suspended"));
    rrs.await_halt(code::HALTED);
    rrs.resume(replicate);
    pair.assert_rows(&["1|after|10", "2|after|20", "3|after|30"]);
}

#[test]
fn a_route_carries_the_tables_that_its_definition_had_at_each_commit() {
    let pair = Pair::replicating(&format!("{ITEMS} create table history (n primary key)"));
    let alter = "alter database replication definition all_of_PDS with primary at PDS.shop";

    pair.prs.run("suspend log transfer from PDS.shop");
    pair.primary.execute("insert into history values (1)");
    pair.prs
        .run(&format!("{alter} replicate tables in (items)"));
    pair.primary.execute("insert into history values (2)");
    pair.prs.run("resume log transfer from PDS.shop");

    pair.rrs.catch_up();
    assert_eq!(pair.replicate.rows("select n from history"), ["1"]);
    pair.replicate.execute("drop table history");
    pair.prs.run(&format!("{alter} replicate tables"));
    pair.assert_replicated();
}

#[test]
fn an_added_column_crosses_a_route_into_rows_that_may_not_be_replaced() {
    let pair = Pair::routed(ITEMS);
    pair.replicate.execute(ITEMS);
    let subscription = pair.subscription();
    pair.rrs
        .run(&format!("create {subscription} without materialization"));
    pair.rrs.catch_up();

    pair.primary
        .execute("alter table items add colour text default 'grey'");

    pair.assert_rows(&["1|bolt|10|grey", "2|nut|20|grey", "3|washer|30|grey"]);
}

impl Pair {
    #[track_caller]
    fn assert_rows(&self, expected: &[&str]) {
        self.rrs.catch_up();
        assert_eq!(self.replicate.rows(ALL_ITEMS), expected);
    }
}

/// A primary that is a program, which sends one command at a time.
struct Program {
    site: Site,
    replicate: Database,
    sent: u32,
}

impl Program {
    fn new() -> Self {
        let site = Site::taking_sources("prs");
        site.run(
            "create connection to APP.shop with log transfer on
             create replication definition items with primary at APP.shop
                 (id int, name varchar(40)) primary key (id)",
        );
        Program {
            replicate: site.add_replicate("RDS"),
            site,
            sent: 0,
        }
    }

    fn send(&mut self, command: &str) {
        self.sent += 1;
        let batch = format!(
            "connect source lti APP.shop 760
             distribute @origin_qid=0x{:08x}, @tran_id=0x01 {command}",
            self.sent
        );
        self.site.try_run_as("source", &batch).assert_success();
    }

    fn insert(&mut self, id: u32) {
        self.send("begin transaction");
        self.send(&format!(
            "applied 'items'.rs_insert yielding after @id={id}, @name='bolt', @stock=7"
        ));
        self.send("commit transaction");
    }
}

#[test]
fn a_program_sends_the_new_shape_from_its_next_transaction() {
    let mut program = Program::new();
    program
        .site
        .run(&format!("create {ITEMS_SUB} wait for replication"));
    program.site.run("suspend distributor APP.shop");
    program.insert(1);

    let add = format!("{ALTER} add stock int with dsi_suspended");
    program.send("begin transaction");
    program.site.run_failing(&add, code::IN_USE);
    program.send("rollback transaction");
    program.site.run(&add);
    program.insert(2);

    let (site, replicate) = (&program.site, &program.replicate);
    site.run("resume distributor APP.shop");
    site.await_halt(code::HALTED);
    assert_eq!(replicate.rows(ALL_ITEMS), ["1|bolt"]);
    site.resume(replicate);
    site.catch_up();
    assert_eq!(replicate.rows(ALL_ITEMS), ["1|bolt|", "2|bolt|7"]);
}

#[test]
fn a_programs_database_subscription_takes_an_added_column_and_no_other_change() {
    let mut program = Program::new();
    program.site.run(
        "create database replication definition app with primary at APP.shop
         create subscription s for database replication definition app
             with primary at APP.shop with replicate at RDS.shop
         wait for replication",
    );
    program.insert(1);

    let refused = format!("{ALTER} drop name");
    program.site.run_failing(&refused, code::IN_USE);
    program.site.run(&format!("{ALTER} add stock int"));
    program.insert(2);

    program.site.catch_up();
    assert_eq!(program.replicate.rows(ALL_ITEMS), ["1|bolt|", "2|bolt|7"]);
    let log = program.site.log();
    assert_mentions(&log, &["lack the values of column(s) 'stock'"]);
}
