//! `rs_helpdb`.

use super::text_columns;
use crate::catalog::{Connection, Role, Switch};
use crate::engine::Call;
use crate::error::Result;
use crate::rcl::DatabaseName;
use crate::reply::{Cell, Column};

pub fn show(call: &mut Call<'_>, name: Option<&DatabaseName>) -> Result<()> {
    let contents = call.contents();
    let connections = match name {
        Some(name) => vec![contents.connection(name)?],
        None => contents.connections.values().collect(),
    };

    let mut columns = text_columns(&["dsname", "dbname"]);
    columns.push(Column::int("dbid"));
    columns.extend(text_columns(&[
        "controlling_prs",
        "errorclass",
        "repserver_errorclass",
        "funcclass",
        "status",
    ]));
    let rows = connections.into_iter().map(|connection| {
        vec![
            connection.name.server.as_str().into(),
            connection.name.database.as_str().into(),
            connection.id.into(),
            contents.manager_of(connection).into(),
            Cell::Null,
            Cell::Null,
            Cell::Null,
            status(connection).into(),
        ]
    });
    call.fitted_table(columns, rows.collect());
    Ok(())
}

/// Whether it is a primary, and then each thread that is not meant to run.
fn status(connection: &Connection) -> String {
    let log_transfer = if connection.log_transfer { "ON" } else { "OFF" };
    let mut facts = vec![format!("Log Transfer is {log_transfer}")];
    for role in Role::ALL {
        let state = match connection.switch(role) {
            _ if role != Role::Dsi && !connection.log_transfer => continue,
            Switch::Running => continue,
            Switch::Suspended => "suspended".to_owned(),
            Switch::Failed(error) => format!("stopped by Msg {}", error.number),
        };
        facts.push(format!("{} is {state}", role.thread_name()));
    }
    facts.join(", ")
}
