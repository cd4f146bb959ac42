//! Three servers in a row: `prs` has the primary, and `hub` passes its changes on to `rrs`.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use crate::support::relay::Relay;
use crate::support::{
    Database, ITEMS, Journal, Site, assert_mentions, assert_same_tables, bank, code, seed,
    subscription, wait_until,
};

const FAULTS: usize = 25;

struct Chain {
    sites: [Site; 3],
    links: [Relay; 2],
    primary: Database,
}

fn chain(schema: &str) -> Chain {
    let sites = ["prs", "hub", "rrs"].map(Site::taking_sources);
    let [prs, hub, rrs] = &sites;
    let links = [Relay::to(hub.address()), Relay::to(rrs.address())];
    let primary = prs.add_primary("PDS", schema);
    hub.create_route("rrs", &links[1].address);
    prs.create_route("hub", &links[0].address);
    prs.run("create route to rrs set next site to hub");
    prs.define_database(&primary, "");
    Chain {
        sites,
        links,
        primary,
    }
}

fn subscribe(site: &Site, primary: &Database, server: &str) -> Database {
    let replicate = site.add_replicate(server);
    site.run(&format!("create {}", subscription(primary, &replicate)));
    replicate
}

fn commands_sent(site: &Site) -> String {
    let report = site.unwrapped("admin statistics, rsi, MsgsSent");
    let (_, table) = &crate::support::Table::by_module(&report)[0];
    table.column("MsgsSent")[0].to_owned()
}

#[test]
fn the_data_ends_equal_after_each_server_is_killed_and_each_link_is_cut() {
    let seed = seed(5);
    let mut random = Rng::with_seed(seed);
    let Chain {
        mut sites,
        links,
        primary,
    } = chain(&bank::schema(Journal::WriteAhead));
    let transfers = bank::start_transfers(&primary, seed);
    let replicates = [
        subscribe(&sites[1], &primary, "NEAR"),
        subscribe(&sites[2], &primary, "FAR"),
    ];
    let audits = replicates.each_ref().map(bank::start_audits);

    for fault in 0..FAULTS {
        // The first few land in the initial copies.
        if fault >= 5 && random.bool() {
            let before = bank::audit(&replicates[1]);
            wait_until("the far replicate moves on", || {
                bank::audit(&replicates[1]) > before
            });
        }
        thread::sleep(Duration::from_millis(random.u64(..150)));
        match fault % 5 {
            site @ 0..3 => {
                sites[site].kill();
                sites[site].start();
            }
            link => wait_until("there is a link to cut", || links[link - 3].cut() > 0),
        }
    }

    transfers.finish();
    wait_until("both routes are up", || sites[0].try_catch_up().succeeded());
    for (replicate, audit) in replicates.iter().zip(audits) {
        assert_same_tables(&primary, replicate);
        audit.finish();
    }
    for site in &sites {
        assert_eq!(site.fresh_copies(), 0);
        assert_eq!(
            site.table("admin health").column("Loss Status"),
            ["NO LOSS"]
        );
    }
}

#[test]
fn a_change_crosses_each_route_once_however_many_replicates_lie_beyond() {
    let Chain { sites, primary, .. } = &chain(ITEMS);
    let [prs, hub, rrs] = sites;
    let replicates =
        [(hub, "A"), (rrs, "B"), (rrs, "C")].map(|(site, name)| subscribe(site, primary, name));
    prs.catch_up();

    primary.execute("update items set stock = stock + 1");
    prs.catch_up();

    replicates
        .iter()
        .for_each(|it| assert_same_tables(primary, it));
    // Three rows, a begin and a commit.
    assert_eq!([commands_sent(prs), commands_sent(hub)], ["5", "5"]);
}

#[test]
fn a_hub_passes_on_only_what_is_routed_through_it() {
    let Chain { sites, primary, .. } = &chain(ITEMS);
    let [prs, hub, rrs] = sites;
    let known = |site: &Site| site.table("rs_helpdbrep").column("PRS").join(" ");
    assert_eq!([known(hub), known(rrs)], ["prs", "prs"]);
    assert_eq!(
        prs.table("rs_helproute").column("route"),
        ["prs ----> hub", "prs ----> hub ----> rrs"]
    );

    let replicate = subscribe(rrs, primary, "RDS");
    assert_mentions(
        &prs.run_failing("drop route to hub", code::IN_USE),
        &["next site"],
    );
    assert_mentions(
        &prs.run_failing("drop route to rrs", code::IN_USE),
        &["subscriptions"],
    );
    rrs.run(&format!(
        "drop {} without purge",
        subscription(primary, &replicate)
    ));
    prs.run("drop route to rrs");

    assert_eq!([known(hub), known(rrs)], ["prs", ""]);
    assert_eq!(primary.schema().len(), 1, "capture is removed");
}

#[test]
fn a_wait_at_either_end_names_what_has_stopped_on_the_way() {
    let Chain { sites, primary, .. } = &chain(ITEMS);
    let [prs, hub, rrs] = sites;
    let replicate = subscribe(rrs, primary, "RDS");
    rrs.catch_up();

    prs.run("suspend log transfer from PDS.shop");
    assert_mentions(&rrs.await_halt(code::HALTED), &["'prs'", "REP AGENT"]);
    prs.run("resume log transfer from PDS.shop");

    hub.run("suspend route to rrs");
    assert_mentions(
        &prs.await_halt(code::HALTED),
        &["'hub'", "resume route to rrs"],
    );
    hub.run("resume route to rrs");

    replicate.execute("delete from items where id = 2");
    primary.execute("update items set name = 'secret name'");
    let answer = prs.await_halt(code::ROW_COUNT_MISMATCH);
    assert!(
        answer.contains("'rrs'") && !answer.contains("id = 2"),
        "{answer}"
    );
}

#[test]
fn a_wait_keeps_to_its_timeout_when_the_far_server_freezes() {
    let Chain {
        sites,
        links,
        primary,
    } = &mut chain(ITEMS);
    let [prs, hub, _] = sites;
    let replicate = subscribe(hub, primary, "RDS");
    hub.catch_up();
    let lock = replicate.open();
    lock.execute_batch("begin immediate").unwrap();
    primary.execute("delete from items where id = 1");

    let wait = prs.spawn(&["-C", "wait for replication timeout 4"]);
    wait_until("the hub is asked to wait", || links[0].has_seen("Await"));
    let engine = hub.take_engine();
    engine.signal(Signal::STOP);

    let outcome = wait.finish();
    assert_eq!(outcome.error_numbers(), [code::TIMEOUT], "{outcome}");
    assert_mentions(&outcome.stdout, &["'hub' does not answer"]);
}

/// The hub is not told, and so goes on offering the primary.
fn bypass_the_hub(prs: &Site, rrs: &Site, drop_route: &str) {
    prs.run("suspend route to hub");
    prs.run(drop_route);
    prs.create_route("rrs", rrs.address());
}

#[test]
fn an_offer_that_is_out_of_date_does_not_take_a_primary_from_its_route() {
    let Chain { sites, primary, .. } = &chain(ITEMS);
    let [prs, hub, rrs] = sites;
    bypass_the_hub(prs, rrs, "drop route to rrs");
    let replicate = subscribe(rrs, primary, "RDS");
    rrs.catch_up();

    for (site, command) in [
        (hub, "suspend route to rrs resume route to rrs"),
        (prs, "resume route to hub"),
    ] {
        site.run(command);
        primary.execute("update items set stock = stock + 1");
        rrs.assert_replicated(primary, &replicate);
    }
    assert_eq!(rrs.fresh_copies(), 0);
}

#[test]
fn a_primary_that_one_route_withdraws_is_taken_from_another() {
    let Chain { sites, primary, .. } = &chain(ITEMS);
    let [prs, hub, rrs] = sites;
    bypass_the_hub(prs, rrs, "drop route to rrs");
    hub.run("suspend route to rrs resume route to rrs");

    prs.run("resume route to hub");

    let replicate = subscribe(rrs, primary, "RDS");
    rrs.assert_replicated(primary, &replicate);
}

#[test]
fn dropping_the_subscriptions_frees_a_primary_from_a_hub_that_is_gone() {
    let Chain { sites, primary, .. } = &mut chain(ITEMS);
    let [prs, hub, rrs] = sites;
    let replicate = subscribe(rrs, primary, "RDS");
    rrs.catch_up();
    hub.kill();
    bypass_the_hub(prs, rrs, "drop route to rrs with nowait");

    let subscription = subscription(primary, &replicate);
    rrs.run(&format!("drop {subscription} without purge"));
    rrs.run(&format!(
        "create {subscription} init replicate table with truncate"
    ));

    primary.execute("delete from items where id = 1");
    rrs.assert_replicated(primary, &replicate);
}
