//! `rs_helpdb`.

use super::text_columns;
use crate::catalog::{Connection, Contents, Pair, Role, Switch};
use crate::engine::Call;
use crate::error::Result;
use crate::rcl::DatabaseName;
use crate::reply::{Cell, Column};

pub fn show(call: &mut Call<'_>, name: Option<&DatabaseName>) -> Result<()> {
    let contents = call.contents();
    let (connections, pairs) = match name.map(|name| (name, contents.find_pair(name))) {
        Some((_, Some(pair))) => (Vec::new(), vec![pair]),
        Some((name, None)) => (vec![contents.connection(name)?], Vec::new()),
        None => (
            contents.connections.values().collect(),
            contents.pairs.values().collect(),
        ),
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
    let physical = connections.into_iter().map(|connection| {
        let (manager, status) = (
            contents.manager_of(connection),
            status(&contents, connection),
        );
        let treatment = contents.treatment(connection.id);
        let classes = [
            &treatment.error_class,
            &treatment.server_error_class,
            &treatment.function_class,
        ];
        let classes = classes.map(|class| class.as_str().into());
        row(&connection.name, connection.id, manager, classes, status)
    });
    let logical = pairs.into_iter().map(|pair| {
        let status = logical_status(&contents, pair);
        let no_classes = [Cell::Null, Cell::Null, Cell::Null];
        row(
            &pair.name,
            pair.id,
            contents.server_name(),
            no_classes,
            status,
        )
    });
    call.fitted_table(columns, physical.chain(logical).collect());
    Ok(())
}

fn row(
    name: &DatabaseName,
    id: u64,
    manager: &str,
    classes: [Cell; 3],
    status: String,
) -> Vec<Cell> {
    let mut cells = vec![
        name.server.as_str().into(),
        name.database.as_str().into(),
        id.into(),
        manager.into(),
    ];
    cells.extend(classes);
    cells.push(status.into());
    cells
}

fn logical_status(contents: &Contents, pair: &Pair) -> String {
    let mut facts = vec!["Logical Connection".to_owned()];
    for (part, member) in [("Active", pair.active), ("Standby", pair.standby)] {
        facts.extend(member.map(|id| format!("{part} is {}", contents.connections[&id].name)));
    }
    facts.join(", ")
}

/// Whether it is a primary, its part in a pair, and then each thread that is not meant to run.
fn status(contents: &Contents, connection: &Connection) -> String {
    let log_transfer = if connection.log_transfer { "ON" } else { "OFF" };
    let mut facts = vec![format!("Log Transfer is {log_transfer}")];
    if let Some(pair) = contents.pair_of(connection.id) {
        let is_active = pair.active == Some(connection.id);
        let part = if is_active { "Active" } else { "Standby" };
        facts.push(format!("{part} for {}", pair.name));
    }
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
