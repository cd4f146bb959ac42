//! The RCL that most tests share: connections, subscriptions, and waiting for them to catch up.

use super::{Database, Journal, Outcome, Site, assert_same_tables};

/// A small schema for the tests in which the kind of table does not matter.
pub const ITEMS: &str = "
    create table items (id integer primary key, name text, stock integer);
    insert into items values (1, 'bolt', 10), (2, 'nut', 20), (3, 'washer', 30);";

const WAIT: &str = "wait for replication timeout 45";

/// A running site with the connections `PDS.shop` (id 101) and `RDS.shop` (id 102).
pub fn connected(schema: &str) -> (Site, Database, Database) {
    let site = Site::serving();
    let primary = site.add_primary("PDS", schema);
    let replicate = site.add_replicate("RDS");
    (site, primary, replicate)
}

/// Like `connected`, with the whole database subscribed to and copied.
pub fn replicating(schema: &str) -> (Site, Database, Database) {
    let (site, primary, replicate) = connected(schema);
    site.subscribe(&primary, &replicate);
    site.catch_up();
    (site, primary, replicate)
}

/// How RCL names the subscription that `Site::subscribe` makes, to follow a verb such as `drop`.
pub fn subscription(primary: &Database, replicate: &Database) -> String {
    let (from, to) = (primary.server(), replicate.server());
    format!(
        "subscription {from}_to_{to} for database replication definition all_of_{from} \
         with primary at {primary} with replicate at {replicate}"
    )
}

impl Site {
    /// Names a database file in this site, and does not create it.
    pub fn database(&self, server: &str) -> Database {
        Database::at(server, self.path(format!("{server}.db")))
    }

    /// Creates a database in write-ahead mode, unless `schema` sets another, and connects to it.
    pub fn add_primary(&self, server: &str, schema: &str) -> Database {
        let primary = self.database(server);
        primary.execute(Journal::WriteAhead.pragma());
        primary.execute(schema);

        let url = primary.url();
        self.run(&format!(
            "create connection to {primary} set url to '{url}' with log transfer on"
        ));
        primary
    }

    pub fn add_replicate(&self, server: &str) -> Database {
        let replicate = self.database(server);
        let url = replicate.url();
        self.run(&format!(
            "create connection to {replicate} set url to '{url}'"
        ));
        replicate
    }

    /// Creates the database definition that `subscription` refers to.
    #[track_caller]
    pub fn define_database(&self, primary: &Database, clauses: &str) {
        let server = primary.server();
        self.run(&format!(
            "create database replication definition all_of_{server} \
             with primary at {primary} {clauses}"
        ));
    }

    /// Defines the whole primary and subscribes to it. Returns what subscribing printed.
    #[track_caller]
    pub fn subscribe(&self, primary: &Database, replicate: &Database) -> String {
        self.define_database(primary, "");
        self.run(&format!("create {}", subscription(primary, replicate)))
    }

    /// Defines one table of `PDS.shop` as `name`, and subscribes to it as `name_sub`.
    #[track_caller]
    pub fn subscribe_to_table(
        &self,
        name: &str,
        definition: &str,
        replicate: &Database,
        clauses: &str,
    ) {
        self.run(&format!(
            "create replication definition {name} with primary at PDS.shop {definition}"
        ));
        self.run(&format!(
            "create subscription {name}_sub for {name} with replicate at {replicate} {clauses}"
        ));
    }

    pub fn try_catch_up(&self) -> Outcome {
        self.try_run(WAIT)
    }

    /// Waits until everything is applied, and checks that no thread is suspended or down.
    #[track_caller]
    pub fn catch_up(&self) {
        self.run(WAIT);
        let down = self.table("admin who_is_down");
        assert!(down.rows.is_empty(), "{down:?}");
    }

    /// Waits until a thread on the way has stopped, and returns the error that says why.
    ///
    /// The number is that of the cause, or `HALTED` if a command stopped the thread.
    #[track_caller]
    pub fn await_halt(&self, error_number: u32) -> String {
        self.run_failing(WAIT, error_number)
    }

    #[track_caller]
    pub fn assert_replicated(&self, primary: &Database, replicate: &Database) {
        self.catch_up();
        assert_same_tables(primary, replicate);
    }

    /// How often the log says that a table is copied afresh, which would hide a lost change.
    pub fn fresh_copies(&self) -> usize {
        self.log().matches("is copied afresh").count()
    }
}
