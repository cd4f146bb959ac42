//! `create`, `alter` and `drop user`, `grant`, `revoke` and `rs_helpuser`.

use std::time::Duration;

use super::passwords;
use crate::catalog::random_identity;
use crate::catalog::secrets::{ADMINISTRATOR, ADMINISTRATOR_ID, User};
use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::rcl::{Permission, UserCommand};
use crate::reply::{Cell, Column};
use crate::tds::login::USER_BYTES_MAX;

/// So that `verify password` is no quicker a way to guess than a login is.
const WRONG_PASSWORD_DELAY: Duration = Duration::from_secs(1);

pub fn run(call: &mut Call<'_>, command: &UserCommand) -> Result<()> {
    match command {
        UserCommand::Create { name, password } => create(call, name, password.as_deref()),
        UserCommand::Alter {
            name,
            password,
            old_password,
        } => alter(call, name, password.as_deref(), old_password.as_deref()),
        UserCommand::Drop(name) => drop(call, name),
        UserCommand::Grant(permission, name) => {
            let grant = |user: &mut User| user.permissions.extend([*permission]);
            call.pipeline
                .secrets
                .change(|draft| draft.edit_user(name, grant))?;
            call.say(format!("Permission granted to user '{name}'."));
            Ok(())
        }
        UserCommand::Revoke(permission, name) => revoke(call, *permission, name),
    }
}

fn create(call: &mut Call<'_>, name: &str, password: Option<&str>) -> Result<()> {
    if name.len() > USER_BYTES_MAX {
        let text = format!("A user's name has at most {USER_BYTES_MAX} bytes.");
        return Err(Error::new(Code::BadValue, text));
    }
    let user = User {
        id: random_identity(),
        name: name.to_owned(),
        password_hash: password.map(passwords::hash).transpose()?,
        permissions: Default::default(),
    };
    call.pipeline.secrets.change(|draft| {
        if let Some(existing) = draft.find_user(name) {
            let text = format!("User '{}' already exists.", existing.name);
            return Err(Error::new(Code::AlreadyExists, text)
                .with_hint("To change its password, use: alter user"));
        }
        draft.users.push(user);
        Ok(())
    })?;
    call.say(format!("User '{name}' is created."));
    say_who_cannot_log_in(call, name, password);
    Ok(())
}

fn alter(call: &mut Call<'_>, name: &str, password: Option<&str>, old: Option<&str>) -> Result<()> {
    let secrets = call.pipeline.secrets.current();
    let user = secrets.user(name)?;
    if old.is_some_and(|old| !passwords::is_right(user, old)) {
        std::thread::sleep(WRONG_PASSWORD_DELAY);
        let text = format!("That is not the present password of user '{}'.", user.name);
        return Err(Error::new(Code::PermissionDenied, text));
    }
    let hash = password.map(passwords::hash).transpose()?;
    let store = |user: &mut User| user.password_hash = hash;
    call.pipeline
        .secrets
        .change(|draft| draft.edit_user(name, store))?;
    call.say(format!("User '{}' is altered.", user.name));
    say_who_cannot_log_in(call, name, password);
    Ok(())
}

fn say_who_cannot_log_in(call: &mut Call<'_>, name: &str, password: Option<&str>) {
    if !call.engine.takes_logins() {
        call.say("Nobody can log in over the network until sa has a password.");
    } else if password.is_none() {
        call.say(format!("With no password, '{name}' cannot log in."));
    }
}

fn drop(call: &mut Call<'_>, name: &str) -> Result<()> {
    call.pipeline.secrets.change(|draft| {
        let id = draft.user(name)?.id;
        if id == ADMINISTRATOR_ID {
            return Err(Error::new(Code::BadValue, "User 'sa' cannot be dropped."));
        }
        draft.users.retain(|user| user.id != id);
        Ok(())
    })?;
    call.say(format!("User '{name}' is dropped."));
    Ok(())
}

fn revoke(call: &mut Call<'_>, permission: Permission, name: &str) -> Result<()> {
    if permission == Permission::Sa && name.eq_ignore_ascii_case(ADMINISTRATOR) {
        return Err(Error::new(
            Code::BadValue,
            "User 'sa' cannot lose that permission.",
        ));
    }
    let mut is_still_allowed = false;
    call.pipeline.secrets.change(|draft| {
        draft.edit_user(name, |user| {
            user.permissions.remove(&permission);
            is_still_allowed = user.may(permission);
        })
    })?;
    call.say(format!("Permission revoked from user '{name}'."));
    if is_still_allowed {
        call.say("The user still has sa, which allows everything.");
    }
    Ok(())
}

pub fn show(call: &mut Call<'_>, name: Option<&str>) -> Result<()> {
    let secrets = call.pipeline.secrets.current();
    let mut users = match name {
        Some(name) => vec![secrets.user(name)?],
        None => secrets.users.iter().collect(),
    };
    users.sort_by_key(|user| user.name.to_lowercase());

    let rows = users.into_iter().map(|user| {
        let granted: Vec<&str> = user.permissions.iter().map(|it| it.words()).collect();
        let granted = Some(granted.join(", ")).filter(|words| !words.is_empty());
        let has_password = match user.password_hash {
            Some(_) => "yes",
            None => "no",
        };
        let granted: Cell = granted.unwrap_or("no grants".to_owned()).into();
        vec![user.name.as_str().into(), granted, has_password.into()]
    });
    let columns =
        ["User Name", "Permission(s) Name", "Can Log In"].map(|name| Column::text(name, 0));
    call.fitted_table(columns.to_vec(), rows.collect());
    Ok(())
}
