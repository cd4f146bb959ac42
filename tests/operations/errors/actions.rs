//! Error classes, and each action.

use super::ITEMS;
use crate::on_each_kind;
use crate::recipe::recipe;
use crate::stage::{Kind, Kinds, Stage};
use crate::support::{assert_mentions, code, wait_until};

on_each_kind!(across: errors_take_their_actions_and_any_other_stops);
on_each_kind!(
    ignore_passes_over_only_what_fails,
    retries_end_as_their_action_says
);

fn errors_take_their_actions_and_any_other_stops(kinds: Kinds) {
    let mut stage = Stage::replicating(kinds, ITEMS);
    let [assign] = recipe("exceptions.md", "Actions for errors");
    stage.site.run(&assign);
    stage.crash();
    let (site, primary, replicate) = stage.parts();

    replicate.execute("delete from items where id = 2");
    primary.execute("update items set stock = 0");
    site.catch_up();
    assert_eq!(replicate.rows("select stock from items"), ["0", "0"]);
    assert_mentions(&site.log(), &["row (id = 2)", "It is passed over."]);
    assert!(stage.needs_fresh_copy());

    replicate.execute("insert into items values (5, 'stale', 0)");
    primary.execute("insert into items values (4, 'rivet', 0), (5, 'pin', 0)");
    primary.execute("insert into items values (6, 'later', 0)");
    site.catch_up();
    assert_eq!(
        stage.ids(),
        if kinds.0 == Kind::Sqlite {
            "1 3 4 5 6"
        } else {
            "1 3 5 6"
        }
    );
    assert_eq!(site.table("rs_helpexception").column("Reason"), ["E"]);
    assert_mentions(&stage.logged_sql("1").concat(), &["'pin'"]);

    replicate.execute("alter table items rename column stock to gone");
    primary.execute("insert into items values (7, 'last', 0)");
    site.await_halt(code::APPLY_FAILED);
}

fn ignore_passes_over_only_what_fails(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    let rows = |step: usize, name: &str| {
        let rows = (100..600)
            .step_by(step)
            .map(|id| format!("({id}, '{name}', 0)"));
        format!(
            "insert into items values {}",
            Vec::from_iter(rows).join(", ")
        )
    };
    // By its family, and in the class that a connection has unless it names another.
    site.run("assign action ignore for rs_sqlserver_error_class to '23000', 19");
    site.tune(replicate, &[("dsi_num_threads", "2")]);
    replicate.execute(&rows(7, "stale"));

    primary.execute(&rows(1, "new"));
    site.catch_up();

    let counts = "select name, count(*) from items where id >= 100 group by 1 order by 1";
    assert_eq!(replicate.rows(counts), ["new|428", "stale|72"]);
    assert_eq!(crate::readings::total(site, "DSIEXEC CmdsPassedOver"), 72.0);
    assert_eq!(site.log().matches("needs a fresh copy").count(), 1);
}

fn retries_end_as_their_action_says(kinds: Kinds) {
    let stage = Stage::replicating(kinds, ITEMS);
    let (site, primary, replicate) = stage.parts();
    let assign = |action: &str| {
        site.run(&format!(
            "assign action {action} for rs_sqlserver_error_class to 5049"
        ))
    };
    site.tune(replicate, &[("command_retry", "1")]);
    replicate.execute("insert into items values (4, 'stale', 0), (5, 'stale', 0)");

    assign("retry_stop");
    primary.execute("insert into items values (4, 'rivet', 0)");
    site.await_halt(code::APPLY_FAILED);
    assert_eq!(site.log().matches("It is tried again.").count(), 1);

    assign("retry_log");
    site.resume(replicate);
    site.catch_up();
    assert_eq!(site.log().matches("It is tried again.").count(), 2);
    assert_eq!(site.table("rs_helpexception").column("Reason"), ["E"]);

    assign("retry_forever");
    primary.execute("insert into items values (5, 'pin', 0)");
    site.await_halt(code::APPLY_RETRIED);
    replicate.execute("delete from items where id = 5");
    wait_until("the retry succeeds", || site.try_catch_up().succeeded());
    assert_eq!(
        replicate.value("select name from items where id = 5"),
        "pin"
    );
}

#[test]
fn classes_are_checked_as_they_are_named() {
    let stage = Stage::connected((Kind::Sqlite, Kind::Sqlite), ITEMS);
    let site = &stage.site;
    site.run(
        "create error class base
         assign action warn for base to '42p01'
         create error class derived set template to base
         alter connection to RDS.shop set replication server error class derived",
    );
    assert_eq!(
        site.table("rs_helperror '42P01'").column("Error Class"),
        ["base", "derived"]
    );
    assert_mentions(
        &site.run("assign action log for base to 2601"),
        &["will never occur"],
    );

    for (command, number) in [
        ("create error class BASE", code::ALREADY_EXISTS),
        ("create error class rs_mine", code::ALREADY_EXISTS),
        ("assign action log for bsae to 19", code::UNKNOWN_OBJECT),
        ("assign action log for base to 'duplicate'", code::BAD_VALUE),
        (
            "alter connection to RDS.shop set function string class base",
            code::UNKNOWN_OBJECT,
        ),
        ("drop error class derived", code::IN_USE),
    ] {
        site.run_failing(command, number);
    }
    site.run("drop connection to RDS.shop\ndrop error class derived");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_change_that_is_passed_over_during_a_compare_keeps_its_mark() {
    let schema = format!("{ITEMS} create table first (id integer primary key)");
    let stage = Stage::replicating((Kind::Postgres, Kind::Postgres), &schema);
    let (site, primary, replicate) = stage.parts();
    replicate.execute("alter table items add check (name <> 'bad')");
    site.run("assign action ignore for rs_sqlserver_error_class to 5049, 5185");
    let pass_over = |change: &str| {
        primary.execute(change);
        site.catch_up();
    };
    pass_over("insert into items values (4, 'bad', 0)");
    pass_over("delete from items where id = 4");

    let server = stage.cluster.as_ref().unwrap().database("RDS");
    let mut blocker = server.session();
    blocker.execute("begin; lock table first");
    let compare = site.spawn(&["-C", "admin compare, RDS, shop"]);
    server.await_true("exists (select from pg_locks where not granted)");
    pass_over("insert into items values (5, 'bad', 0)");
    blocker.execute("commit");
    compare.finish();

    assert!(stage.needs_fresh_copy());
}
