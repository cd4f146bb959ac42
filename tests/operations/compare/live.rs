//! Comparing and repairing while the application writes.

use rustix::process::Signal;

use super::{COMPARE, REPAIR, compare, send_only_changed_columns};
use crate::on_each_kind;
use crate::stage::{Kind, Kinds, Sql, Stage};
use crate::support::{Outcome, Site, Table, code, seed, wait_until};

/// The workload leaves alone the accounts up to 100, and the events of the kind `old`.
const SCHEMA: &str = "
    create table accounts (id integer primary key, email text unique, balance integer);
    create table counters (id integer primary key, hits integer, note text);
    create table events (kind text, n integer);
    with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < 300)
    insert into accounts select n, 'first' || n, 0 from numbers;
    insert into counters values (1, 0, 'hot'), (2, 0, 'hot');
    insert into events values ('old', 1), ('old', 1), ('old', 2);";

struct Workload {
    random: fastrand::Rng,
    last_id: u32,
}

impl Workload {
    fn statement(&mut self) -> String {
        let (old, n) = (self.random.u32(101..=self.last_id), self.random.u32(..8));
        self.last_id += 1;
        let new = self.last_id;
        match self.random.u32(..8) {
            0 | 1 => format!("insert into accounts values ({new}, 'new{new}', 0)"),
            2 => format!("delete from accounts where id = {old}"),
            3 => format!("update accounts set id = {new} where id = {old}"),
            4 => format!("update accounts set email = 'to{new}', balance = {n} where id = {old}"),
            5 => format!("insert into events values ('new', {n}), ('new', {n})"),
            6 => format!("update events set n = n + 1 where kind = 'new' and n = {n}"),
            _ => format!("delete from events where kind = 'new' and n > {n}"),
        }
    }

    /// Keeps writing for as long as the batch runs.
    fn during(&mut self, site: &Site, primary: &dyn Sql, batch: &str) -> Outcome {
        let mut shell = site.spawn(&["-s", Table::SEPARATOR, "-w", "100000", "-C", batch]);
        wait_until("the batch has run", || {
            let write = |_| format!("{}; update counters set hits = hits + 1;", self.statement());
            primary.execute(&String::from_iter((0..25).map(write)));
            shell.has_exited()
        });
        shell.finish()
    }
}

on_each_kind!(across: rows_in_flight_raise_no_alarm_and_planted_differences_are_mended);

fn rows_in_flight_raise_no_alarm_and_planted_differences_are_mended(kinds: Kinds) {
    let stage = Stage::connected(kinds, SCHEMA);
    let (site, primary, replicate) = stage.parts();
    send_only_changed_columns(kinds.0, primary, "counters");
    site.subscribe_all(primary, replicate);
    site.catch_up();
    if kinds == (Kind::Postgres, Kind::Postgres) {
        site.tune(replicate, &[("dsi_num_threads", "3")]);
    }
    let mut workload = Workload {
        random: fastrand::Rng::with_seed(seed(7)),
        last_id: 300,
    };

    let outcome = workload.during(site, primary, &[COMPARE; 8].join("\n"));
    outcome.assert_success();
    let sizes = outcome.stdout.lines().filter(|it| it.contains("events"));
    let sizes = std::collections::BTreeSet::from_iter(sizes);
    assert!(sizes.len() > 1, "nothing changed meanwhile:\n{outcome}");

    replicate.execute(
        "delete from accounts where id <= 3;
         insert into accounts values (-1, 'first1', 0);
         update accounts set balance = 5 where id between 11 and 14;
         update counters set note = 'cold' where id = 1;
         update events set n = 2 where kind = 'old';",
    );
    for (command, errors) in [(COMPARE, &[code::DIFFERS][..]), (REPAIR, &[])] {
        let outcome = workload.during(site, primary, command);
        assert_eq!(outcome.error_numbers(), errors, "{outcome}");
        let rows = Table::parse(&outcome.stdout).rows;
        let counts = Vec::from_iter(rows.iter().map(|row| row[3..].join(" ")));
        assert_eq!(counts, ["3 1 4", "0 0 1", "2 2 0"], "{outcome}");
    }
    workload.during(site, primary, COMPARE).assert_success();
    site.assert_streamed(primary, &[replicate]);
}

#[test]
fn a_repair_that_is_cancelled_or_killed_is_simply_run_again() {
    let schema = "
        create table items (id integer primary key, name text);
        with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < 20000)
        insert into items select n, 'item ' || n from numbers;";
    let mut stage = Stage::replicating((Kind::Sqlite, Kind::Sqlite), schema);
    stage
        .replicate
        .execute("update items set name = null where id % 2 = 0");
    let scratch = stage.site.home().join("scratch");
    let is_comparing = || {
        let mut entries = std::fs::read_dir(&scratch).unwrap();
        entries.any(|entry| entry.unwrap().path().is_dir())
    };
    // With the replicate locked, no repair can get to its end.
    let blocker = stage.site.database("RDS").open();
    blocker.execute_batch("begin immediate").unwrap();

    let shell = stage.site.spawn(&["-C", REPAIR]);
    wait_until("it compares", is_comparing);
    stage.site.run_failing(REPAIR, code::IN_USE);
    assert!(!shell.end_with(Signal::INT).succeeded());
    wait_until("it has cleared up", || !is_comparing());

    let shell = stage.site.spawn(&["-C", REPAIR]);
    wait_until("it compares", is_comparing);
    stage.crash();
    assert!(!shell.finish().succeeded());
    drop(blocker);

    let found = compare(&stage.site, REPAIR, &[]);
    assert_eq!(found.rows, ["items 20000 20000 0 0 10000"]);
    stage.assert_caught_up();
}
