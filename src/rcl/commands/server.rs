//! Commands about the server itself: waits, the gateway and shutdown.

use nom::Parser as _;
use nom::combinator::opt;

use crate::clock;
use crate::rcl::Command;
use crate::rcl::input::{Input, Parsed, Slot};
use crate::rcl::tokens::{after, database_name, integer, string, words};

pub fn wait_for_replication(input: Input<'_>) -> Parsed<'_, Command> {
    let (input, replicate) = opt(after("to", database_name)).parse(input)?;
    let (input, timeout_seconds) = opt(after("timeout", integer)).parse(input)?;
    let command = Command::WaitForReplication {
        replicate,
        timeout_seconds,
    };
    Ok((input, command))
}

pub fn wait_for_delay(input: Input<'_>) -> Parsed<'_, Command> {
    let (rest, text) = string(Slot::String)(input)?;
    match clock::parse_span(&text) {
        Some(delay) => Ok((rest, Command::WaitForDelay(delay))),
        None => input.object("A delay is written 'hh:mm:ss'."),
    }
}

pub fn connect(input: Input<'_>) -> Parsed<'_, Command> {
    if let (rest, Some(database)) = opt(database_name).parse(input)? {
        return Ok((rest, Command::Connect(Some(database))));
    }
    let (rest, ()) = words("rssd")(input)?;
    if rest.rest.starts_with('.') {
        // A server that is named rssd, with its database left out.
        return Err(nom::Err::Error(()));
    }
    Ok((rest, Command::Connect(None)))
}

pub fn disconnect(input: Input<'_>) -> Parsed<'_, Command> {
    Ok((input, Command::Disconnect))
}

pub fn shutdown(input: Input<'_>) -> Parsed<'_, Command> {
    Ok((input, Command::Shutdown))
}
