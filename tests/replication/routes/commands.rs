//! Creating, changing and watching a route.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::relay::Relay;
use crate::support::routes::{Pair, route_command};
use crate::support::{ITEMS, PASSWORD, Site, assert_mentions, code, wait_until};

fn status(site: &Site) -> String {
    site.table("rs_helproute").column("route_status").join(" ")
}

#[test]
fn a_route_that_cannot_work_is_refused() {
    let (prs, rrs) = (Site::listening("prs"), Site::taking_sources("rrs"));
    rrs.run(&format!("create user watcher set password '{PASSWORD}'"));
    let good = route_command("rrs", rrs.address());

    for (command, number, words) in [
        (
            good.replace(PASSWORD, "wrong"),
            code::LOGIN_REFUSED,
            "refused",
        ),
        (
            good.replace("to source", "to watcher"),
            code::PERMISSION_DENIED,
            "connect source",
        ),
        (
            route_command("other", rrs.address()),
            code::BAD_VALUE,
            "This server is 'rrs'",
        ),
        (
            route_command("PRS", rrs.address()),
            code::BAD_VALUE,
            "own name",
        ),
        (
            route_command("rrs", "no port"),
            code::BAD_VALUE,
            "HOST:PORT",
        ),
        (
            format!("{good} set dsi_timer to '01:00'"),
            code::BAD_VALUE,
            "connections",
        ),
        (
            "create route to rrs".to_owned(),
            code::BAD_VALUE,
            "needs a login",
        ),
        (
            "create route to rrs set next site hub".to_owned(),
            code::UNKNOWN_OBJECT,
            "hub",
        ),
        (
            "create route to rrs set username u set password p".to_owned(),
            code::UNKNOWN_OBJECT,
            "interfaces",
        ),
    ] {
        assert_mentions(&prs.run_failing(&command, number), &[words]);
    }
    assert_eq!(status(&prs), "");
}

#[test]
fn a_route_with_no_url_finds_its_server_in_an_interfaces_file() {
    let (prs, rrs) = (Site::listening("prs"), Site::taking_sources("rrs"));
    let entry = format!(
        "RRS\n\tquery tcp ether {}\n",
        rrs.address().replace(':', " ")
    );
    fs::write(prs.home().join("interfaces"), entry).unwrap();

    let answer = prs.run(&format!(
        "create route to rrs set username source set password '{PASSWORD}'"
    ));

    assert_eq!(answer.trim(), "Route to 'rrs' is created.");
    assert_eq!(status(&prs), "Active");
}

#[test]
fn a_route_to_a_server_that_is_down_waits_for_it() {
    let (prs, mut rrs) = (Site::listening("prs"), Site::taking_sources("rrs"));
    prs.define_database(&prs.add_primary("PDS", ITEMS), "");
    rrs.stop();

    assert_mentions(&prs.create_route("rrs", rrs.address()), &["tried again"]);
    assert_mentions(&prs.run("rs_helproute"), &["Down", "Could not connect"]);
    assert_eq!(prs.table("admin who_is_down").column("Name"), ["RSI"]);
    assert_eq!(prs.table("admin health").column("Status"), ["SUSPECT"]);

    rrs.start();
    wait_until("the definition arrives", || {
        rrs.table("rs_helpdbrep").rows.len() == 1
    });
    assert_eq!([status(&prs), status(&rrs)], ["Active", "Active"]);
}

#[test]
fn a_suspended_route_keeps_its_backlog_over_a_restart() {
    let mut pair = Pair::replicating(ITEMS);
    pair.prs.run("suspend route to rrs");
    pair.primary.execute("delete from items where id = 1");
    pair.prs.await_halt(code::HALTED);
    wait_until("the far end sees it", || status(&pair.rrs) == "Down");
    assert_eq!(
        pair.rrs.table("admin who_is_down").column("Name"),
        ["RSI USER"]
    );

    pair.prs.stop();
    pair.prs.start();
    assert_eq!(
        pair.prs.table("admin who, rsi").column("State"),
        ["Suspended"]
    );
    assert_eq!(pair.replicate.count("items"), 3);

    pair.prs.run("resume route to rrs");
    pair.assert_replicated();
    wait_until("the queue is released", || {
        let who = pair.prs.table("admin who, rsi, rrs");
        who.column("Locater Sent") == who.column("Locater Deleted")
    });
    assert_eq!(
        pair.prs.table("admin who, sqm, rrs").column("Info"),
        ["16777317:0 rrs"]
    );
}

#[test]
fn a_route_follows_a_new_address_and_password_and_shows_that_nowhere() {
    let pair = Pair::replicating(ITEMS);
    let relay = Relay::to(pair.rrs.address());
    pair.rrs
        .run("alter user source set password 'changed-secret'");

    let answer = pair.prs.run(&format!(
        "alter route to rrs set url to '{}' set password to 'changed-secret'
         admin config, 'route', rrs rs_helproute
         connect to rssd select * from rs_routes",
        relay.address
    ));
    pair.primary.execute("delete from items where id = 1");

    pair.assert_replicated();
    assert!(relay.cut() > 0);
    assert!(!format!("{answer}{}", pair.prs.log()).contains("changed-secret"));
    let secrets = fs::metadata(pair.prs.home().join("secrets.json")).unwrap();
    assert_eq!(secrets.permissions().mode() & 0o777, 0o600);
}

#[test]
fn revoking_its_permission_stops_a_route_that_is_running() {
    let pair = Pair::replicating(ITEMS);

    pair.rrs.run("revoke connect source from source");
    pair.primary.execute("delete from items where id = 1");

    pair.prs.await_halt(code::PERMISSION_DENIED);
    assert_eq!(pair.replicate.count("items"), 3);
    pair.rrs.run("grant connect source to source");
    pair.prs.catch_up();
    pair.assert_replicated();
}

#[test]
fn an_idle_route_fades_out_and_comes_back_for_either_end() {
    let pair = Pair::replicating(ITEMS);
    pair.prs
        .run("alter route to rrs set rsi_fadeout_time to '1'");
    let await_fade = || wait_until("it fades out", || status(&pair.rrs) == "Faded out");

    await_fade();
    assert_eq!(pair.rrs.table("admin health").column("Status"), ["HEALTHY"]);
    pair.primary.execute("delete from items where id = 1");
    wait_until("the change arrives", || pair.replicate.count("items") == 2);

    await_fade();
    pair.rrs.catch_up();
}

#[test]
fn what_belongs_to_the_other_server_is_refused_with_its_name() {
    let pair = Pair::routed(ITEMS);
    for command in [
        "connect to PDS.shop",
        "suspend log transfer from PDS.shop",
        "suspend connection to PDS.shop",
        "drop connection to PDS.shop",
        "alter connection to PDS.shop set url to 'sqlite:other.db'",
        "create replication definition items with primary at PDS.shop",
        "drop database replication definition all_of_PDS with primary at PDS.shop",
    ] {
        assert_mentions(&pair.rrs.run_failing(command, code::BAD_VALUE), &["'prs'"]);
    }
}

#[test]
fn dropping_an_unused_route_leaves_nothing_at_either_end() {
    let pair = Pair::routed(ITEMS);

    pair.prs.run("drop route to rrs");

    assert_eq!(pair.rrs.table("rs_helpdb").column("dsname"), ["RDS"]);
    assert!(!pair.prs.home().join("queues/16777317.0").exists());
    let secrets = fs::read_to_string(pair.prs.home().join("secrets.json")).unwrap();
    assert!(!secrets.contains(PASSWORD));
}
