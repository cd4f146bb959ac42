//! Setting parameters, for the server or for one connection.

use super::Call;
use crate::catalog::parameters::{self, LOG_MAX_SIZE};
use crate::catalog::{Contents, SERVER};
use crate::error::{Code, Error, Result};
use crate::rcl::Setting;

pub fn server(call: &mut Call<'_>, setting: &Setting) -> Result<()> {
    let notice = call
        .pipeline
        .catalog
        .change(|draft| set(draft, SERVER, setting))?;
    call.pipeline
        .log
        .set_bytes_max(call.contents().number(&LOG_MAX_SIZE, SERVER));
    call.say(notice);
    Ok(())
}

/// Sets a parameter for `owner`, a connection or the server, and returns what to tell the user.
pub fn set(draft: &mut Contents, owner: u64, setting: &Setting) -> Result<String> {
    let parameter = parameters::find(&setting.name)?;
    let (name, value) = (parameter.name, parameter.check(&setting.value)?);
    if owner != SERVER && !parameter.per_connection {
        return Err(Error::new(
            Code::BadValue,
            format!("Parameter '{name}' applies to the whole server."),
        )
        .with_hint(format!(
            "Run: configure replication server set {name} to '{value}'"
        )));
    }
    draft.settings.insert((owner, name.to_owned()), value);
    Ok(format!("Config parameter '{name}' is modified."))
}
