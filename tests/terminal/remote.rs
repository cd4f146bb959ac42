//! The prompt on a server across the network: ours, and one that is not.

use crate::console::{CTRL_C, CTRL_D, Console, repsh};
use crate::mock::{Action, Mock, REPLICATION_SERVER};
use crate::support::{PASSWORD, Site, wait_until};
use crate::wire::one_text;

#[track_caller]
fn open(site: &Site, address: &str, user: &str) -> Console {
    Console::start(repsh(site).args(["-S", address, "-U", user, "-P", PASSWORD]))
}

#[test]
fn the_password_is_asked_for_and_not_shown() {
    let site = Site::listening("RS");
    let mut command = repsh(&site);
    let console = Console::start_until(command.args(["-S", site.address(), "-Usa"]), "Password:");

    console.await_hidden_input();
    console.enter(PASSWORD);
    console.enter("admin health;");
    console.assert_shows("HEALTHY");
    assert!(!console.raw_output().contains(PASSWORD));
}

#[test]
fn live_names_are_completed_until_the_user_is_dropped() {
    let site = Site::listening("RS");
    site.add_replicate("RDS");
    site.run(&format!("create user ann set password '{PASSWORD}'"));
    let console = open(&site, site.address(), "ann");

    console.enter("admin who, dsi, R\t;");
    console.assert_shows("1> admin who, dsi, RDS, shop;");

    site.add_replicate("LATER");
    console.press_for_prompt(CTRL_C);
    console.enter("admin who, dsi, L\t;");
    console.assert_shows("1> admin who, dsi, LATER, shop;");

    site.run("drop user ann");
    site.add_replicate("UNSEEN");
    console.press_for_prompt(CTRL_C);
    console.enter("admin who, dsi, U\t;");
    console.assert_shows("has been dropped");
    console.assert_hides("UNSEEN");
}

#[test]
fn ctrl_c_cancels_a_sysmon_and_ends_a_watch() {
    let site = Site::listening("RS");
    let console = open(&site, site.address(), "sa");

    console.press("sysmon 3600;\r");
    console.await_text("Sampling, in seconds");
    console.press_for_prompt(CTRL_C);
    console.assert_shows("Msg 15012");

    console.enter("admin echo, again");
    console.press("\\watch 0.05\r");
    wait_until("the batch has run three times", || {
        console.raw_output().matches("│ again │").count() >= 3
    });
    console.press_for_prompt(CTRL_C);
    console.enter("admin echo, usable;");
    console.assert_shows("│ usable │");
    assert!(!console.raw_output().contains("Logged in again"));
}

#[test]
fn after_a_lost_connection_the_next_batch_starts_a_new_session_and_says_so() {
    let mut site = Site::listening("RS");
    let console = open(&site, site.address(), "sa");
    console.enter("connect to rssd;");
    site.kill();
    site.start();

    console.enter("select 1");
    console.enter("go");
    console.assert_shows("Msg 13048");

    // The gateway went with the session, so this is RCL again, and its semicolon sends it.
    console.enter("admin health;");
    console.assert_shows("Logged in again. This is a new session.");
    console.assert_shows("HEALTHY");
}

#[test]
fn completion_and_help_ask_a_foreign_server_nothing() {
    let site = Site::new();
    let mock = Mock::start(REPLICATION_SERVER, |_| Action::Reply(one_text("answered")));
    let mut console = open(&site, &mock.address, "sa");

    console.enter("help admin health");
    console.assert_shows("Says whether every thread is running.");
    console.press("suspend connection to \t");
    console.await_line("1> suspend connection to");
    console.press_for_prompt(CTRL_C);
    console.enter("adm\thea\t");
    console.enter("go");
    console.assert_shows("│ answered │");

    console.press(CTRL_D);
    assert_eq!(console.finish(), Some(0));
    assert_eq!(mock.requests(), ["admin health", "<logout>"]);
}
