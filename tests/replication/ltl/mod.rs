//! A program as a primary, sending LTL.

mod losses;

use std::fs;

use crate::support::{Database, PASSWORD, Process, Site, assert_mentions, code};

const CONNECT: &str = "connect source lti APP.shop 760";
const DEFINITION: &str = "
    create connection to APP.shop with log transfer on
    create replication definition items with primary at APP.shop
        (id int, name varchar(40), price numeric(30, 2), photo image) primary key (id)";

fn subscribed(clauses: &str) -> (Site, Database) {
    let site = Site::taking_sources("prs");
    let replicate = site.add_replicate("RDS");
    site.run(DEFINITION);
    site.run(&format!(
        "create subscription s for items with replicate at RDS.shop {clauses}"
    ));
    (site, replicate)
}

/// Each step is a transaction's number and what follows it. Their queue ids count from `first`.
fn ltl(first: u32, steps: &[(u8, &str)]) -> String {
    let mut text = format!("{CONNECT}\n");
    for (id, (transaction, step)) in (first..).zip(steps) {
        text +=
            &format!("distribute @origin_qid=0x{id:08x}, @tran_id=0x{transaction:02x} {step}\n");
    }
    text
}

fn insert(id: u32, name: &str) -> String {
    format!("applied 'items'.rs_insert yielding after @id={id}, @name='{name}'")
}

#[track_caller]
fn send(site: &Site, batch: &str) {
    site.try_run_as("source", batch).assert_success();
}

fn truncation(site: &Site) -> String {
    site.table("get truncation APP.shop").column("Truncation")[0].to_owned()
}

fn names(site: &Site, replicate: &Database) -> Vec<String> {
    site.catch_up();
    replicate.values("select name from items order by id")
}

#[test]
fn interleaved_transactions_come_out_in_commit_order_and_rollbacks_vanish() {
    let (site, replicate) = subscribed("");
    let rename = "applied 'items'.rs_update yielding before @id=1 after @name='renamed'";

    // The first to begin changes a row that only the second to begin inserts.
    let steps = [
        (1, "begin transaction"),
        (2, "begin transaction 'named' for 'user'/'secret'"),
        (3, "begin transaction"),
        (1, rename),
        (3, &insert(3, "rolled back")),
        (2, &insert(1, "bolt")),
        (2, &insert(2, "nut")),
        (3, "rollback transaction"),
        (2, "commit transaction"),
        (1, "commit transaction"),
        (4, "begin transaction"),
        (4, &insert(4, "never committed")),
    ];
    send(&site, &ltl(1, &steps));

    assert_eq!(names(&site, &replicate), ["renamed", "nut"]);
    assert_eq!(site.table("admin who, sqt").column("Open"), ["1"]);
    send(
        &site,
        &format!("{CONNECT} distribute @origin_qid=0x01000000 purge"),
    );
    site.catch_up();
    assert_eq!(site.table("admin who, sqt").column("Open"), ["0"]);
    assert!(!site.log().contains("bolt"), "rows stay out of the log");
}

#[test]
fn resent_commands_are_dropped_and_counted_also_after_a_crash() {
    let (mut site, replicate) = subscribed("");
    let steps = [
        (1, "begin transaction"),
        (1, &insert(1, "bolt")),
        (1, "commit transaction"),
        (2, "begin transaction"),
        (2, &insert(2, "nut")),
        (2, &insert(3, "washer")),
        (2, "commit transaction"),
    ];
    assert_eq!(truncation(&site), format!("0x{:072}", 0));
    send(&site, &ltl(1, &steps[..5]));

    site.kill();
    site.start();
    assert_eq!(truncation(&site), format!("0x00000005{:064}", 0));
    send(&site, &ltl(1, &steps));

    assert_eq!(names(&site, &replicate), ["bolt", "nut", "washer"]);
    assert_eq!(
        site.table("admin who, sqm, APP").column("Duplicates"),
        ["5"]
    );
}

#[test]
fn values_arrive_exactly() {
    let (site, replicate) = subscribed("");
    let row = "applied owner =dbo 'items'.rs_insert yielding after @id=-9223372036854775808,
        @NAME='it''s \\\nŁódź', @price=$1234567890123456789012.34, @photo=0x00ff, @unlisted=1";
    let steps = [
        (1, "begin transaction"),
        (1, row),
        (
            1,
            "applied 'items'.rs_insert yielding after @id=2, @name=null, @price=-0.25",
        ),
        (1, "applied 'undefined'.rs_insert yielding after @a=1"),
        (1, "commit transaction"),
    ];
    send(&site, &ltl(1, &steps));
    site.catch_up();

    let query =
        "select format('%d|%Q|%s|%s', id, name, quote(price), quote(photo)) from items order by id";
    assert_eq!(
        replicate.values::<String>(query),
        [
            "-9223372036854775808|'it''s \\\nŁódź'|'1234567890123456789012.34'|X'00FF'",
            "2|NULL|-0.25|NULL",
        ]
    );
}

#[test]
fn a_transaction_that_outgrows_the_cache_is_told_from_an_earlier_one_with_its_id() {
    let (site, replicate) = subscribed("");
    site.run("configure replication server set dist_direct_cache_read to 'off'");
    let steps = [
        (1, "begin transaction"),
        (1, &insert(1, "rolled back")),
        (1, "rollback transaction"),
        (1, "begin transaction"),
        (1, &insert(2, "kept")),
        (1, "commit transaction"),
    ];
    send(&site, &ltl(1, &steps));

    assert_eq!(names(&site, &replicate), ["kept"]);
}

#[test]
fn an_error_ends_the_source_and_what_came_before_it_is_kept() {
    let (site, replicate) = subscribed("where price >= 0 or price is null");
    let begun = [(1, "begin transaction"), (1, &*insert(1, "bolt"))];
    for (mistake, number) in [
        ((2, "commit transaction"), code::BAD_VALUE),
        ((1, "begin transaction"), code::BAD_VALUE),
        (
            (1, "applied 'items'.rs_delete yielding before @id=1"),
            code::BAD_VALUE,
        ),
        (
            (1, "applied 'items'.rs_insert yielding after @id=2, @ID=3"),
            code::BAD_VALUE,
        ),
        (
            (1, "applied 'items'.rs_insert yielding after @name='no key'"),
            code::BAD_VALUE,
        ),
        (
            (1, "applied 'items'.rs_insert yielding after @id=null"),
            code::BAD_VALUE,
        ),
        (
            (
                1,
                "applied 'items'.rs_update yielding before @id=1, @name='bolt', @price=null, @photo=null after @id=null",
            ),
            code::BAD_VALUE,
        ),
        (
            (
                1,
                "applied owner=bob 'items'.rs_insert yielding after @id=2",
            ),
            code::BAD_VALUE,
        ),
        (
            (1, "applied 'items'.rs_insert yielding after @id=oops"),
            code::SYNTAX,
        ),
    ] {
        let script = ltl(1, &[begun[0], begun[1], mistake])
            + "go\ndistribute @origin_qid=0x00000009, @tran_id=0x01 commit transaction\ngo\n";
        let mut shell = site.log_in("source", PASSWORD, &[]);
        shell.send(&script);

        assert_eq!(
            shell.finish().error_numbers(),
            [number, code::BAD_VALUE],
            "{mistake:?}"
        );
        assert_eq!(truncation(&site), format!("0x00000002{:064}", 0));
    }

    send(&site, &ltl(3, &[(1, "commit transaction")]));
    assert_eq!(names(&site, &replicate), ["bolt"]);
}

#[test]
fn a_primary_has_one_source_and_only_while_log_transfer_is_on() {
    let (site, _replicate) = subscribed("");
    let mut first = site.log_in("source", PASSWORD, &[]);
    first.send(&format!("{CONNECT}\ngo\n"));
    first.await_output("Sysversion");
    site.run_failing(CONNECT, code::IN_USE);

    site.run("suspend log transfer from APP.shop");
    first.send("distribute @origin_qid=0x01, @tran_id=0x01 begin transaction\ngo\n");

    assert_eq!(first.finish().error_numbers(), [code::HALTED]);
    site.run_failing(CONNECT, code::HALTED);
    site.run_failing("connect source lti RDS.shop 760", code::BAD_VALUE);
}

#[test]
fn nothing_that_needs_a_copy_is_allowed() {
    let (site, _replicate) = subscribed("");
    let define =
        "create replication definition more with primary at APP.shop with all tables named items";
    for (command, number) in [
        (
            "resync subscription s for items with replicate at RDS.shop",
            code::BAD_VALUE,
        ),
        (
            "alter connection to APP.shop set log transfer off",
            code::BAD_VALUE,
        ),
        (define, code::BAD_VALUE),
        (&format!("{define} (id int, colour char(9))"), code::IN_USE),
    ] {
        site.run_failing(command, number);
    }
}

#[test]
fn a_table_has_the_one_owner_that_its_definition_names() {
    let (site, replicate) = subscribed("");
    let define = |name: &str, table: &str| {
        format!(
            "create replication definition {name} with primary at APP.shop
             with all tables named {table} (id int) primary key (id)"
        )
    };
    site.run(&define("notes", "ann.notes"));
    site.run_failing(&define("others", "bob.notes"), code::BAD_VALUE);
    site.run("create subscription n for notes with replicate at RDS.shop");
    let steps = [
        (1, "begin transaction"),
        (
            1,
            "applied owner=Ann 'notes'.rs_insert yielding after @id=1",
        ),
        (1, "applied 'notes'.rs_insert yielding after @id=2"),
        (
            1,
            "applied owner=dbo 'notes'.rs_insert yielding after @id=3",
        ),
    ];

    let refusal = site.run_failing(&ltl(1, &steps), code::BAD_VALUE);
    assert_mentions(&refusal, &["'ann'", "'dbo'"]);

    send(&site, &ltl(4, &[(1, "commit transaction")]));
    site.catch_up();
    assert_eq!(replicate.values::<i64>("select id from notes"), [1, 2]);
}

#[test]
fn a_filter_is_not_added_under_a_change_that_lacks_its_columns() {
    let (site, replicate) = subscribed("");
    let (other, far) = (site.add_replicate("OTHER"), Site::taking_sources("rrs"));
    far.add_replicate("OTHER");
    site.create_route("rrs", far.address());
    let steps = [
        (1, "begin transaction"),
        (1, &*insert(1, "bolt")),
        (
            1,
            "applied 'items'.rs_update yielding before @id=1 after @name='nut'",
        ),
    ];
    send(&site, &ltl(1, &steps));

    let create = "create subscription f for items with replicate at OTHER.shop where name = 'nut'";
    for server in [&site, &far] {
        assert_mentions(&server.run_failing(create, code::IN_USE), &["1 open"]);
    }
    send(&site, &ltl(4, &[(1, "commit transaction")]));
    site.run(create);
    far.run(create);

    assert_eq!(names(&site, &replicate), ["nut"]);
    assert_eq!(other.count("items"), 0);
}

#[test]
fn a_subscription_never_gets_part_of_a_transaction() {
    let (site, replicate) = subscribed("");
    let note = |id: u32| format!("applied 'notes'.rs_insert yielding after @id={id}");
    let (begin, commit) = ((1, "begin transaction"), (1, "commit transaction"));
    let create = "create subscription n for notes with replicate at RDS.shop";

    send(&site, &ltl(1, &[begin, (1, &note(1))]));
    site.run("create replication definition notes with primary at APP.shop (id int)");
    site.run_failing(create, code::IN_USE);
    send(&site, &ltl(3, &[(1, &note(2)), commit]));
    site.run(create);
    send(&site, &ltl(5, &[begin, (1, &note(3)), commit]));

    site.catch_up();
    assert_eq!(replicate.values::<i64>("select id from notes"), [3]);
}

#[test]
fn the_time_of_the_commit_is_what_a_delay_counts_from() {
    let (site, replicate) = subscribed("");
    site.run("alter connection to RDS.shop set dsi_timer to '01:00'");
    for (id, time) in (1..).zip([
        "Mar  7 2020  1:02:03:456PM",
        "2020-03-07 13:02:04",
        "20200307 13:02:05:000",
    ]) {
        let steps = [
            (1, "begin transaction"),
            (1, &*insert(id, "old")),
            (1, "commit transaction"),
        ];
        let batch = ltl(10 * id, &steps)
            .replace("distribute", &format!("distribute @origin_time='{time}',"));
        send(&site, &batch);
    }

    assert_eq!(names(&site, &replicate).len(), 3);
}

#[test]
fn a_program_feeds_a_database_subscription_across_a_route() {
    let (prs, rrs) = (Site::taking_sources("prs"), Site::taking_sources("rrs"));
    let replicate = rrs.add_replicate("RDS");
    prs.create_route("rrs", rrs.address());
    prs.run(&format!(
        "{DEFINITION} create database replication definition d with primary at APP.shop"
    ));
    rrs.run("create subscription s for database replication definition d with primary at APP.shop with replicate at RDS.shop");
    let steps = [
        (1, "begin transaction"),
        (1, &*insert(1, "bolt")),
        (1, "applied 'notes'.rs_insert yielding after @body='hello'"),
        (1, "commit transaction"),
    ];

    let refusal = prs.run_failing(&ltl(1, &steps), code::UNKNOWN_OBJECT);
    assert_mentions(&refusal, &["notes", "create replication definition"]);
    prs.run("create replication definition notes with primary at APP.shop (body text)");
    send(&prs, &ltl(1, &steps));

    assert_eq!(names(&rrs, &replicate), ["bolt"]);
    assert_eq!(
        replicate.values::<String>("select body from notes"),
        ["hello"]
    );
}

#[test]
fn the_example_sends_each_line_of_a_file_once() {
    let site = Site::taking_sources("prs");
    let replicate = site.add_replicate("RDS");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/ltl_example.sh");
    let text = fs::read_to_string(script).unwrap();
    let set_up = text
        .lines()
        .skip_while(|line| !line.contains("create connection"))
        .take(3);
    site.run(&Vec::from_iter(set_up.map(|line| &line[1..])).join("\n"));
    site.run("create subscription s for lines with replicate at RDS.shop");

    for contents in ["one\nit's two\n", "one\nit's two\ngo\n"] {
        fs::write(site.path("file"), contents).unwrap();
        let mut command = site.command_for(script.as_ref());
        command
            .env("REPSH", env!("CARGO_BIN_EXE_repsh"))
            .env("REPSH_PASSWORD", PASSWORD);
        command.args(["file", "-S", site.address(), "-U", "source"]);
        Process::spawn(&mut command).finish().assert_success();
    }

    site.catch_up();
    let lines = replicate.values::<String>("select line from lines order by number");
    assert_eq!(lines, ["one", "it's two", "go"]);
}
