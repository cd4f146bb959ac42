//! `admin config`: the parameters of the server or of one connection or route.

use std::collections::BTreeMap;

use crate::catalog::parameters::{self, Parameter};
use crate::catalog::{SERVER, Way};
use crate::engine::Call;
use crate::error::Result;
use crate::rcl::ConfigOwner;
use crate::reply::Column;

pub const HEADINGS: [&str; 7] = [
    "Configuration",
    "Config Value",
    "Run Value",
    "Default Value",
    "Legal Values",
    "Datatype",
    "Status",
];
pub const ACTS_AT_ONCE: &str = "dynamic";

type Row = [String; HEADINGS.len()];

/// `name` picks the parameters whose names contain it.
pub fn show(call: &mut Call<'_>, owner: Option<&ConfigOwner>, name: Option<&str>) -> Result<()> {
    let contents = call.contents();
    let (owner, url) = match owner {
        None => (SERVER, None),
        Some(ConfigOwner::Connection(name)) => {
            let connection = contents.connection(name)?;
            (
                connection.id,
                Some((connection.url.to_string(), "sqlite:PATH, postgres://...")),
            )
        }
        Some(ConfigOwner::Route(name)) => {
            let route = contents.route(name)?;
            let address = match &route.way {
                Way::Direct(dial) => dial.address.as_ref(),
                Way::Through(_) => None,
            };
            (route.id, address.map(|it| (it.to_string(), "HOST:PORT")))
        }
    };
    let settings = call.pipeline.catalog.stored_settings()?;

    let mut named: BTreeMap<String, &Parameter> = parameters::all()
        .map(|parameter| (parameter.name.to_owned(), parameter))
        .collect();
    // One parameter stands for many tables, and each that was set or asked for gets its own row.
    for typed in settings.keys().map(|(_, name)| name.as_str()).chain(name) {
        if let Ok(parameter) = parameters::find(typed) {
            named.insert(parameter.stored_name(typed), parameter);
        }
    }
    let mut rows: Vec<Row> = named
        .iter()
        .filter(|(_, parameter)| parameter.reach.includes(owner))
        .map(|(name, parameter)| row(name, parameter, owner, &settings))
        .collect();
    if let Some((url, form)) = url {
        let row = ["url", &url, &url, "none", form, "string", ACTS_AT_ONCE];
        rows.push(row.map(str::to_owned));
    }

    if let Some(name) = name {
        let mut wanted = name.to_ascii_lowercase();
        if !rows.iter().any(|row| row[0].contains(&wanted)) {
            wanted = parameters::find(name)?.name.to_owned();
        }
        rows.retain(|row| row[0].contains(&wanted));
    }
    let columns = HEADINGS.map(|heading| Column::text(heading, 0)).to_vec();
    let rows = rows.into_iter().map(|row| row.map(Into::into).to_vec());
    call.fitted_table(columns, rows.collect());
    Ok(())
}

fn row(
    name: &str,
    parameter: &Parameter,
    owner: u64,
    settings: &BTreeMap<(u64, String), String>,
) -> Row {
    let setting = |owner: u64| settings.get(&(owner, name.to_owned())).map(String::as_str);
    let running = setting(owner)
        .or(setting(SERVER))
        .unwrap_or(parameter.default);
    let inherited = if owner == SERVER {
        parameter.default
    } else {
        "<server default>"
    };
    let status = if !parameter.has_effect {
        "no effect"
    } else if parameter.is_transient() {
        "dynamic, until restart"
    } else {
        ACTS_AT_ONCE
    };
    [
        name,
        setting(owner).unwrap_or(inherited),
        running,
        parameter.default,
        &parameter.values.to_string(),
        parameter.values.datatype(),
        status,
    ]
    .map(str::to_owned)
}
