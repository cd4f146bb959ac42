//! Servers that routes join.

use super::{Database, PASSWORD, Site, subscription};

impl Site {
    /// A listening site with a login for routes and for programs that send LTL.
    pub fn taking_sources(name: &str) -> Self {
        let site = Site::listening(name);
        site.run(&format!(
            "create user source set password '{PASSWORD}' grant connect source to source"
        ));
        site
    }

    #[track_caller]
    pub fn create_route(&self, name: &str, address: &str) -> String {
        self.run(&route_command(name, address))
    }
}

pub fn route_command(name: &str, address: &str) -> String {
    format!(
        "create route to {name} set url to '{address}' \
         set username to source set password to '{PASSWORD}'"
    )
}

/// Server `prs` with a defined primary, and a route from it to `rrs`, which has a replicate.
pub struct Pair {
    pub prs: Site,
    pub rrs: Site,
    pub primary: Database,
    pub replicate: Database,
}

impl Pair {
    pub fn routed(schema: &str) -> Self {
        let (prs, rrs) = (Site::listening("prs"), Site::taking_sources("rrs"));
        let (primary, replicate) = (prs.add_primary("PDS", schema), rrs.add_replicate("RDS"));
        prs.create_route("rrs", rrs.address());
        prs.define_database(&primary, "");
        Pair {
            prs,
            rrs,
            primary,
            replicate,
        }
    }

    /// With the whole database subscribed to and copied.
    pub fn replicating(schema: &str) -> Self {
        let pair = Pair::routed(schema);
        pair.rrs.run(&format!("create {}", pair.subscription()));
        pair.rrs.catch_up();
        pair
    }

    pub fn subscription(&self) -> String {
        subscription(&self.primary, &self.replicate)
    }

    #[track_caller]
    pub fn assert_replicated(&self) {
        self.rrs.assert_replicated(&self.primary, &self.replicate);
    }
}
