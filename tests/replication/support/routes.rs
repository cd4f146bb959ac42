//! Servers that routes join, and a link between two of them that a test can cut.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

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

/// Passes TCP connections on to one address.
pub struct Relay {
    pub address: String,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

impl Relay {
    pub fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay {
            address: listener.local_addr().unwrap().to_string(),
            sockets: Arc::default(),
        };
        let (target, sockets) = (target.to_owned(), Arc::clone(&relay.sockets));
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Ok(far) = TcpStream::connect(&target) {
                    pump(&near, &far);
                    pump(&far, &near);
                    sockets.lock().extend([near, far]);
                }
            }
        });
        relay
    }

    /// Breaks every connection that it has made, and says how many of them were still open.
    pub fn cut(&self) -> usize {
        let sockets = std::mem::take(&mut *self.sockets.lock());
        let open = sockets.iter().filter(|it| it.peer_addr().is_ok()).count();
        for socket in sockets {
            socket.shutdown(Shutdown::Both).ok();
        }
        open / 2
    }
}

fn pump(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).ok();
    thread::spawn(move || {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Both).ok();
    });
}
