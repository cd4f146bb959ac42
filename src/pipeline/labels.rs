//! How each thread of a connection is named, in `admin who` and beside its counters.

use crate::catalog::{Connection, Route};
use crate::counters::Label;
use crate::queue::Direction;

/// The values of the SYNCELE instances, after the two that are the queues' write locks.
const TO_DISTRIBUTOR: i64 = 2;
const TO_EXECUTOR: i64 = 3;

fn label(connection: &Connection, value: i64, info: String) -> Label {
    Label {
        id: connection.id,
        value,
        info,
    }
}

pub fn agent(connection: &Connection) -> Label {
    label(connection, Label::NO_VALUE, connection.name.to_string())
}

pub fn queue(connection: &Connection, direction: Direction) -> Label {
    let (Connection { id, name, .. }, value) = (connection, direction as i64);
    label(connection, value, format!("{id}:{value} {name}"))
}

pub fn sorter(connection: &Connection, direction: Direction) -> Label {
    let (Connection { id, name, .. }, value) = (connection, direction as i64);
    let client = match direction {
        Direction::Inbound => "DIST",
        Direction::Outbound => "DSI",
    };
    label(connection, value, format!("{id}:{value}  {client} {name}"))
}

/// A DIST or a DSI.
pub fn thread(connection: &Connection) -> Label {
    let Connection { id, name, .. } = connection;
    label(connection, Label::NO_VALUE, format!("{id} {name}"))
}

/// `number` counts from 1.
pub fn executor(connection: &Connection, number: usize) -> Label {
    let Connection { id, name, .. } = connection;
    label(connection, number as i64, format!("{id}({number}) {name}"))
}

pub fn route_sender(route: &Route) -> Label {
    Label {
        id: route.id,
        value: Label::NO_VALUE,
        info: route.name.clone(),
    }
}

pub fn route_queue(route: &Route) -> Label {
    let (Route { id, name, .. }, value) = (route, Direction::Outbound as i64);
    Label {
        id: *id,
        value,
        info: format!("{id}:{value} {name}"),
    }
}

pub fn write_lock(queue: &Label) -> Label {
    let mut label = queue.clone();
    label.info.push_str(" write lock");
    label
}

/// Where the reader of a queue hands its batches on.
pub fn handover(connection: &Connection, direction: Direction) -> Label {
    let (value, threads) = match direction {
        Direction::Inbound => (TO_DISTRIBUTOR, "SQT to DIST"),
        Direction::Outbound => (TO_EXECUTOR, "DSI to DSI EXEC"),
    };
    label(
        connection,
        value,
        format!("{} {threads}", thread(connection).info),
    )
}
