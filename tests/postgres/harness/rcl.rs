//! The RCL that most tests share, for either kind of database at either end.

use super::{Endpoint, assert_same};
use crate::readings::{await_above, total};
use crate::support::{Database, Site};

/// The parameters that turn the fast path off.
pub const ROW_BY_ROW: &[(&str, &str)] = &[("dsi_compile_enable", "off"), ("dsi_bulk_copy", "off")];

/// How RCL names the subscription that `Site::subscribe_all` makes, to follow a verb.
pub fn subscription(primary: &dyn Endpoint, replicate: &dyn Endpoint) -> String {
    let (from, to) = (primary.server(), replicate.server());
    format!(
        "subscription {from}_to_{to} for database replication definition all_of_{from} \
         with primary at {primary} with replicate at {replicate}"
    )
}

impl Site {
    /// Connects with log transfer, and defines the whole database.
    #[track_caller]
    pub fn connect_primary(&self, primary: &dyn Endpoint) {
        let (server, url) = (primary.server(), primary.url());
        self.run(&format!(
            "create connection to {primary} set url to '{url}' with log transfer on
             create database replication definition all_of_{server} with primary at {primary}"
        ));
    }

    #[track_caller]
    pub fn connect_replicate(&self, replicate: &dyn Endpoint) {
        let url = replicate.url();
        self.run(&format!(
            "create connection to {replicate} set url to '{url}'"
        ));
    }

    /// Returns what subscribing printed, and does not wait for the copy.
    #[track_caller]
    pub fn subscribe_all(&self, primary: &dyn Endpoint, replicate: &dyn Endpoint) -> String {
        self.run(&format!("create {}", subscription(primary, replicate)))
    }

    /// A new SQLite replicate that has had its copy of the whole primary.
    #[track_caller]
    pub fn copy_to_sqlite(&self, primary: &dyn Endpoint, server: &str) -> Database {
        let replicate = self.add_replicate(server);
        self.subscribe_all(primary, &replicate);
        self.catch_up();
        replicate
    }

    #[track_caller]
    pub fn resync(&self, primary: &dyn Endpoint, replicate: &dyn Endpoint) {
        self.run(&format!("resync {}", subscription(primary, replicate)));
    }

    #[track_caller]
    pub fn resume(&self, replicate: &dyn Endpoint) {
        self.run(&format!("resume connection to {replicate}"));
    }

    #[track_caller]
    pub fn tune(&self, database: &dyn Endpoint, parameters: &[(&str, &str)]) {
        let command = |(name, value): &(&str, &str)| {
            format!("alter connection to {database} set {name} to '{value}'\n")
        };
        self.run(&parameters.iter().map(command).collect::<String>());
    }

    /// Lets the replicates see nothing of what `write` commits until all of it is in their queues.
    ///
    /// `transactions` is how many it commits, or fewer if the test does not need them all queued.
    #[track_caller]
    pub fn as_backlog(
        &self,
        replicates: &[&dyn Endpoint],
        transactions: u32,
        write: impl FnOnce(),
    ) {
        let for_each = |verb: &str| {
            let command = |replicate| format!("{verb} connection to {replicate}\n");
            replicates.iter().map(command).collect::<String>()
        };

        self.run(&for_each("suspend"));
        let before = total(self, "DIST TransProcessed");
        write();
        let all_but_one = before + f64::from(transactions - 1);
        await_above(self, "DIST TransProcessed", all_but_one);
        self.run(&for_each("resume"));
    }

    /// Waits, and checks that the replicates are right.
    #[track_caller]
    pub fn assert_caught_up(&self, primary: &dyn Endpoint, replicates: &[&dyn Endpoint]) {
        self.catch_up();
        for replicate in replicates {
            assert_same(primary, *replicate);
        }
    }

    /// Like `assert_caught_up`, and no fresh copy may have hidden a lost change.
    #[track_caller]
    pub fn assert_streamed(&self, primary: &dyn Endpoint, replicates: &[&dyn Endpoint]) {
        self.assert_caught_up(primary, replicates);
        assert_eq!(self.fresh_copies(), 0, "no table should need a fresh copy");
    }
}
