//! Runs parsed commands against one home: one file for each family of commands.
//!
//! The engine starts and stops the pipeline's threads, and never prints.

mod admin;
mod configure;
mod connection;
mod conversation;
mod daemon;
mod definition;
mod names;
mod procedures;
mod resync;
mod schedules;
mod subscription;
mod switches;
mod wait;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use unicode_width::UnicodeWidthStr;

pub use conversation::{Conversation, ROLLED_BACK, Request, Standing};
pub use names::Names;
pub use schedules::Tenure;

use crate::cancel::Cancel;
use crate::catalog::parameters::LOG_MAX_SIZE;
use crate::catalog::{Catalog, Contents, SERVER};
use crate::clock::{Clock, SystemClock};
use crate::db::Patience;
use crate::disk::RealDisk;
use crate::error::{Code, Error, Result};
use crate::home::{self, Home};
use crate::log::Log;
use crate::pipeline::Pipeline;
use crate::reply::{Cell, Column, Reply, Sink};
use daemon::Daemon;
use schedules::Scheduler;

/// How long a command waits for another program's lock on a database.
pub const COMMAND_LOCK_WAIT_MAX: Duration = Duration::from_secs(30);

pub struct Engine {
    pipeline: Arc<Pipeline>,
    /// Held by a command that changes the catalog or the threads.
    reconfiguring: Mutex<()>,
    stopping: Cancel,
    scheduler: Scheduler,
    /// The open sessions by spid, each with the flag of the batch that it is running.
    users: Mutex<BTreeMap<u64, Option<Cancel>>>,
}

impl Engine {
    /// The caller must hold the home's lock. `name`, if given, becomes the server's name.
    pub fn start(home: Home, name: Option<&str>) -> Result<Arc<Self>> {
        Engine::start_with_clock(home, name, Arc::new(SystemClock))
    }

    fn start_with_clock(
        home: Home,
        name: Option<&str>,
        clock: Arc<dyn Clock>,
    ) -> Result<Arc<Self>> {
        let catalog = Catalog::open(&home.rssd())?;
        if let Some(name) = name {
            catalog.change(|draft| {
                draft.set_server_name(name);
                Ok(())
            })?;
        }
        home::remove_directory(&home.scratch())?;
        home::create_private_directory(&home.scratch())?;
        home::create_private_directory(&home.queues())?;
        home::create_private_directory(&home.scripts())?;

        let contents = catalog.contents();
        let log = Log::new(home.log(), catalog.number(&LOG_MAX_SIZE, SERVER)?);
        let (version, pid) = (env!("CARGO_PKG_VERSION"), std::process::id());
        log.info(&format!(
            "Server '{}' is started: repsh {version}, process {pid}.",
            contents.server_name()
        ));

        let pipeline = Pipeline::new(catalog, log, home, Arc::new(RealDisk));
        pipeline.start().inspect_err(|_| pipeline.stop())?;
        let engine = Arc::new(Engine {
            pipeline,
            reconfiguring: Mutex::default(),
            stopping: Cancel::default(),
            scheduler: Scheduler::new(clock),
            users: Mutex::default(),
        });
        for daemon in engine.daemons() {
            daemon.start(&engine).inspect_err(|_| engine.stop())?;
        }
        Ok(engine)
    }

    /// Each starts and stops with the engine, and has a row in `admin who`.
    fn daemons(&self) -> impl Iterator<Item = &Arc<Daemon>> {
        [&self.scheduler.daemon].into_iter()
    }

    /// To be called once shells can attach. `shut_down` is what a scheduled `shutdown` calls.
    pub fn run_schedules(&self, tenure: Tenure, shut_down: impl Fn() + Send + Sync + 'static) {
        self.scheduler.allow_runs(tenure, shut_down);
    }

    /// Cancels what the sessions are running, and stops every thread.
    pub fn stop(&self) {
        self.stopping.request();
        self.users
            .lock()
            .values()
            .flatten()
            .for_each(Cancel::request);
        self.scheduler.stop_runs();
        for daemon in self.daemons() {
            daemon.join();
        }
        let _alone = self.reconfiguring.lock();
        self.pipeline.stop();
        self.pipeline.log.info("Server is stopped.");
    }

    pub fn server_name(&self) -> String {
        self.pipeline.catalog.contents().server_name().to_owned()
    }

    pub fn has_subscriptions(&self) -> bool {
        !self.pipeline.catalog.contents().subscriptions.is_empty()
    }

    pub fn has_schedules_on(&self) -> bool {
        let schedules = self.pipeline.catalog.schedules().unwrap_or_default();
        schedules.iter().any(|schedule| schedule.is_on)
    }

    fn check_running(&self) -> Result<()> {
        if self.stopping.is_requested() {
            return Err(Error::new(
                Code::NotRunning,
                "The engine was shut down and is not running.",
            ));
        }
        Ok(())
    }
}

fn not_supported(what: &str) -> Error {
    Error::new(Code::NotSupported, format!("'{what}' is not supported."))
        .with_hint("'help' lists the commands that repsh carries out.")
}

/// One command being run: what it can reach, and where its answer goes.
struct Call<'a> {
    engine: &'a Engine,
    pipeline: &'a Arc<Pipeline>,
    spid: u64,
    /// The shell's working directory, against which a relative path is fixed.
    directory: &'a Path,
    cancel: &'a Cancel,
    sink: &'a mut dyn Sink,
    /// What a change of the configuration will say, once it has succeeded.
    notices: Vec<String>,
}

impl Call<'_> {
    fn contents(&self) -> Arc<Contents> {
        self.pipeline.catalog.contents()
    }

    fn patience(&self) -> Patience {
        Patience {
            limit: COMMAND_LOCK_WAIT_MAX,
            stop: self.cancel.clone(),
        }
    }

    fn say(&mut self, text: impl Into<String>) {
        self.notices.push(text.into());
    }

    fn table(&mut self, columns: Vec<Column>, rows: impl IntoIterator<Item = Vec<Cell>>) {
        self.sink.send(Reply::Columns(columns));
        for row in rows {
            self.sink.send(Reply::Row(row));
        }
        self.sink.send(Reply::Done {
            rows_affected: None,
        });
    }

    /// Like `table`, with each column widened to hold its widest value.
    fn fitted_table(&mut self, mut columns: Vec<Column>, rows: Vec<Vec<Cell>>) {
        for row in &rows {
            for (column, cell) in columns.iter_mut().zip(row) {
                column.width = column.width.max(cell.to_string().width());
            }
        }
        self.table(columns, rows);
    }

    /// Runs a command that may pause threads. However it ends, those that should run then do.
    fn reconfigure(&mut self, command: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

        let engine = self.engine;
        let _alone = loop {
            match engine.reconfiguring.try_lock_for(RECHECK_INTERVAL) {
                Some(guard) => break guard,
                None => self.cancel.check()?,
            }
        };
        engine.check_running()?;
        let outcome = command(self);
        self.pipeline.start()?;
        outcome?;
        self.notices
            .iter()
            .for_each(|notice| self.pipeline.log.info(notice));
        Ok(())
    }
}
