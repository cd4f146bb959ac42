//! `rs_helproute`.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;

use crate::catalog::{Contents, Route, Way};
use crate::engine::Call;
use crate::error::Result;
use crate::pipeline::Activity;
use crate::pipeline::rsi::Presence;
use crate::reply::{Cell, Column};

/// The routes from this server, and then those that bring it a primary.
pub fn show(call: &mut Call<'_>, name: Option<&str>) -> Result<()> {
    let contents = call.contents();
    let here = contents.server_name();
    let is_chosen = |server: &str| name.is_none_or(|name| name.eq_ignore_ascii_case(server));

    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for route in contents.routes.values().filter(|it| is_chosen(&it.name)) {
        let (path, first_leg) = match route.way {
            Way::Direct(_) => (format!("{here} ----> {}", route.name), route),
            Way::Through(next) => {
                let next = &contents.routes[&next];
                (
                    format!("{here} ----> {} ----> {}", next.name, route.name),
                    next,
                )
            }
        };
        let (status, detail) = status(call, first_leg);
        rows.push(vec![
            path.into(),
            status.into(),
            detail.map_or(Cell::Null, Cell::Text),
        ]);
    }
    for (route, server) in incoming(&contents)
        .into_iter()
        .filter(|(_, it)| is_chosen(it))
    {
        let status = match call.pipeline.inlets.get(route).presence() {
            Presence::Connected => "Active",
            Presence::Faded => "Faded out",
            Presence::Absent => "Down",
        };
        rows.push(vec![
            format!("{server} ----> {here}").into(),
            status.into(),
            Cell::Null,
        ]);
    }
    if let Some(name) = name.filter(|_| rows.is_empty()) {
        contents.route(name)?;
    }

    let columns = ["route", "route_status", "detail"].map(|name| Column::text(name, 0));
    call.fitted_table(columns.to_vec(), rows);
    Ok(())
}

fn status(call: &Call<'_>, route: &Route) -> (&'static str, Option<String>) {
    let Some(outlet) = call
        .pipeline
        .outlet(route.id)
        .filter(|_| !route.is_suspended)
    else {
        return ("Suspended", None);
    };
    match outlet.sender.thread.activity() {
        Activity::Retrying(error) => {
            let detail = error.detail.as_deref().unwrap_or_default();
            let words = format!("Msg {}: {} {detail}", error.number, error.text);
            ("Down", Some(words.trim_end().replace('\n', " ")))
        }
        _ if outlet.is_faded.load(SeqCst) => ("Faded out", None),
        _ => ("Active", None),
    }
}

fn incoming(contents: &Contents) -> BTreeMap<u64, &str> {
    let upstreams = contents
        .connections
        .values()
        .filter_map(|it| it.upstream.as_ref());
    let current = upstreams.filter(|upstream| !upstream.is_withdrawn);
    current
        .map(|it| (it.route, it.neighbour.as_str()))
        .collect()
}
