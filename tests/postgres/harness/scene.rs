//! The usual cast: one cluster with a primary and a replicate in it, and an engine between them.

use super::{Cluster, Postgres};
use crate::support::Site;

/// A small schema for the tests in which the kind of table does not matter.
pub const ITEMS: &str = "
    create table items (id int primary key, name text, stock int);
    insert into items values (1, 'bolt', 10), (2, 'nut', 20), (3, 'washer', 30);";

pub struct Scene {
    // Declared first, so that the engine ends before the server does.
    pub site: Site,
    /// `PDS.shop`, id 101, in the database `pds`.
    pub primary: Postgres,
    /// `RDS.shop`, id 102, in the database `rds`.
    pub replicate: Postgres,
    pub cluster: Cluster,
}

impl Scene {
    /// Both connections exist, and nothing is subscribed to.
    #[track_caller]
    pub fn connected(schema: &str) -> Self {
        Scene::connected_in(Cluster::running(""), schema)
    }

    #[track_caller]
    pub fn connected_in(cluster: Cluster, schema: &str) -> Self {
        let primary = cluster.create_database("PDS");
        let replicate = cluster.create_database("RDS");
        primary.execute(schema);

        let site = Site::serving();
        site.connect_primary(&primary);
        site.connect_replicate(&replicate);
        Scene {
            site,
            primary,
            replicate,
            cluster,
        }
    }

    /// Like `connected`, with the whole database subscribed to and copied.
    #[track_caller]
    pub fn replicating(schema: &str) -> Self {
        let scene = Scene::connected(schema);
        scene.subscribe();
        scene
    }

    pub fn parts(&self) -> (&Site, &Postgres, &Postgres) {
        (&self.site, &self.primary, &self.replicate)
    }

    /// Subscribes to the whole database, and waits for the copy.
    #[track_caller]
    pub fn subscribe(&self) {
        self.site.subscribe_all(&self.primary, &self.replicate);
        self.site.catch_up();
    }

    #[track_caller]
    pub fn assert_streamed(&self) {
        self.site.assert_streamed(&self.primary, &[&self.replicate]);
    }
}

/// Checks a replicate of each kind after the copy of `schema` and after each of `changes`, and
/// then the same again with all of them in one backlog. Returns the scene in which that ended.
#[track_caller]
pub fn assert_replicates(schema: &str, changes: &[&str]) -> Scene {
    let scene = Scene::replicating(schema);
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");
    site.assert_streamed(primary, &[replicate, &sqlite]);
    for change in changes {
        println!("{change}");
        primary.execute(change);
        site.assert_streamed(primary, &[replicate, &sqlite]);
    }

    println!("All in one backlog");
    let scene = Scene::replicating(schema);
    let (site, primary, replicate) = scene.parts();
    let sqlite = site.copy_to_sqlite(primary, "LDS");
    site.as_backlog(&[replicate, &sqlite], changes.len() as u32, || {
        primary.execute(&changes.join(";\n"));
    });
    site.assert_streamed(primary, &[replicate, &sqlite]);
    scene
}
