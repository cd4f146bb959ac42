//! `suspend` and `resume`, of a connection, of log transfer or of a distributor.

use std::sync::Arc;

use super::{Call, recovery};
use crate::catalog::{Connection, Contents, Role, Switch};
use crate::db::Url;
use crate::error::{Code, Error, Result};
use crate::rcl::{self, DatabaseName};

pub fn suspend(call: &mut Call<'_>, target: &rcl::Switch) -> Result<()> {
    let (role, connections) = resolve(&call.contents(), target)?;
    for connection in connections {
        call.pipeline.pause(connection.id, role);
        // A failure is kept, so that its cause is still there to be read.
        set(
            call,
            connection.id,
            role,
            |switch| *switch == Switch::Running,
            Switch::Suspended,
        )?;
        call.say(match role {
            Role::Agent => format!("Suspending LogTransfer for {}", connection.name),
            Role::Distributor => format!("Distributor for '{}' is suspended.", connection.name),
            Role::Dsi => format!("Connection to '{}' is suspended.", connection.name),
        });
    }
    Ok(())
}

pub fn resume(call: &mut Call<'_>, target: &rcl::Switch) -> Result<()> {
    let (role, connections) = resolve(&call.contents(), target)?;
    for connection in connections {
        if role == Role::Dsi {
            recovery::before_resuming(call, &connection)?;
        }
        if *connection.switch(role) != Switch::Running {
            call.pipeline.pause(connection.id, role);
            set(call, connection.id, role, |_| true, Switch::Running)?;
        }
        call.say(match role {
            Role::Agent => format!("Resuming LogTransfer for {}", connection.name),
            Role::Distributor => format!("Distributor for '{}' is resumed.", connection.name),
            Role::Dsi => format!("Connection to '{}' is resumed.", connection.name),
        });
    }
    Ok(())
}

pub fn primary<'a>(contents: &'a Contents, name: &DatabaseName) -> Result<&'a Arc<Connection>> {
    let connection = contents.connection(name)?;
    if !connection.log_transfer {
        let name = &connection.name;
        return Err(Error::new(
            Code::BadValue,
            format!("{name} is not a primary: it has no log transfer."),
        )
        .with_hint(format!(
            "Run: alter connection to {name} set log transfer on"
        )));
    }
    Ok(connection)
}

/// A primary that this server manages.
pub fn own_primary<'a>(contents: &'a Contents, name: &DatabaseName) -> Result<&'a Arc<Connection>> {
    let connection = primary(contents, name)?;
    check_is_managed_here(connection).map(|()| connection)
}

pub fn replicate<'a>(contents: &'a Contents, name: &DatabaseName) -> Result<&'a Arc<Connection>> {
    let connection = contents.connection(name)?;
    check_is_managed_here(connection)?;
    if !connection.url.is_database() {
        let text = format!(
            "{} is not a replicate: it only takes LTL from a program.",
            connection.name
        );
        return Err(Error::new(Code::BadValue, text));
    }
    Ok(connection)
}

pub fn check_is_managed_here(connection: &Connection) -> Result<()> {
    let Url::Route(server) = &connection.url else {
        return Ok(());
    };
    let text = format!("{} is managed by server '{server}'.", connection.name);
    Err(Error::new(Code::BadValue, text).with_hint("Run the command there."))
}

fn set(
    call: &Call<'_>,
    id: u64,
    role: Role,
    when: impl Fn(&Switch) -> bool,
    switch: Switch,
) -> Result<()> {
    call.pipeline.catalog.change(|draft| {
        if when(draft.connections[&id].switch(role)) {
            draft.edit_connection(id, |connection| connection.set_switch(role, switch));
        }
        Ok(())
    })
}

fn resolve(contents: &Contents, target: &rcl::Switch) -> Result<(Role, Vec<Arc<Connection>>)> {
    Ok(match target {
        rcl::Switch::Connection(name) => (Role::Dsi, vec![Arc::clone(replicate(contents, name)?)]),
        rcl::Switch::Distributor(name) => (
            Role::Distributor,
            vec![Arc::clone(primary(contents, name)?)],
        ),
        rcl::Switch::LogTransfer(Some(name)) => {
            (Role::Agent, vec![Arc::clone(own_primary(contents, name)?)])
        }
        rcl::Switch::LogTransfer(None) => {
            let primaries = contents
                .connections
                .values()
                .filter(|connection| connection.log_transfer && connection.upstream.is_none());
            (Role::Agent, primaries.cloned().collect())
        }
    })
}
