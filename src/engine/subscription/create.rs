//! `create subscription`: checks both databases, starts capture, and orders the copy.
//!
//! The primary is held throughout, so every change after the subscription's start is
//! captured and routed with the subscription in force. The copy's snapshot comes later still, and
//! the replicate drops what that already holds: no gap, and no overlap.

use std::sync::Arc;

use crate::catalog::{
    Connection, Contents, Definition, Feed, FeedState, Subscription, SubscriptionStatus,
};
use crate::change::Table;
use crate::db::{Arrangement, Listed, Replicate};
use crate::engine::logins::permissions;
use crate::engine::{Call, connection, definition, resync, switches};
use crate::error::{Code, Error, Result};
use crate::pipeline::source::{self, Order};
use crate::pipeline::{Filter, Projection, Turn, demands, feeds};
use crate::rcl::{CreateSubscription, Materialization, Permission};

/// One table of the new subscription.
struct Planned {
    source: String,
    state: FeedState,
    /// The feed of this same definition that the subscription joins.
    joins: Option<u64>,
    /// The database subscription's feed that it takes over from.
    overrides: Option<u64>,
}

struct Planner<'a> {
    contents: &'a Contents,
    command: &'a CreateSubscription,
    materialization: Materialization,
    definition: &'a Definition,
    replicate: &'a Connection,
    database: Box<dyn Replicate>,
    notices: Vec<String>,
}

pub fn create(call: &mut Call<'_>, command: &CreateSubscription) -> Result<()> {
    let name = &command.subscription;
    let contents = call.contents();
    let definition = Arc::clone(contents.definition(&name.definition)?);
    let replicate = switches::replicate(&contents, &name.replicate)?;
    let primary = switches::primary(&contents, &contents.primary_of(definition.id).name)?;
    contents.check_not_a_pairs_own(definition.id)?;
    check_request(&contents, command, &definition)?;
    connection::check_distinct(primary, replicate)?;

    if primary.upstream.is_some() {
        permissions::check(call.pipeline, call.caller, &[Permission::CreateObject])?;
    }
    let materialization = materialization(command, primary)?;

    source::hold(call.pipeline, primary);
    let contents = call.contents();
    let tables = definition::list_tables(call, primary)?;
    let url = call.pipeline.url_of(replicate);
    let mut database = url.open_replicate(replicate.owner(), call.patience())?;
    database.check_can_write()?;
    let mut planner = Planner {
        contents: &contents,
        command,
        materialization,
        definition: &definition,
        replicate,
        database,
        notices: Vec::new(),
    };
    let plan = planner.plan(&tables)?;

    call.say(format!(
        "Subscription '{}' is in the process of being created.",
        name.name
    ));
    if planner.database.drop_inherited_capture(primary.identity)? {
        call.say(format!(
            "{} is a file copy of the primary: removed the capture triggers that came with it.",
            replicate.name
        ));
    }
    let catalog = &call.pipeline.catalog;
    let mut order = Order::for_present_subscriptions(call.pipeline, primary.id)?;
    demands::add_subscription(
        &mut order.wants,
        catalog,
        &contents,
        definition.id,
        replicate.id,
    )?;
    if needs_whole_rows(call, command, &definition, replicate, &tables)? {
        order.whole_rows.push(definition.id);
    }
    if !primary.can_copy() {
        // There is no resync for a program, so this is the way out of a loss.
        let applied = planner.database.progress()?.commits;
        order.seen = applied.get(&primary.identity).copied().unwrap_or_default();
        order.may_start_afresh = true;
    }
    let _turn = Turn::to_subscribe(call.pipeline, primary, &call.patience())?;
    let arrangement = source::arrange(call.pipeline, primary.id, &order, call.patience())?;
    if !primary.can_copy() {
        resync::empty_damaged_outbound_queue(call, replicate.id)?;
    }
    if let Some(added) = &arrangement.added {
        call.say(format!("Added to {}: {added}.", primary.name));
    }
    call.notices.append(&mut planner.notices);
    if materialization != Materialization::None {
        resync::warn_of_skipped_delay(call, replicate)?;
    } else if command.materialization != Materialization::None {
        call.say(format!(
            "{} takes LTL and has no rows to copy, so this begins with its next commit.",
            primary.name
        ));
    }

    let subscription = Subscription {
        id: Contents::next_id(&contents.subscriptions),
        name: name.name.clone(),
        definition: definition.id,
        replicate: replicate.id,
        filter: command.filter.clone(),

        start: arrangement.head.position,
        status: SubscriptionStatus::Valid,
    };
    call.pipeline
        .catalog
        .change(|draft| store(draft, subscription, &plan, &arrangement))?;
    if !primary.can_copy() {
        resync::say_what_else_is_stale(call);
    }
    Ok(())
}

/// The primary must log whole rows from the subscription's very first change.
fn needs_whole_rows(
    call: &Call<'_>,
    command: &CreateSubscription,
    definition: &Definition,
    replicate: &Connection,
    tables: &[Listed],
) -> Result<bool> {
    let covered = tables.iter().filter(|table| definition.covers(&table.name));
    let mut schemas = covered.filter_map(|table| table.schema.as_ref().ok());
    Ok(command.filter.is_some()
        || schemas.any(|schema| !Projection::uses_own_key(definition, &schema.description))
        || feeds::sends_whole_rows(&call.pipeline.catalog, definition, replicate.id)?)
}

fn materialization(command: &CreateSubscription, primary: &Connection) -> Result<Materialization> {
    match command.materialization {
        asked if primary.can_copy() => Ok(asked),
        Materialization::Truncate => Err(resync::nothing_to_copy(primary)),
        Materialization::Copy | Materialization::None => Ok(Materialization::None),
    }
}

fn check_request(
    contents: &Contents,
    command: &CreateSubscription,
    definition: &Definition,
) -> Result<()> {
    let name = &command.subscription;
    if let Ok(existing) = contents.subscription(name) {
        let text = format!("Subscription '{}' already exists.", existing.name);
        let hint = format!(
            "To replace its tables' rows, run: {}",
            contents.resync_subscription_command(existing)
        );
        return Err(Error::new(Code::AlreadyExists, text).with_hint(hint));
    }
    if definition.table_scope().is_some() {
        return Ok(());
    }
    if command.filter.is_some() {
        return Err(
            Error::new(Code::BadValue, "A database subscription takes no 'where'.").with_hint(
                "Filter a table with a replication definition and a subscription of its own.",
            ),
        );
    }
    match contents
        .subscriptions_of(definition.id, contents.connection(&name.replicate)?.id)
        .next()
    {
        Some(other) => Err(super::in_use(
            contents,
            &format!("At {}, definition '{}'", name.replicate, definition.name),
            other,
        )),
        None => Ok(()),
    }
}

fn store(
    draft: &mut Contents,
    subscription: Subscription,
    plan: &[Planned],
    arrangement: &Arrangement,
) -> Result<()> {
    let definition = Arc::clone(&draft.definitions[&subscription.definition]);
    let replicate = subscription.replicate;
    draft
        .subscriptions
        .insert(subscription.id, Arc::new(subscription));

    for planned in plan {
        let table = arrangement
            .tables
            .iter()
            .find(|table| table.description.name == planned.source);
        let table = table.ok_or_else(|| {
            Error::new(
                Code::Moved,
                format!("Table '{}' changed just now.", planned.source),
            )
            .with_hint("Run the command again.")
        })?;
        let feed = match planned.joins {
            Some(id) => Arc::clone(&draft.feeds[&id]),
            None => Arc::new(feeds::new_feed(
                &definition,
                &draft.connections[&replicate],
                table,
                arrangement.head,
                planned.state.clone(),
            )),
        };
        draft.feeds.retain(|id, _| Some(*id) != planned.overrides);
        draft.feeds.insert(feed.id, Arc::clone(&feed));
        match planned.state {
            FeedState::Replace => feeds::replace_target(draft, &feed),
            FeedState::Adopt => feeds::protect_target(draft, &feed),
            _ => {}
        }
    }
    Ok(())
}

impl Planner<'_> {
    fn plan(&mut self, tables: &[Listed]) -> Result<Vec<Planned>> {
        let primary = self.contents.primary_of(self.definition.id);
        if let Some(scope) = self.definition.table_scope() {
            let table = definition::find_table(tables, &scope.primary_table, primary)?;
            let target = scope.target_at(self.replicate);
            return Ok(Vec::from_iter(
                self.plan_table(&table.description, &target)?,
            ));
        }

        let mut plan = Vec::new();
        for table in tables
            .iter()
            .filter(|table| self.definition.covers(&table.name))
        {
            match &table.schema {
                Ok(schema) => plan.extend(self.plan_table(&schema.description, &table.name)?),
                Err(reason) => self.notices.push(format!(
                    "Table '{}' is not replicated, because {reason}.",
                    table.name
                )),
            }
        }
        Ok(plan)
    }

    fn plan_table(&mut self, source: &Table, target: &str) -> Result<Option<Planned>> {
        let mut planned = Planned {
            source: source.name.clone(),
            state: FeedState::Copy,
            joins: None,
            overrides: None,
        };
        let is_for_table = self.definition.table_scope().is_some();
        let mut predecessor = None;
        for feed in self.feeds_of_source(&source.name) {
            let same_target = feed.target.eq_ignore_ascii_case(target);
            let other_is_for_table = self.contents.definitions[&feed.definition]
                .table_scope()
                .is_some();
            let its_primary = self.contents.primary_of(feed.definition).id;
            if feed.replicate != self.replicate.id || its_primary != self.definition.primary {
                if same_target {
                    return Err(self.already_fed(&feed));
                }
            } else if feed.definition == self.definition.id {
                planned.joins = Some(feed.id);
            } else if is_for_table && !other_is_for_table {
                if same_target && self.materialization == Materialization::None {
                    let text = format!(
                        "Table '{target}' comes from a database subscription, whose queued \
                         changes would be lost."
                    );
                    let hint = if self.contents.primary_of(self.definition.id).can_copy() {
                        "Leave out 'without materialization': the table is then copied afresh as \
                         it is taken over."
                    } else {
                        "Drop the database subscription, and create it again after this one."
                    };
                    return Err(Error::new(Code::InUse, text).with_hint(hint));
                }
                planned.overrides = Some(feed.id);
                self.notices.push(format!(
                    "It takes table '{}' over from the database subscription.",
                    source.name
                ));
            } else if other_is_for_table && !is_for_table {
                self.notices.push(format!(
                    "Table '{}' is left to the subscription that it has of its own.",
                    source.name
                ));
                return Ok(None);
            } else if same_target {
                return Err(self.already_fed(&feed));
            }
            if same_target {
                predecessor = Some(feed);
            }
        }

        let has_rows = self.inspect_target(source, target)?;
        // Rows that an earlier subscription copied from this same table are ours to copy again.
        let rows_are_ours = predecessor.is_some_and(|feed| {
            feeds::target_is_replaceable(self.contents, &feed)
                && (feed.state != FeedState::Copy || !has_rows)
        });
        planned.state = match self.materialization {
            Materialization::None => FeedState::Adopt,
            Materialization::Truncate => FeedState::Replace,
            Materialization::Copy if rows_are_ours => {
                self.notices.push(format!(
                    "Table '{target}' is copied afresh, for all of its subscriptions."
                ));
                FeedState::Replace
            }
            Materialization::Copy if has_rows => return Err(self.has_rows(target)),
            Materialization::Copy if planned.joins.is_some() => FeedState::Replace,
            Materialization::Copy => FeedState::Copy,
        };
        Ok(Some(planned))
    }

    /// The feeds of this table into the replicate's database, through whichever connection.
    fn feeds_of_source(&self, source: &str) -> Vec<Arc<Feed>> {
        feeds::between_databases(self.contents, self.definition.primary, self.replicate.id)
            .filter(|feed| feed.source.eq_ignore_ascii_case(source))
            .cloned()
            .collect()
    }

    /// Checks that the definition and the filter fit both tables, and says if the target has rows.
    fn inspect_target(&mut self, source: &Table, target: &str) -> Result<bool> {
        let (layout, _) = Projection::layout(self.definition, source)?;
        if let Some(condition) = &self.command.filter {
            Filter::bind(condition, source)?;
        }
        let Some(existing) = self.database.inspect(target)? else {
            return Ok(false);
        };
        for column in &layout.columns {
            if !existing
                .columns
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&column.name))
            {
                let text = format!(
                    "Table '{target}' at {} has no column '{}'.",
                    self.replicate.name, column.name
                );
                let hint = "Add the column there, or list the columns to replicate in a \
                     replication definition.";
                return Err(Error::new(Code::UnknownObject, text).with_hint(hint));
            }
        }
        Ok(existing.has_rows)
    }

    fn has_rows(&self, target: &str) -> Error {
        let text = format!(
            "Table '{target}' at {} already has rows, and a copy destroys none unasked.",
            self.replicate.name
        );
        Error::new(Code::TableHasRows, text).with_hint(
            "To keep them, end the command with: without materialization\n\
             ('resync subscription' can replace them later.)\n\
             To replace them now, end it with: init replicate table with truncate",
        )
    }

    fn already_fed(&self, feed: &Feed) -> Error {
        let table = feeds::describe(self.contents, feed);
        let definition = &self.contents.definitions[&feed.definition].name;
        let text = format!(
            "{table} already goes to '{}' at {}, by definition '{definition}'.",
            feed.target, self.contents.connections[&feed.replicate].name
        );
        Error::new(Code::InUse, text)
            .with_hint("Drop that subscription first, or send the table to another name.")
    }
}
