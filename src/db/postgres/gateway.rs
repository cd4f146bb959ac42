//! A user's own SQL on a PostgreSQL database.

use super::Address;
use super::client::{Client, Fields, Purpose, Report, row_count};
use super::values::{Kind, oid};
use crate::cancel::Cancel;
use crate::change::Value;
use crate::db::{Gateway, Patience};
use crate::error::{Code, Error, Result};
use crate::reply::{Cell, Column, Reply, Sink};

/// How wide a column is shown when its type sets no limit.
const USUAL_WIDTH: usize = 30;
const WIDTH_MAX: usize = 255;

pub struct PostgresGateway {
    client: Client,
    is_in_transaction: bool,
    /// The types of the columns of the result at hand.
    types: Vec<u32>,
}

impl PostgresGateway {
    pub fn open(address: &Address, patience: Patience) -> Result<Self> {
        Ok(PostgresGateway {
            client: Client::connect(address, Purpose::Gateway, patience.stop)?,
            is_in_transaction: false,
            types: Vec::new(),
        })
    }

    /// Passes on the replies up to the next `ReadyForQuery`. A first error is kept in `failure`.
    fn relay(&mut self, sink: &mut dyn Sink, failure: &mut Option<Error>) -> Result<()> {
        loop {
            if self.client.socket.peek()?.is_none() {
                sink.flush();
                self.client.socket.stop.check()?;
            }
            let (tag, body) = self.client.socket.receive()?;
            match tag {
                b'T' => sink.send(Reply::Columns(read_columns(body, &mut self.types)?)),
                b'D' => sink.send(Reply::Row(read_row(body, &self.types)?)),
                b'C' => sink.send(Reply::Done {
                    rows_affected: row_count(body),
                }),
                b'N' => sink.send(Reply::Message(Report::parse(body).text)),
                b'd' => {
                    let line = String::from_utf8_lossy(body);
                    sink.send(Reply::Message(line.trim_end_matches('\n').to_owned()));
                }
                b'G' => self.client.refuse_copy("repsh has no rows to send")?,
                b'E' => {
                    failure.get_or_insert(Report::parse(body).into_error_with(Code::Database));
                }
                b'Z' => {
                    self.is_in_transaction = body != b"I";
                    self.client.needs_no_cancel();
                    return Ok(());
                }
                _ => {}
            }
        }
    }
}

impl Gateway for PostgresGateway {
    fn run(&mut self, sql: &str, cancel: &Cancel, sink: &mut dyn Sink) -> Result<()> {
        // A statement is never left half sent.
        self.client.socket.stop = Cancel::default();
        self.client.send_query(sql)?;
        self.client.socket.stop = cancel.clone();

        let mut failure = None;
        let mut outcome = self.relay(sink, &mut failure);
        if outcome
            .as_ref()
            .is_err_and(|error| error.is(Code::Cancelled))
        {
            self.client.cancel();
            self.client.socket.stop = Cancel::default();
            outcome = self.relay(&mut Discard, &mut failure).and(outcome);
            return outcome;
        }
        failure.map_or(outcome, Err)
    }

    fn has_open_transaction(&self) -> bool {
        self.is_in_transaction
    }
}

struct Discard;

impl Sink for Discard {
    fn send(&mut self, _reply: Reply) {}
}

fn read_columns(body: &[u8], types: &mut Vec<u32>) -> Result<Vec<Column>> {
    let mut fields = Fields(body);
    let mut columns = Vec::new();
    types.clear();
    for _ in 0..fields.u16()? {
        let name = fields.string()?;
        let _table_and_column = fields.bytes(6)?;
        let (type_id, _size) = (fields.u32()?, fields.u16()?);
        let (modifier, _format) = (fields.u32()? as i32, fields.u16()?);
        types.push(type_id);
        columns.push(match type_id {
            oid::INT2 | oid::INT4 | oid::OID => Column::int(&name),
            oid::INT8 | oid::FLOAT4 | oid::FLOAT8 | oid::NUMERIC => Column::number(&name, 20),
            oid::BOOL => Column::text(&name, 4),
            oid::VARCHAR | oid::BPCHAR if modifier > 4 => {
                Column::text(&name, WIDTH_MAX.min(modifier as usize - 4))
            }
            _ => Column::text(&name, USUAL_WIDTH),
        });
    }
    Ok(columns)
}

fn read_row(body: &[u8], types: &[u32]) -> Result<Vec<Cell>> {
    let mut fields = Fields(body);
    fields.u16()?;
    let cell = |&type_id: &u32| {
        Ok(fields
            .value()?
            .map_or(Cell::Null, |it| read_cell(it, type_id)))
    };
    types.iter().map(cell).collect()
}

fn read_cell(bytes: &[u8], type_id: u32) -> Cell {
    let text = || String::from_utf8_lossy(bytes).into_owned();
    match Kind::of(type_id).read(bytes, &mut Vec::new()) {
        _ if type_id == oid::BOOL => Cell::Text(text()),
        Value::Integer(number) => Cell::Integer(number),
        Value::Real(number) => Cell::Real(number),
        Value::Blob(bytes) => Cell::Binary(bytes.to_vec()),
        _ if type_id == oid::NUMERIC && bytes.last().is_some_and(u8::is_ascii_digit) => {
            Cell::Decimal(text())
        }
        _ => Cell::Text(text()),
    }
}
