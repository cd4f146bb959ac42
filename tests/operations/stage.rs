//! One scenario for either kind of database at either end.

use crate::harness::{Cluster, Endpoint, Postgres, subscription};
use crate::support::{Database, Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
}

/// The kinds of the primary and of the replicate.
pub type Kinds = (Kind, Kind);

/// Makes a test of each function of `Kinds`, for SQLite at both ends and for PostgreSQL at both.
/// With `across:` first, also for the two mixed pairings.
#[macro_export]
macro_rules! on_each_kind {
    (across: $($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            $crate::on_each_kind!(@alike $scenario);
            $crate::on_each_kind!(@server sqlite_to_postgres, $scenario, Sqlite, Postgres);
            $crate::on_each_kind!(@server postgres_to_sqlite, $scenario, Postgres, Sqlite);
        }
    )+};
    (@alike $scenario:ident) => {
        #[test]
        fn sqlite() {
            super::$scenario(($crate::stage::Kind::Sqlite, $crate::stage::Kind::Sqlite));
        }
        $crate::on_each_kind!(@server postgres, $scenario, Postgres, Postgres);
    };
    (@server $name:ident, $scenario:ident, $primary:ident, $replicate:ident) => {
        #[test]
        #[ignore = "needs PostgreSQL"]
        fn $name() {
            super::$scenario(($crate::stage::Kind::$primary, $crate::stage::Kind::$replicate));
        }
    };
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            $crate::on_each_kind!(@alike $scenario);
        }
    )+};
}

pub trait Sql: Endpoint {
    fn execute(&self, sql: &str);

    /// Each row with `|` between its values, and nothing for NULL.
    fn rows(&self, query: &str) -> Vec<String>;

    #[track_caller]
    fn value(&self, query: &str) -> String {
        let [row] = self.rows(query).try_into().expect(query);
        row
    }
}

impl Sql for Postgres {
    fn execute(&self, sql: &str) {
        Postgres::execute(self, sql);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        Postgres::rows(self, query)
    }
}

impl Sql for Database {
    fn execute(&self, sql: &str) {
        Database::execute(self, sql);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        use rusqlite::types::Value;

        let connection = self.open();
        let mut statement = connection.prepare(query).expect(query);
        let width = statement.column_count();
        let rows = statement.query_map([], |row| {
            let values = (0..width).map(|index| match row.get_unwrap(index) {
                Value::Null => String::new(),
                Value::Integer(number) => number.to_string(),
                Value::Real(number) => number.to_string(),
                Value::Text(text) => text,
                Value::Blob(bytes) => format!("{bytes:?}"),
            });
            Ok(Vec::from_iter(values).join("|"))
        });
        rows.unwrap().map(Result::unwrap).collect()
    }
}

pub struct Stage {
    // Declared first, so that the engine ends before the server does.
    pub site: Site,
    /// `PDS.shop`
    pub primary: Box<dyn Sql>,
    /// `RDS.shop`
    pub replicate: Box<dyn Sql>,
    pub cluster: Option<Cluster>,
}

impl Stage {
    /// An engine and two databases, with `schema` in the first. There is no connection yet.
    pub fn bare(kinds: Kinds, schema: &str) -> Self {
        let site = Site::serving();
        let has_server = kinds != (Kind::Sqlite, Kind::Sqlite);
        let cluster = has_server.then(|| Cluster::running(""));
        let primary = database(&site, cluster.as_ref(), kinds.0, "PDS");
        let replicate = database(&site, cluster.as_ref(), kinds.1, "RDS");
        primary.execute(schema);
        Stage {
            site,
            primary,
            replicate,
            cluster,
        }
    }

    /// With connections 101 and 102, and the database definition `all_of_PDS`.
    #[track_caller]
    pub fn connected(kinds: Kinds, schema: &str) -> Self {
        let stage = Stage::bare(kinds, schema);
        stage.site.connect_primary(stage.primary.as_ref());
        stage.site.connect_replicate(stage.replicate.as_ref());
        stage
    }

    /// With the subscription `PDS_to_RDS` too, and its copy made.
    #[track_caller]
    pub fn replicating(kinds: Kinds, schema: &str) -> Self {
        let stage = Stage::connected(kinds, schema);
        stage.site.run(&format!("create {}", stage.subscription()));
        stage.site.catch_up();
        stage
    }

    pub fn parts(&self) -> (&Site, &dyn Sql, &dyn Sql) {
        (&self.site, self.primary.as_ref(), self.replicate.as_ref())
    }

    /// A further database, with no connection.
    pub fn database(&self, kind: Kind, server: &str) -> Box<dyn Sql> {
        database(&self.site, self.cluster.as_ref(), kind, server)
    }

    /// What follows the verb in a command about `PDS_to_RDS`.
    pub fn subscription(&self) -> String {
        subscription(self.primary.as_ref(), self.replicate.as_ref())
    }

    /// Kills the engine, and starts it again.
    pub fn crash(&mut self) {
        self.site.kill();
        self.site.start();
    }

    #[track_caller]
    pub fn assert_caught_up(&self) {
        self.site
            .assert_caught_up(self.primary.as_ref(), &[self.replicate.as_ref()]);
    }
}

fn database(site: &Site, cluster: Option<&Cluster>, kind: Kind, server: &str) -> Box<dyn Sql> {
    match kind {
        Kind::Postgres => Box::new(cluster.unwrap().create_database(server)),
        Kind::Sqlite => {
            let database = site.database(server);
            database.execute("pragma journal_mode = wal");
            Box::new(database)
        }
    }
}
