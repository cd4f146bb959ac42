//! `create`, `alter`, `drop`, `suspend` and `resume route`.

mod arrival;
mod listing;

use std::sync::Arc;

pub use listing::show;

use super::{Call, configure};
use crate::catalog::{Contents, Dial, FIRST_ROUTE_ID, Route, Way, random_identity};
use crate::error::{Code, Error, Result};
use crate::pipeline::{rsi, source};
use crate::queue::Direction;
use crate::rcl::{RouteAction, RouteClause, RouteCommand, identifier};
use crate::tds::{Address, Security};

pub fn run(call: &mut Call<'_>, command: &RouteCommand) -> Result<()> {
    let contents = call.contents();
    let existing = || contents.route(&command.server);
    match &command.action {
        RouteAction::Create(clauses) => create(call, &command.server, clauses),
        RouteAction::Alter(clauses) => alter(call, existing()?, clauses),
        RouteAction::Drop { nowait } => drop(call, existing()?, *nowait),
        RouteAction::Suspend => switch(call, existing()?, true),
        RouteAction::Resume => switch(call, existing()?, false),
    }
}

fn create(call: &mut Call<'_>, name: &str, clauses: &[RouteClause]) -> Result<()> {
    let contents = call.contents();
    if let Some(existing) = contents.find_route(name) {
        let text = format!("Route to '{}' already exists.", existing.name);
        return Err(Error::new(Code::AlreadyExists, text).with_hint("Change it with: alter route"));
    }
    if name.eq_ignore_ascii_case(contents.server_name()) {
        return Err(Error::new(
            Code::BadValue,
            format!("'{name}' is this server's own name."),
        )
        .with_hint("Give each server a name of its own, with: repsh serve --name NAME"));
    }
    let route = Route {
        id: Contents::next_id(&contents.routes).max(FIRST_ROUTE_ID),
        identity: random_identity(),
        name: name.to_owned(),
        way: Way::Direct(Dial::default()),
        is_suspended: false,
    };
    call.say(format!("Route to '{name}' is created."));
    store(call, None, route, clauses)
}

fn alter(call: &mut Call<'_>, route: &Route, clauses: &[RouteClause]) -> Result<()> {
    call.say(format!("Route to '{}' is altered.", route.name));
    store(call, Some(route), route.clone(), clauses)
}

/// Applies the clauses, tries the route out, and stores it.
fn store(
    call: &mut Call<'_>,
    before: Option<&Route>,
    mut route: Route,
    clauses: &[RouteClause],
) -> Result<()> {
    let (pipeline, id) = (call.pipeline, route.id);
    let mut trial = Contents::clone(&call.contents());
    let known_password = pipeline
        .secrets
        .current()
        .passwords
        .get(&route.identity)
        .cloned();
    let mut password = known_password.clone();
    for clause in clauses {
        apply(call, &mut trial, &mut route, &mut password, clause)?;
    }
    let is_direct = |route: &Route| matches!(route.way, Way::Direct(_));
    let is_next_site = |it: &RouteClause| matches!(it, RouteClause::NextSite(_));
    if (clauses.iter().any(is_next_site) || !is_direct(&route)) && !clauses.iter().all(is_next_site)
    {
        let text = "A route through a next site has no login or parameters of its own.";
        return Err(
            Error::new(Code::BadValue, text).with_hint("Set those on the route to the next site.")
        );
    }

    let was_direct = before.is_some_and(is_direct);
    if let Some(before) =
        before.filter(|it| it.way != route.way && !(was_direct && is_direct(&route)))
    {
        check_unused(&trial, before, "")?;
    }
    if before.is_none_or(|it| it.way != route.way) || password != known_password {
        try_out(call, &trial, &route, password.clone())?;
        pipeline.pause_route(id);
    }
    if is_direct(&route) && !was_direct {
        pipeline.create_queue(id, Direction::Outbound)?;
    }
    set_password(call, &route, password.filter(|_| is_direct(&route)))?;
    route.is_suspended &= is_direct(&route);
    let loses_queue = was_direct && !is_direct(&route);
    pipeline.catalog.change(|draft| {
        draft.new_settings = trial.new_settings;
        draft.routes.insert(id, Arc::new(route));
        Ok(())
    })?;
    if loses_queue {
        pipeline.remove_queue(id, Direction::Outbound)?;
    }
    Ok(())
}

fn apply(
    call: &mut Call<'_>,
    draft: &mut Contents,
    route: &mut Route,
    password: &mut Option<String>,
    clause: &RouteClause,
) -> Result<()> {
    let mut dial = match &route.way {
        Way::Direct(dial) => dial.clone(),
        Way::Through(_) => Dial::default(),
    };
    match clause {
        RouteClause::NextSite(name) => {
            route.way = Way::Through(next_site(draft, route, name)?);
            return Ok(());
        }
        RouteClause::Parameter(setting) => {
            call.notices
                .extend(configure::set(draft, route.id, setting)?.1);
            return Ok(());
        }
        RouteClause::Url(text) => {
            // The text is not quoted back, because a URL may hold a password.
            let error = || Error::new(Code::BadValue, "A route's url is written 'HOST:PORT'.");
            dial.address = Some(Address::parse(text).ok_or_else(error)?);
        }
        RouteClause::Username(name) => dial.username.clone_from(name),
        RouteClause::Password(text) => *password = Some(text.clone()),
        RouteClause::Tls(value) => {
            dial.security = (!value.eq_ignore_ascii_case("off")).then(|| Security {
                trusted: (!value.eq_ignore_ascii_case("on")).then(|| call.directory.join(value)),
                name: None,
            });
        }
    }
    route.way = Way::Direct(dial);
    Ok(())
}

fn next_site(contents: &Contents, route: &Route, name: &str) -> Result<u64> {
    let next = contents.route(name)?;
    if next.id == route.id || !matches!(next.way, Way::Direct(_)) {
        let text = format!(
            "'{name}' cannot be the next site: that must be the end of another, direct route."
        );
        return Err(Error::new(Code::BadValue, text));
    }
    Ok(next.id)
}

/// A server that is merely down is no reason to refuse, since servers are set up in any order.
fn try_out(
    call: &mut Call<'_>,
    contents: &Contents,
    route: &Route,
    password: Option<String>,
) -> Result<()> {
    let (first_leg, password) = match &route.way {
        Way::Direct(dial) if dial.username.is_empty() || password.is_none() => {
            let text = format!("The route to '{}' needs a login there.", route.name);
            return Err(Error::new(Code::BadValue, text)
                .with_hint("Add: set username to USER set password to 'PASSWORD'"));
        }
        Way::Direct(_) => (route, password),
        Way::Through(next) => {
            let next = &*contents.routes[next];
            (
                next,
                call.pipeline
                    .secrets
                    .current()
                    .passwords
                    .get(&next.identity)
                    .cloned(),
            )
        }
    };
    let is_last_leg = |name: &String| name.eq_ignore_ascii_case(&route.name);
    match rsi::probe(
        call.pipeline,
        first_leg,
        password.unwrap_or_default(),
        call.cancel,
    ) {
        Ok(onward) if first_leg.id != route.id && !onward.iter().any(is_last_leg) => {
            let (next, name) = (&first_leg.name, &route.name);
            call.say(format!(
                "Nothing gets there until '{next}' has a route to '{name}' too."
            ));
        }
        Ok(_) => {}
        Err(error) if error.is(Code::Unreachable) => {
            let detail = error.detail.as_deref().unwrap_or_default();
            call.say(format!("{} {detail} It will be tried again.", error.text));
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn set_password(call: &Call<'_>, route: &Route, password: Option<String>) -> Result<()> {
    let secrets = &call.pipeline.secrets;
    if secrets.current().passwords.get(&route.identity) == password.as_ref() {
        return Ok(());
    }
    secrets.change(|draft| {
        draft.passwords.remove(&route.identity);
        draft
            .passwords
            .extend(password.map(|it| (route.identity, it)));
        Ok(())
    })
}

fn drop(call: &mut Call<'_>, route: &Route, nowait: bool) -> Result<()> {
    let (pipeline, contents) = (call.pipeline, call.contents());
    if !nowait {
        let command = format!("drop route to {} with nowait", identifier(&route.name));
        check_unused(
            &contents,
            route,
            &format!("\nOr let them go stale: {command}"),
        )?;
    }
    check_no_route_through(&contents, route)?;

    pipeline.pause_route(route.id);
    let demands = contents.demands.values().filter(|it| it.route == route.id);
    let primaries: Vec<u64> = demands.map(|demand| demand.primary).collect();
    primaries
        .iter()
        .for_each(|id| source::hold(pipeline, &contents.connections[id]));
    call.say(format!("Route to '{}' is dropped.", route.name));
    if matches!(route.way, Way::Direct(_))
        && let Err(error) = rsi::say_farewell(pipeline, route, call.cancel)
    {
        call.say(format!(
            "{} It keeps what it has learnt of this server's primaries, until 'drop connection' there.",
            error.text
        ));
    }

    pipeline.catalog.change(|draft| {
        draft.routes.remove(&route.id);
        draft.drop_void_demands();
        Ok(())
    })?;
    set_password(call, route, None)?;
    pipeline.remove_queue(route.id, Direction::Outbound)
}

/// Fails if subscriptions, or other routes, would lose their way.
fn check_unused(contents: &Contents, route: &Route, other_way_out: &str) -> Result<()> {
    check_no_route_through(contents, route)?;
    let name = route.name.to_lowercase();
    let mut demands = contents.demands.values();
    let uses_it = |it: &&Arc<crate::catalog::Demand>| {
        it.route == route.id || it.terms.wants.servers.contains(&name)
    };
    let Some(demand) = demands.find(uses_it) else {
        return Ok(());
    };
    let primary = &contents.connections[&demand.primary].name;
    let text = format!(
        "The route to '{}' carries subscriptions to {primary}.",
        route.name
    );
    Err(Error::new(Code::InUse, text).with_hint(format!(
        "First drop them, at the replicate's server.{other_way_out}"
    )))
}

fn check_no_route_through(contents: &Contents, route: &Route) -> Result<()> {
    let Some(other) = contents.routes_through(route.id).next() else {
        return Ok(());
    };
    let text = format!(
        "'{}' is the next site of the route to '{}'.",
        route.name, other.name
    );
    Err(Error::new(Code::InUse, text).with_hint(format!(
        "First run: drop route to {}",
        identifier(&other.name)
    )))
}

fn switch(call: &mut Call<'_>, route: &Route, is_suspended: bool) -> Result<()> {
    let verb = if is_suspended { "suspend" } else { "resume" };
    if let Way::Through(next) = route.way {
        let next = identifier(&call.contents().routes[&next].name);
        let text = format!(
            "The route to '{}' is not direct, and has no traffic of its own.",
            route.name
        );
        return Err(
            Error::new(Code::BadValue, text).with_hint(format!("Run: {verb} route to {next}"))
        );
    }
    if is_suspended {
        call.pipeline.pause_route(route.id);
    }
    let switched = Route {
        is_suspended,
        ..route.clone()
    };
    call.say(format!(
        "Route to '{}' is {}.",
        route.name,
        if is_suspended { "suspended" } else { "resumed" }
    ));
    call.pipeline.catalog.change(|draft| {
        draft.routes.insert(route.id, Arc::new(switched));
        Ok(())
    })
}
