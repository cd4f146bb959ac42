//! Error classes, function strings, and the other ways to change what a replicate is sent.

mod actions;
mod conversions;
mod strings;
mod whole_rows;

use std::sync::Arc;

pub use conversions::check as check_conversions;
pub use whole_rows::following;

use super::Call;
use crate::catalog::{Class, Contents, is_stock_class, unknown};
use crate::error::{Code, Error, Result};
use crate::rcl::{self, ClassCommand, ClassKind};

pub fn run(call: &mut Call<'_>, command: &ClassCommand) -> Result<()> {
    match command {
        ClassCommand::Create { kind, name, model } => {
            call.reconfigure(|call| create(call, *kind, name, model.as_deref()))
        }
        ClassCommand::Drop(kind, name) => call.reconfigure(|call| drop(call, *kind, name)),
        ClassCommand::Assign {
            action,
            class,
            errors,
        } => call.reconfigure(|call| actions::assign(call, *action, class, errors)),
        ClassCommand::String(function, change) => {
            following(call, |call| strings::change(call, function, change))
        }
        ClassCommand::Autocorrection {
            is_on,
            definition,
            replicate,
        } => following(call, |call| {
            conversions::autocorrect(call, *is_on, definition, replicate)
        }),
        ClassCommand::SetForTable(replicate, table, setting) => following(call, |call| {
            conversions::set_for_table(call, replicate, table, setting)
        }),
        ClassCommand::HelpError(code) => actions::show(call, code.as_deref()),
        ClassCommand::HelpStrings(subject) => strings::show(call, subject.as_deref()),
        ClassCommand::TableConfig(replicate, filter) => conversions::show(call, replicate, filter),
    }
}

pub fn check_exists(contents: &Contents, kind: ClassKind, name: &str) -> Result<()> {
    if is_stock_class(name) || contents.find_class(kind, name).is_some() {
        return Ok(());
    }
    let alike = contents.classes.values().filter(|class| class.kind == kind);
    let remedy = format!(
        "Create it first, with: create {} {}",
        kind.words(),
        rcl::identifier(name)
    );
    Err(unknown(
        "Class",
        name,
        alike.map(|class| class.name.clone()).collect(),
        &remedy,
    ))
}

/// A stock class gets its row now, if it has none.
fn edit<T>(
    draft: &mut Contents,
    kind: ClassKind,
    name: &str,
    edit: impl FnOnce(&mut Class) -> Result<T>,
) -> Result<T> {
    check_exists(draft, kind, name)?;
    let mut class = match draft.find_class(kind, name) {
        Some(class) => Class::clone(class),
        None => Class::new(draft, kind, &name.to_ascii_lowercase()),
    };
    let outcome = edit(&mut class)?;
    draft.classes.insert(class.id, Arc::new(class));
    Ok(outcome)
}

fn create(call: &mut Call<'_>, kind: ClassKind, name: &str, model: Option<&str>) -> Result<()> {
    call.pipeline.catalog.change(|draft| {
        if check_exists(draft, kind, name).is_ok() {
            return Err(Error::new(
                Code::AlreadyExists,
                format!("Class '{name}' already exists."),
            )
            .with_hint("Choose another name. Those that begin with rs_ are the stock classes'."));
        }

        let mut class = Class::new(draft, kind, name);
        if let Some(model) = model {
            check_exists(draft, kind, model)?;
            match (kind, draft.find_class(kind, model)) {
                (ClassKind::FunctionString, _) => class.parent = Some(model.to_owned()),
                (ClassKind::Error, Some(template)) => class.actions.clone_from(&template.actions),
                (ClassKind::Error, None) => {}
            }
        }
        draft.classes.insert(class.id, Arc::new(class));
        Ok(())
    })?;
    call.say(format!("The {} '{name}' is created.", kind.words()));
    Ok(())
}

fn drop(call: &mut Call<'_>, kind: ClassKind, name: &str) -> Result<()> {
    call.pipeline.catalog.change(|draft| {
        check_exists(draft, kind, name)?;
        if is_stock_class(name) {
            return Err(Error::new(
                Code::BadValue,
                format!("'{name}' is a stock class, and cannot be dropped."),
            ));
        }
        check_unused(draft, kind, name)?;
        draft
            .classes
            .retain(|_, class| class.kind != kind || !class.name.eq_ignore_ascii_case(name));
        Ok(())
    })?;
    call.say(format!("The {} '{name}' is dropped.", kind.words()));
    Ok(())
}

fn check_unused(contents: &Contents, kind: ClassKind, name: &str) -> Result<()> {
    let is_it = |other: &String| other.eq_ignore_ascii_case(name);
    let in_use =
        |user: String| Error::new(Code::InUse, format!("Class '{name}' is used by {user}."));

    for (id, treatment) in &contents.treatments {
        let uses_it = match kind {
            ClassKind::Error => {
                is_it(&treatment.error_class) || is_it(&treatment.server_error_class)
            }
            ClassKind::FunctionString => is_it(&treatment.function_class),
        };
        if uses_it {
            let connection = &contents.connections[id].name;
            let hint = format!(
                "First give it another: alter connection to {connection} set {} CLASS",
                kind.words()
            );
            return Err(in_use(format!("connection {connection}")).with_hint(hint));
        }
    }

    let mut alike = contents.classes.values().filter(|class| class.kind == kind);
    match alike.find(|class| class.parent.as_ref().is_some_and(is_it)) {
        Some(child) => Err(in_use(format!("class '{}'", child.name)).with_hint("Drop that first.")),
        None => Ok(()),
    }
}
