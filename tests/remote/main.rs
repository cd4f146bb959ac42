//! The shell and the server across loopback: with each other, with real clients, and with stand-ins
//! that are written from the protocol's byte layouts and share no code with ours.

mod byte_order;
mod cancelling;
mod capture;
mod finding;
mod foreign_server;
mod foreign_values;
mod limits;
mod logins;
mod mock;
mod other_clients;
mod peers;
mod permissions;
mod raw_client;
mod rsa_login;
mod same_output;
#[path = "../replication/support/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the replication tests"
)]
mod support;
mod tls;
mod wire;
