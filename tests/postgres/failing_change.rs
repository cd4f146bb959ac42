//! A change that fails in the middle of a backlog is named, and everything before it is applied.

use crate::harness::{Scene, assert_same};
use crate::support::{assert_mentions, code};

const USERS: &str = "
    create table users (id int primary key, email text unique, visits int);
    insert into users select i, 'user' || i, 0 from generate_series(4701, 4760) i;";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stale_row_suspends_the_connection_once_and_nothing_is_lost() {
    let scene = Scene::replicating(USERS);
    let (site, primary, replicate) = scene.parts();
    replicate.execute("insert into users values (-1, 'new31', 0)");

    site.as_backlog(&[replicate], 60, || {
        primary.repeat(
            60,
            "update users set visits = i where id = 4701;
             insert into users values (9000 + i, 'new' || i, 0)",
        );
    });

    let error = site.await_halt(code::APPLY_FAILED);
    let facts = ["users", "9031", "new31", "resume connection to RDS.shop"];
    assert_mentions(&error, &facts);
    assert_eq!(site.log().matches("#5049").count(), 1);
    assert_eq!(site.table("admin health").column("Status"), ["SUSPECT"]);
    let progress = "select max(id), max(visits) from users";
    assert_eq!(replicate.value(progress), "9030|30");

    replicate.execute("delete from users where id = -1");
    site.resume(replicate);
    scene.assert_streamed();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_change_that_finds_no_row_is_reported_even_from_a_bulk_statement() {
    let scene = Scene::replicating(USERS);
    let (site, primary, replicate) = scene.parts();

    for (change, unchanged, visits) in [
        ("update users set visits = 1", "visits = 0", 0),
        ("delete from users", "true", 1),
    ] {
        replicate.execute("delete from users where id = 4731");

        site.as_backlog(&[replicate], 59, || {
            primary.repeat(59, &format!("{change} where id = 4700 + i"));
        });

        let error = site.await_halt(code::ROW_COUNT_MISMATCH);
        assert_mentions(&error, &["users", "4731"]);
        let waiting = format!("select min(id), count(*) from users where {unchanged}");
        assert_eq!(replicate.value(&waiting), "4732|29");

        replicate.execute(&format!(
            "insert into users values (4731, 'user4731', {visits})"
        ));
        site.resume(replicate);
        site.catch_up();
        assert_same(primary, replicate);
    }
    assert_eq!(site.fresh_copies(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_failing_row_is_found_among_thousands_of_transactions_in_one_group() {
    let scene = Scene::replicating(USERS);
    let (site, primary, replicate) = scene.parts();
    replicate.execute("insert into users values (12345, 'stale', 0)");

    site.as_backlog(&[replicate], 2500, || {
        primary.repeat(2500, "insert into users values (10000 + i, 'new' || i, i)");
    });

    assert_mentions(&site.await_halt(code::APPLY_FAILED), &["id = 12345"]);
    assert_eq!(replicate.value("select max(visits) from users"), "2344");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_rows_that_share_a_declared_key_for_a_moment_do_not_cancel_out() {
    let scene = Scene::connected(
        "create table t (id int primary key, code text not null); insert into t values (1, 'A')",
    );
    let (site, primary, _) = scene.parts();
    site.run(
        "create replication definition t with primary at PDS.shop (id, code) primary key (code)
         create subscription t_sub for t with replicate at RDS.shop",
    );
    site.catch_up();

    primary.execute("begin; insert into t values (2, 'A'); delete from t where id = 1; commit");

    assert_mentions(&site.await_halt(code::ROW_COUNT_MISMATCH), &["2 such rows"]);
}
