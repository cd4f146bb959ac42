//! `admin config`: the parameters of the server or of one connection.

use super::fitted;
use crate::catalog::{SERVER, parameters};
use crate::engine::Call;
use crate::error::Result;
use crate::rcl::DatabaseName;

const HEADINGS: [&str; 7] = [
    "Configuration",
    "Config Value",
    "Run Value",
    "Default Value",
    "Legal Values",
    "Datatype",
    "Status",
];
const ACTS_AT_ONCE: &str = "dynamic";

/// `name` picks the parameters whose names contain it.
pub fn show(
    call: &mut Call<'_>,
    connection: Option<&DatabaseName>,
    name: Option<&str>,
) -> Result<()> {
    let contents = call.contents();
    let connection = connection
        .map(|name| contents.connection(name))
        .transpose()?;
    let owner = connection.map_or(SERVER, |connection| connection.id);

    let mut rows = Vec::new();
    for parameter in parameters::ALL
        .iter()
        .filter(|parameter| owner == SERVER || parameter.per_connection)
    {
        let inherited = if owner == SERVER {
            parameter.default
        } else {
            "<server default>"
        };
        let configured = contents
            .configured(parameter.name, owner)
            .unwrap_or(inherited);
        let (running, legal) = (contents.value(parameter, owner), parameter.legal_values());
        let row = [
            parameter.name,
            configured,
            running,
            parameter.default,
            &legal,
            parameter.datatype(),
            ACTS_AT_ONCE,
        ];
        rows.push(row.map(str::to_owned));
    }
    if let Some(connection) = connection {
        let url = connection.url.to_string();
        rows.push(
            [
                "url",
                &url,
                &url,
                "none",
                "sqlite:PATH",
                "string",
                ACTS_AT_ONCE,
            ]
            .map(str::to_owned),
        );
    }
    if let Some(name) = name {
        let mut wanted = name.to_ascii_lowercase();
        if !rows.iter().any(|row| row[0].contains(&wanted)) {
            wanted = parameters::find(name)?.name.to_owned();
        }
        rows.retain(|row| row[0].contains(&wanted));
    }

    let column = |(index, heading): (usize, &&str)| {
        fitted(heading, rows.iter().map(|row| row[index].as_str()))
    };
    let columns = HEADINGS.iter().enumerate().map(column).collect();
    call.table(
        columns,
        rows.into_iter().map(|row| row.map(Into::into).to_vec()),
    );
    Ok(())
}
