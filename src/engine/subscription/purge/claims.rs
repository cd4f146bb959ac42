//! Tells from a replicate's rows which subscriptions they belong to.

use super::refusal;
use crate::catalog::{Contents, Feed, Subscription};
use crate::change::{Declared, Table, TypeClass, Value};
use crate::db::staging::RowChoice;
use crate::engine::{Call, definition};
use crate::error::Result;
use crate::pipeline::{Filter, Projection};
use crate::rcl::Condition;

pub enum Doomed {
    None,
    All,
    Chosen(RowChoice),
}

/// A subscription's filter, on the columns that it needs from the replicate.
struct Claim {
    filter: Filter,
    /// For each column of the filter, its place among those that are read, and its primary's type.
    columns: Vec<(usize, TypeClass)>,
}

pub fn doomed_rows(
    call: &Call<'_>,
    contents: &Contents,
    subscription: &Subscription,
    feed: &Feed,
) -> Result<Doomed> {
    let mut rivals = Vec::new();
    for other in contents.feeds_into(feed) {
        let its = contents.subscriptions_of(other.definition, other.replicate);
        let its = its.filter(|it| it.id != subscription.id && it.takes_rows());
        rivals.extend(its.map(|it| (it, other)));
    }
    if rivals.iter().any(|(rival, _)| rival.filter.is_none()) {
        return Ok(Doomed::None);
    }
    if rivals.is_empty() && subscription.filter.is_none() {
        return Ok(Doomed::All);
    }

    let mut reading = Reading {
        call,
        contents,
        dropped: subscription,
        columns: Vec::new(),
    };
    let own = reading.claim_of(subscription, feed)?;
    let mut theirs = Vec::new();
    for (rival, its_feed) in rivals {
        theirs.extend(reading.claim_of(rival, its_feed)?);
    }
    Ok(Doomed::Chosen(RowChoice {
        columns: reading.columns,
        picks: Box::new(move |row| {
            own.iter().all(|it| it.admits(row)) && !theirs.iter().any(|it| it.admits(row))
        }),
    }))
}

/// Gathers the replicate's columns that the filters need.
struct Reading<'a, 'b> {
    call: &'a Call<'b>,
    contents: &'a Contents,
    dropped: &'a Subscription,
    columns: Vec<String>,
}

impl Reading<'_, '_> {
    /// `None` for a subscription that takes every row.
    fn claim_of(&mut self, subscription: &Subscription, feed: &Feed) -> Result<Option<Claim>> {
        let Some(condition) = &subscription.filter else {
            return Ok(None);
        };
        let contents = self.contents;
        let primary = contents.primary_of(feed.definition);
        let tables = definition::list_tables(self.call, primary)?;
        let source = &definition::find_table(&tables, &feed.source, primary)?.description;
        let projection = Projection::new(contents, feed, source)?;
        let is_server = contents.connections[&feed.replicate].url.is_server();

        let mut used = Table {
            columns: Vec::new(),
            key: Vec::new(),
            ..Table::clone(source)
        };
        let mut columns = Vec::new();
        for (index, column) in source.columns.iter().enumerate() {
            if !mentions(condition, &column.name) {
                continue;
            }
            // A server's column has one type, so it does not show whether a value was a number.
            let is_untyped =
                column.class == TypeClass::Any && matches!(column.declared, Declared::Sqlite(_));
            let place = projection.source_columns.iter().position(|&it| it == index);
            let Some(place) = place.filter(|_| !(is_untyped && is_server)) else {
                let text = format!(
                    "The replicate's rows do not show which are those of subscription '{}'.",
                    subscription.name
                );
                let lack = if place.is_some() {
                    "has no type at the primary"
                } else {
                    "is not replicated"
                };
                let detail = format!("Its filter uses column '{}', which {lack}.", column.name);
                return Err(refusal(contents, self.dropped, &text).with_detail(detail));
            };
            columns.push((
                self.place_of(&projection.target.columns[place].name),
                column.class,
            ));
            used.columns.push(column.clone());
        }
        Ok(Some(Claim {
            filter: Filter::bind(condition, &used)?,
            columns,
        }))
    }

    fn place_of(&mut self, column: &str) -> usize {
        let known = self.columns.iter().position(|it| it == column);
        known.unwrap_or_else(|| {
            self.columns.push(column.to_owned());
            self.columns.len() - 1
        })
    }
}

fn mentions(condition: &Condition, name: &str) -> bool {
    match condition {
        Condition::Compare { column, .. }
        | Condition::In { column, .. }
        | Condition::IsNull { column, .. } => column.eq_ignore_ascii_case(name),
        Condition::And(parts) | Condition::Or(parts) => parts.iter().any(|it| mentions(it, name)),
    }
}

impl Claim {
    fn admits(&self, row: &[Option<Value<'_>>]) -> bool {
        let mut texts = vec![String::new(); self.columns.len()];
        let cells = self.columns.iter().zip(&mut texts);
        let cells =
            cells.map(|(&(place, class), text)| Some(as_at_primary(row[place]?, class, text)));
        self.filter.admits(&Vec::from_iter(cells))
    }
}

/// The replicate may hold as text what was a number at the primary, or the other way round.
fn as_at_primary<'a>(value: Value<'a>, class: TypeClass, text: &'a mut String) -> Value<'a> {
    *text = match (value, class) {
        (Value::Text(digits), TypeClass::Number | TypeClass::Boolean) => {
            return as_number(digits).unwrap_or(value);
        }
        (Value::Integer(number), TypeClass::Text | TypeClass::Decimal) => number.to_string(),
        (Value::Real(number), TypeClass::Text | TypeClass::Decimal) => format!("{number:?}"),
        _ => return value,
    };
    Value::Text(text.as_bytes())
}

fn as_number(digits: &[u8]) -> Option<Value<'static>> {
    let digits = std::str::from_utf8(digits).ok()?;
    let real = digits.parse().ok().filter(|real: &f64| real.is_finite());
    digits
        .parse()
        .ok()
        .map(Value::Integer)
        .or(real.map(Value::Real))
}
