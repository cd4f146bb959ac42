//! A link over TDS 7.4, through tiberius.
//!
//! That library passes on rows and a batch's first error, and keeps the rest to itself.

use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use tiberius::{AuthMethod, Config, EncryptionLevel, QueryItem};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use unicode_width::UnicodeWidthStr;

use super::sql_server_values::{cell, column};
use super::{Destination, Link, lost};
use crate::cancel::Cancel;
use crate::engine::Names;
use crate::error::{Code, Error, Origin, Result};
use crate::rcl::{Language, plain_sql};
use crate::reply::{Cell, Column, Reply, Sink};
use crate::session::Batch;
use crate::tds::{Address, Limit, is_cancellation, login7};

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const CANCEL_WAIT_MAX: Duration = Duration::from_secs(10);
/// tiberius does not say how wide a column is, so that is measured on the first rows.
const MEASURED_ROWS_MAX: usize = 500;
const WIDTH_MAX: usize = 255;

type Client = tiberius::Client<Compat<TcpStream>>;
type Failure = tiberius::error::Error;

pub struct SqlServer {
    client: Client,
    runtime: Runtime,
    server_name: String,
}

impl SqlServer {
    pub fn open(destination: &Destination, cancel: &Cancel) -> Result<Self> {
        let server_name = destination.credentials.server_name.clone();
        let unreachable = |detail: String| {
            let text = format!("Could not connect to server '{server_name}'.");
            Error::new(Code::Unreachable, text).with_detail(detail)
        };
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build();
        let runtime = runtime.map_err(|cause| unreachable(cause.to_string()))?;

        let mut failures = Vec::new();
        for address in &destination.addresses {
            let limit = Limit::within(destination.login_time_max, cancel);
            let encryption = match choose_encryption(destination, address, &limit) {
                Ok(encryption) => encryption,
                Err(cause) if is_cancellation(&cause) => return Err(Error::cancelled()),
                Err(cause) => {
                    failures.push(format!("At {address}: {cause}."));
                    continue;
                }
            };
            let attempt = log_in(destination, address, encryption, &limit);
            let attempt = unless_cancelled(cancel, attempt);
            match runtime.block_on(attempt).ok_or_else(Error::cancelled)? {
                Ok(client) => {
                    return Ok(SqlServer {
                        client,
                        runtime,
                        server_name,
                    });
                }
                Err(Failure::Server(refusal)) => return Err(server_error(&refusal)),
                Err(cause) => failures.push(format!("At {address}: {cause}.")),
            }
        }
        Err(unreachable(failures.join("\n")))
    }

    fn cancel_at_server(&mut self) -> Result<()> {
        let cancellation = self.client.cancel_query();
        let waiting = async { tokio::time::timeout(CANCEL_WAIT_MAX, cancellation).await };
        match self.runtime.block_on(waiting) {
            Ok(Ok(())) => Ok(()),
            _ => Err(lost(
                &self.server_name,
                "it did not confirm the cancellation",
            )),
        }
    }
}

/// tiberius must be told beforehand whether the server has TLS, so a first connection asks.
fn choose_encryption(
    destination: &Destination,
    address: &Address,
    limit: &Limit,
) -> io::Result<EncryptionLevel> {
    let has_tls = login7::offers_tls(address, limit)?;
    let asks_for_tls = address.security.is_some();
    if has_tls && asks_for_tls {
        Ok(EncryptionLevel::Required)
    } else if has_tls {
        // Which is to say: for the login only.
        Ok(EncryptionLevel::Off)
    } else if asks_for_tls {
        Err(io::Error::other("it offers no TLS"))
    } else if destination.credentials.encrypts_password {
        Err(io::Error::other(
            "it offers no TLS, which -X needs in TDS 7.4",
        ))
    } else {
        Ok(EncryptionLevel::NotSupported)
    }
}

async fn log_in(
    destination: &Destination,
    address: &Address,
    encryption: EncryptionLevel,
    limit: &Limit,
) -> tiberius::Result<Client> {
    let credentials = &destination.credentials;
    let mut config = Config::new();
    config.host(&address.host);
    config.port(address.port);
    config.application_name(&credentials.application);
    config.authentication(AuthMethod::sql_server(
        &credentials.user,
        &credentials.password,
    ));
    config.handshake_timeout(Some(destination.login_time_max));
    config.command_timeout(None);
    config.lossy_utf16_decoding(true);
    if let Some(database) = &destination.database {
        config.database(database);
    }
    if let Some(host) = &credentials.host {
        config.client_name(host);
    }
    if let Some(bytes) = credentials.packet_bytes {
        config.packet_size(bytes as u32);
    }
    config.encryption(encryption);
    match &address.security {
        Some(security) => {
            if let Some(file) = &security.trusted {
                config.trust_cert_ca(file.display());
            }
            if let Some(name) = &security.name {
                config.hostname_in_certificate(name);
            }
        }
        // As other clients do: the login is encrypted if the server can, whoever that server is.
        None => config.trust_cert(),
    }

    let socket = address.connect(limit)?;
    socket.set_nodelay(true)?;
    socket.set_nonblocking(true)?;
    Client::connect(config, TcpStream::from_std(socket)?.compat_write()).await
}

impl Link for SqlServer {
    fn is_ours(&self) -> bool {
        false
    }

    fn language(&self) -> Language {
        Language::Sql
    }

    fn has_ended(&self) -> bool {
        false
    }

    fn run(&mut self, batch: &Batch<'_>, sink: &mut dyn Sink) -> Result<()> {
        let mut results = Results {
            sink,
            held: None,
            is_open: false,
        };
        let query = query(&mut self.client, batch, &mut results);
        let outcome = self.runtime.block_on(unless_cancelled(batch.cancel, query));
        results.close();

        let error = match outcome {
            Some(Ok(())) if !batch.cancel.is_requested() => return Ok(()),
            Some(Err(Failure::Server(error))) => server_error(&error),
            Some(Err(cause)) => return Err(lost(&self.server_name, cause)),
            Some(Ok(())) | None => {
                self.cancel_at_server()?;
                Error::cancelled()
            }
        };
        sink.send(Reply::Error(error));
        Ok(())
    }

    fn names(&mut self) -> Option<Names> {
        None
    }
}

async fn unless_cancelled<T>(cancel: &Cancel, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    while !cancel.is_requested() {
        if let Ok(outcome) = tokio::time::timeout(CANCEL_CHECK_INTERVAL, &mut work).await {
            return Some(outcome);
        }
    }
    None
}

async fn query(
    client: &mut Client,
    batch: &Batch<'_>,
    results: &mut Results<'_>,
) -> tiberius::Result<()> {
    let mut items = client.simple_query(plain_sql(batch.text)).await?;
    while !batch.cancel.is_requested()
        && let Some(item) = items.try_next().await?
    {
        match item {
            QueryItem::Metadata(metadata) => {
                results.close();
                results.held = Some((metadata.columns().iter().map(column).collect(), Vec::new()));
            }
            QueryItem::Row(row) => {
                let cells = row.into_iter().map(|data| cell(data, batch.wants_data));
                results.push(cells.map(|cell| cell.unwrap_or(Cell::Null)).collect());
            }
        }
    }
    Ok(())
}

struct Results<'a> {
    sink: &'a mut dyn Sink,
    /// The first rows of a result, while its widths are being measured.
    held: Option<(Vec<Column>, Vec<Vec<Cell>>)>,
    is_open: bool,
}

impl Results<'_> {
    fn push(&mut self, row: Vec<Cell>) {
        let Some((columns, rows)) = &mut self.held else {
            return self.sink.send(Reply::Row(row));
        };
        for (column, cell) in columns.iter_mut().zip(&row) {
            let width = WIDTH_MAX.min(cell.to_string().width());
            column.width = column.width.max(width);
        }
        rows.push(row);
        if rows.len() >= MEASURED_ROWS_MAX {
            self.release();
        }
    }

    fn release(&mut self) {
        if let Some((columns, rows)) = self.held.take() {
            self.is_open = true;
            self.sink.send(Reply::Columns(columns));
            rows.into_iter()
                .for_each(|row| self.sink.send(Reply::Row(row)));
        }
    }

    fn close(&mut self) {
        self.release();
        if std::mem::take(&mut self.is_open) {
            self.sink.send(Reply::Done {
                rows_affected: None,
            });
        }
    }
}

fn server_error(error: &tiberius::error::TokenError) -> Error {
    let origin = Origin {
        state: error.state(),
        server: error.server().to_owned(),
        procedure: error.procedure().to_owned(),
        line: error.line(),
    };
    Error::from_server(
        error.code(),
        error.class(),
        error.message().to_owned(),
        origin,
    )
}
