//! Works out which modules, counter and instances the arguments of `admin statistics` name.

use crate::catalog::{Contents, unknown};
use crate::counters::{MODULES, Module, SqmCounters, SqmrCounters, SqtCounters, status};
use crate::error::{Code, Error, Result};
use crate::monitor::Selection;
use crate::rcl::{CounterRequest, DatabaseName, Subject};

/// The modules with an instance for each queue.
pub const QUEUE_MODULES: [&Module; 3] = [
    SqmCounters::MODULE,
    SqmrCounters::MODULE,
    SqtCounters::MODULE,
];

pub fn find_module(name: &str) -> Result<&'static Module> {
    let mut modules = MODULES.iter().copied();
    let found = modules.find(|module| module.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        let names = MODULES.iter().map(|module| module.name.to_owned());
        unknown("Module", name, names.collect(), "")
    })
}

pub fn choose_counter(selection: &mut Selection, name: &str) -> Result<()> {
    let counters = || selection.modules.iter().flat_map(|module| module.counters);
    let Some(counter) = counters().find(|counter| counter.is_named(name)) else {
        let names = counters().map(|counter| counter.name.to_owned());
        return Err(unknown("Counter", name, names.collect(), ""));
    };
    selection.counter_name = Some(counter.name);
    let has_it = |module: &&Module| module.counters.iter().any(|it| it.name == counter.name);
    selection.modules.retain(has_it);
    Ok(())
}

/// `instance` is the request's number, unless that stands for seconds.
pub fn select(
    contents: &Contents,
    request: &CounterRequest,
    instance: Option<u64>,
) -> Result<Selection> {
    let mut selection = Selection::everything();
    let mut names: Vec<&str> = request.names.iter().map(String::as_str).collect();
    let is_server = |name: &str| !instances_at(contents, name).is_empty();
    match &request.subject {
        Subject::All => {}
        Subject::Sysmon => selection.status = status::SYSMON,
        Subject::Named(name) => match find_module(name) {
            Ok(module) => selection.modules = vec![module],
            Err(_) if is_server(name) => {
                selection.status = status::SYSMON;
                names.insert(0, name);
            }
            Err(error) => return Err(error),
        },
    }

    if let Some(&first) = names.first() {
        match choose_counter(&mut selection, first) {
            Ok(()) => drop(names.remove(0)),
            Err(_) if is_server(first) || names.len() == 2 => {}
            Err(error) => return Err(error),
        }
    }
    selection.instances = instances(contents, &names, instance)?;

    selection.direction = request.direction;
    if request.direction.is_some() {
        selection.modules.retain(|it| QUEUE_MODULES.contains(it));
        if selection.modules.is_empty() {
            return Err(has_no_direction());
        }
    }
    Ok(selection)
}

pub fn has_no_direction() -> Error {
    let text = "'inbound' and 'outbound' apply only to SQM, SQMR and SQT.";
    Error::new(Code::BadValue, text).with_hint("Leave that argument out.")
}

/// Instance 0 stands for the whole server.
fn instances(contents: &Contents, names: &[&str], number: Option<u64>) -> Result<Option<Vec<u64>>> {
    let ids = match (names, number) {
        ([], None | Some(0)) => return Ok(None),
        ([], Some(id))
            if contents.connections.contains_key(&id) || contents.routes.contains_key(&id) =>
        {
            vec![id]
        }
        ([], Some(id)) => {
            let text = format!("Instance {id} doesn't exist.");
            return Err(Error::new(Code::UnknownObject, text)
                .with_hint("An instance is a dbid, as rs_helpdb lists them. For a period, write: display, SECONDS"));
        }
        (&[server], None) => instances_at(contents, server),
        (&[server, database], None) => {
            let name = DatabaseName {
                server: server.to_owned(),
                database: database.to_owned(),
            };
            vec![contents.connection(&name)?.id]
        }
        _ => {
            let text = "Name one instance: by its server and database, or by its id.";
            return Err(Error::new(Code::BadValue, text).with_hint("See: help admin stats"));
        }
    };
    if ids.is_empty() {
        let connections = contents.connections.values();
        let servers = connections.map(|connection| connection.name.server.clone());
        return Err(unknown(
            "Server",
            names[0],
            servers.collect(),
            "It has no connection.",
        ));
    }
    Ok(Some(ids))
}

/// The ids of a data server's connections, or that of the route to a replication server.
fn instances_at(contents: &Contents, server: &str) -> Vec<u64> {
    let connections = contents.connections.values();
    let its = connections.filter(|it| it.name.server.eq_ignore_ascii_case(server));
    let route = contents.find_route(server).map(|route| route.id);
    its.map(|connection| connection.id).chain(route).collect()
}
