//! The running threads of each connection, and the names and states by which `admin` shows them.

use std::sync::Arc;

use crate::catalog::{Connection, Role, Switch};
use crate::engine::Call;
use crate::pipeline::{Activity, Inbound, Outbound, Spool, Stage, Thread, labels};
use crate::queue::Direction;
use crate::reply::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Active,
    AwaitingCommand,
    AwaitingMessage,
    AwaitingWakeup,
    /// The disk of the queues is full.
    AwaitingSpace,
    GettingLock,
    /// The DSI holds a transaction back until `dsi_timer` has passed.
    Delaying,
    Suspended,
    Down,
}

impl State {
    pub fn is_up(self) -> bool {
        !matches!(self, State::Suspended | State::Down | State::AwaitingSpace)
    }

    fn name(self) -> &'static str {
        match self {
            State::Active => "Active",
            State::AwaitingCommand => "Awaiting Command",
            State::AwaitingMessage => "Awaiting Message",
            State::AwaitingWakeup => "Awaiting Wakeup",
            State::AwaitingSpace => "Awaiting Space",
            State::GettingLock => "Getting Lock",
            State::Delaying => "Active, DSI timer",
            State::Suspended => "Suspended",
            State::Down => "Down",
        }
    }
}

pub struct ThreadRow {
    pub spid: u64,
    pub name: &'static str,
    pub state: State,
    pub info: String,
}

impl ThreadRow {
    /// Spid, State and Info. A thread that is not running has a blank spid.
    pub fn cells(&self, info_width: usize) -> [Cell; 3] {
        let is_running = !matches!(self.state, State::Suspended | State::Down);
        let spid = if is_running {
            self.spid.into()
        } else {
            Cell::Blank
        };
        [
            spid,
            self.state.name().into(),
            self.info
                .chars()
                .take(info_width)
                .collect::<String>()
                .into(),
        ]
    }
}

pub struct Site {
    pub connection: Arc<Connection>,
    pub inbound: Option<Arc<Inbound>>,
    pub outbound: Arc<Outbound>,
}

pub fn sites(call: &Call<'_>) -> Vec<Site> {
    let site = |connection: &Arc<Connection>| {
        let (inbound, outbound) = (
            call.pipeline.inbound(connection.id),
            call.pipeline.outbound(connection.id)?,
        );
        Some(Site {
            connection: Arc::clone(connection),
            inbound,
            outbound,
        })
    };
    call.contents()
        .connections
        .values()
        .filter_map(site)
        .collect()
}

impl Site {
    pub fn queues(&self) -> impl Iterator<Item = (Direction, &Spool)> {
        let inbound = self
            .inbound
            .iter()
            .map(|inbound| (Direction::Inbound, &inbound.spool));
        inbound.chain([(Direction::Outbound, &self.outbound.spool)])
    }

    pub fn threads(&self) -> Vec<ThreadRow> {
        let mut rows = vec![self.executor(), self.scheduler()];
        if let Some(inbound) = &self.inbound {
            rows.extend([self.distributor(inbound), self.sorter(inbound)]);
        }
        rows.extend(
            self.queues()
                .map(|(direction, spool)| self.queue_manager(direction, spool)),
        );
        rows.extend(self.inbound.iter().map(|inbound| self.agent(inbound)));
        rows
    }

    pub fn executor(&self) -> ThreadRow {
        let outbound = &self.outbound;
        let state = self.state(
            Role::Dsi,
            &outbound.scheduler,
            &outbound.executor,
            State::AwaitingMessage,
        );
        ThreadRow {
            spid: outbound.executor.spid(),
            name: "DSI EXEC",
            state,
            info: labels::executor(&self.connection).info,
        }
    }

    pub fn scheduler(&self) -> ThreadRow {
        let stage = &self.outbound.scheduler;
        let when_idle = match *self.outbound.held_until.lock() {
            Some(_) => State::Delaying,
            None => State::AwaitingCommand,
        };
        let state = self.state(Role::Dsi, stage, &stage.thread, when_idle);
        ThreadRow {
            spid: stage.thread.spid(),
            name: "DSI",
            state,
            info: labels::thread(&self.connection).info,
        }
    }

    pub fn distributor(&self, inbound: &Inbound) -> ThreadRow {
        let state = self.state(
            Role::Distributor,
            &inbound.sorter,
            &inbound.distributor,
            State::AwaitingWakeup,
        );
        ThreadRow {
            spid: inbound.distributor.spid(),
            name: "DIST",
            state,
            info: labels::thread(&self.connection).info,
        }
    }

    pub fn sorter(&self, inbound: &Inbound) -> ThreadRow {
        let stage = &inbound.sorter;
        let state = self.state(
            Role::Distributor,
            stage,
            &stage.thread,
            State::AwaitingWakeup,
        );
        ThreadRow {
            spid: stage.thread.spid(),
            name: "SQT",
            state,
            info: labels::sorter(&self.connection, Direction::Inbound).info,
        }
    }

    pub fn agent(&self, inbound: &Inbound) -> ThreadRow {
        let stage = &inbound.agent;
        let state = self.state(Role::Agent, stage, &stage.thread, State::AwaitingCommand);
        ThreadRow {
            spid: stage.thread.spid(),
            name: "REP AGENT",
            state,
            info: labels::agent(&self.connection).info,
        }
    }

    pub fn queue_manager(&self, direction: Direction, spool: &Spool) -> ThreadRow {
        let thread = &spool.manager.thread;
        let state = match thread.activity() {
            Activity::Retrying(_) | Activity::Stopped => State::Down,
            _ if spool.queue.status().full => State::AwaitingSpace,
            Activity::Idle => State::AwaitingMessage,
            Activity::Active | Activity::Locked => State::Active,
        };
        ThreadRow {
            spid: thread.spid(),
            name: "SQM",
            state,
            info: labels::queue(&self.connection, direction).info,
        }
    }

    /// A failed change suspends its connection; any other thread that fails is down.
    fn state(&self, role: Role, stage: &Stage, thread: &Thread, when_idle: State) -> State {
        match (
            self.connection.switch(role),
            stage.thread.activity(),
            thread.activity(),
        ) {
            (Switch::Suspended, ..) => State::Suspended,
            (Switch::Failed(_), ..) if role == Role::Dsi => State::Suspended,
            (Switch::Failed(_), ..) | (_, Activity::Retrying(_), _) => State::Down,
            (_, Activity::Locked, _) | (_, _, Activity::Locked) => State::GettingLock,
            (_, _, Activity::Active) => State::Active,
            // A thread that a command has paused for a moment is waiting for that command.
            _ => when_idle,
        }
    }
}
