//! A link over TDS 7.4, through tiberius.
//!
//! That library passes on rows and a batch's first error, and keeps the rest to itself.

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use tiberius::{AuthMethod, ColumnData, ColumnType, Config, EncryptionLevel, QueryItem};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use super::{Destination, Link, lost};
use crate::cancel::Cancel;
use crate::engine::Names;
use crate::error::{Code, Error, Origin, Result};
use crate::rcl::{Language, plain_sql};
use crate::reply::{Cell, Column, Reply, Sink};
use crate::session::Batch;
use crate::tds::values::{Parts, SERVER_EPOCH, scaled, short_float, spell_moment, ticks};
use crate::tds::{Address, Limit};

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
            let attempt = unless_cancelled(cancel, log_in(destination, address, cancel));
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
}

async fn log_in(
    destination: &Destination,
    address: &Address,
    cancel: &Cancel,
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
    match &address.security {
        Some(security) => {
            config.encryption(EncryptionLevel::Required);
            if let Some(file) = &security.trusted {
                config.trust_cert_ca(file.display());
            }
            if let Some(name) = &security.name {
                config.hostname_in_certificate(name);
            }
        }
        // As other clients do: the login is encrypted if the server can, whoever that server is.
        None => {
            config.encryption(EncryptionLevel::Off);
            config.trust_cert();
        }
    }

    let socket = address.connect(&Limit::within(destination.login_time_max, cancel))?;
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
                let client = &mut self.client;
                let stop =
                    async { tokio::time::timeout(CANCEL_WAIT_MAX, client.cancel_query()).await };
                match self.runtime.block_on(stop) {
                    Ok(Ok(())) => Error::cancelled(),
                    _ => {
                        return Err(lost(
                            &self.server_name,
                            "it did not confirm the cancellation",
                        ));
                    }
                }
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
            column.width = column
                .width
                .max(WIDTH_MAX.min(cell.to_string().chars().count()));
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

fn column(column: &tiberius::Column) -> Column {
    use ColumnType::*;

    match column.column_type() {
        Int4 | Intn => Column::int(column.name()),
        Bit | Bitn | Int1 | Int2 | Int8 | Float4 | Float8 | Floatn | Money | Money4 | Decimaln
        | Numericn => Column::number(column.name(), 0),
        _ => Column::text(column.name(), 0),
    }
}

/// `None` for NULL.
fn cell(data: ColumnData<'_>, wants_data: bool) -> Option<Cell> {
    let days = |count: i64| SignedDuration::from_hours(24 * count);
    let time_of_day = |time: tiberius::time::Time| {
        let unit = 10_i64.pow(9 - u32::from(time.scale().min(9)));
        SignedDuration::from_nanos((time.increments() as i64).saturating_mul(unit))
    };
    let whole =
        |it: tiberius::time::DateTime2| days(it.date().days().into()) + time_of_day(it.time());
    let spell = |epoch: civil::Date, since: SignedDuration, parts, digits: u8| {
        let moment = DateTime::from(epoch).saturating_add(since);
        spell_moment(moment, parts, digits.min(9), wants_data)
    };
    let year_one = civil::date(1, 1, 1);

    Some(match data {
        ColumnData::U8(value) => Cell::Integer(value?.into()),
        ColumnData::I16(value) => Cell::Integer(value?.into()),
        ColumnData::I32(value) => Cell::Integer(value?.into()),
        ColumnData::I64(value) => Cell::Integer(value?),
        ColumnData::Bit(value) => Cell::Integer(value?.into()),
        ColumnData::F32(value) => short_float(value?),
        ColumnData::F64(value) => Cell::Real(value?),
        ColumnData::Numeric(value) => scaled(value?.value(), value?.scale().into()),
        ColumnData::String(value) => value?.into_owned().into(),
        ColumnData::Guid(value) => value?.to_string().to_uppercase().into(),
        ColumnData::Xml(value) => value?.to_string().into(),
        ColumnData::Binary(value) => Cell::Binary(value?.into_owned()),
        ColumnData::DateTime(value) => {
            let since = days(value?.days().into()) + ticks(value?.seconds_fragments());
            spell(SERVER_EPOCH, since, Parts::Both, 3).into()
        }
        ColumnData::SmallDateTime(value) => {
            let minutes = SignedDuration::from_mins(value?.seconds_fragments().into());
            spell(
                SERVER_EPOCH,
                days(value?.days().into()) + minutes,
                Parts::Both,
                0,
            )
            .into()
        }
        ColumnData::Date(value) => {
            spell(year_one, days(value?.days().into()), Parts::Date, 0).into()
        }
        ColumnData::Time(value) => {
            spell(year_one, time_of_day(value?), Parts::Time, value?.scale()).into()
        }
        ColumnData::DateTime2(value) => {
            spell(year_one, whole(value?), Parts::Both, value?.time().scale()).into()
        }
        ColumnData::DateTimeOffset(value) => {
            let (in_utc, minutes) = (value?.datetime2(), i64::from(value?.offset()));
            let since = whole(in_utc) + SignedDuration::from_mins(minutes);
            let local = spell(year_one, since, Parts::Both, in_utc.time().scale());
            let sign = if minutes < 0 { '-' } else { '+' };
            format!(
                "{local} {sign}{:02}:{:02}",
                minutes.abs() / 60,
                minutes.abs() % 60
            )
            .into()
        }
    })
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
