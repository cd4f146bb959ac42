//! Runs parsed commands against one home: one file for each family of commands.
//!
//! The engine starts and stops the pipeline's threads, and never prints.

mod admin;
mod configure;
mod connection;
mod conversation;
mod definition;
mod names;
mod resync;
mod subscription;
mod switches;
mod wait;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

pub use conversation::{Conversation, ROLLED_BACK, Request, Standing};
pub use names::Names;

use crate::cancel::Cancel;
use crate::catalog::parameters::LOG_MAX_SIZE;
use crate::catalog::{Catalog, Contents, SERVER};
use crate::db::Patience;
use crate::disk::RealDisk;
use crate::error::{Code, Error, Result};
use crate::home::{self, Home};
use crate::log::Log;
use crate::pipeline::Pipeline;
use crate::reply::{Cell, Column, Reply, Sink};

/// How long a command waits for another program's lock on a database.
pub const COMMAND_LOCK_WAIT_MAX: Duration = Duration::from_secs(30);

pub struct Engine {
    pipeline: Arc<Pipeline>,
    /// Held by a command that changes the catalog or the threads.
    reconfiguring: Mutex<()>,
    stopping: Cancel,
    /// The open sessions by spid, each with the flag of the batch that it is running.
    users: Mutex<BTreeMap<u64, Option<Cancel>>>,
}

impl Engine {
    /// The caller must hold the home's lock. `name`, if given, becomes the server's name.
    pub fn start(home: Home, name: Option<&str>) -> Result<Arc<Self>> {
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

        let contents = catalog.contents();
        let log = Log::new(home.log(), catalog.number(&LOG_MAX_SIZE, SERVER)?);
        let (version, pid) = (env!("CARGO_PKG_VERSION"), std::process::id());
        log.info(&format!(
            "Server '{}' is started: repsh {version}, process {pid}.",
            contents.server_name()
        ));

        let pipeline = Pipeline::new(catalog, log, home, Arc::new(RealDisk));
        pipeline.start().inspect_err(|_| pipeline.stop())?;
        Ok(Arc::new(Engine {
            pipeline,
            reconfiguring: Mutex::default(),
            stopping: Cancel::default(),
            users: Mutex::default(),
        }))
    }

    /// Cancels what the sessions are running, and stops every thread.
    pub fn stop(&self) {
        self.stopping.request();
        self.users
            .lock()
            .values()
            .flatten()
            .for_each(Cancel::request);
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
