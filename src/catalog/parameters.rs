//! Every parameter, declared once. A changed value acts at once.

use super::unsupported_parameters as unsupported;
use crate::error::{Code, Error, Result};

pub struct Parameter {
    pub name: &'static str,
    /// Whether a connection may have a value of its own.
    pub per_connection: bool,
    pub values: Values,
    pub default: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy)]
pub enum Values {
    OnOff,
    /// From the first to the second, both included.
    Integer(i64, i64),
}

macro_rules! parameters {
    ($($constant:ident: $name:literal, $scope:ident, $values:expr, $default:literal, $description:literal;)*) => {
        $(
            #[doc = $description]
            pub const $constant: Parameter = Parameter {
                name: $name,
                per_connection: $scope,
                values: $values,
                default: $default,
                description: $description,
            };
        )*

        pub const ALL: &[Parameter] = &[$($constant,)*];
    };
}

const SERVER_ONLY: bool = false;
const PER_CONNECTION: bool = true;
const INT_MAX: i64 = i32::MAX as i64;

parameters! {
    DSI_MAX_XACTS_IN_GROUP: "dsi_max_xacts_in_group", PER_CONNECTION, Values::Integer(1, 1000), "1000",
        "Most transactions that the DSI commits together. A group never waits for more to arrive.";
    DSI_XACT_GROUP_SIZE: "dsi_xact_group_size", PER_CONNECTION, Values::Integer(-1, INT_MAX), "4194304",
        "Bytes of row data after which a group takes no further transaction. -1 turns grouping off.";
    LOG_MAX_SIZE: "log_max_size", SERVER_ONLY, Values::Integer(4096, INT_MAX), "10485760",
        "Bytes at which the server log becomes repsh.log.1, in place of the one before.";
    POLL_SLEEP_TIMER: "poll_sleep_timer", PER_CONNECTION, Values::Integer(1, 3_600_000), "50",
        "Longest wait, in milliseconds, between two looks at an idle primary.";
    REPLICATE_MINIMAL_COLUMNS: "replicate_minimal_columns", PER_CONNECTION, Values::OnOff, "on",
        "An update carries only its key and the changed columns. Off at either end sends whole rows.";
    SCHEDULE_ENABLE: "schedule_enable", SERVER_ONLY, Values::OnOff, "on",
        "Schedules run. Off holds them all back, and what falls due meanwhile is not run later.";
    SCHEDULE_TIMEOUT: "schedule_timeout", SERVER_ONLY, Values::Integer(1, 86_400), "300",
        "Seconds after which a scheduled script or command is stopped.";
    SQT_MAX_CACHE_SIZE: "sqt_max_cache_size", PER_CONNECTION, Values::Integer(0, INT_MAX), "20971520",
        "Bytes of open transactions that the sorter holds. A larger one is read from the queue twice.";
}

/// Case and underscores do not count, so `pollSleepTimer` finds `poll_sleep_timer`.
pub fn find(name: &str) -> Result<&'static Parameter> {
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let typed = letters(name);
    if let Some(parameter) = ALL.iter().find(|known| letters(known.name) == typed) {
        return Ok(parameter);
    }

    let is_unsupported = unsupported::NAMES
        .iter()
        .any(|known| letters(known) == typed);
    if is_unsupported || typed.starts_with(&letters(unsupported::PER_TABLE_PREFIX)) {
        let text = format!("Parameter '{name}' is not supported.");
        return Err(Error::new(Code::NotSupported, text)
            .with_hint("'help parameters' lists those that repsh has."));
    }
    let names = ALL.iter().map(|parameter| parameter.name.to_owned());
    Err(super::unknown("Parameter", name, names.collect(), ""))
}

impl Parameter {
    /// The value as it is stored, if it is legal.
    pub fn check(&self, value: &str) -> Result<String> {
        let typed = value.trim().to_ascii_lowercase();
        let legal = match self.values {
            Values::OnOff => Some(typed).filter(|typed| typed == "on" || typed == "off"),
            Values::Integer(least, most) => {
                let number = typed.parse::<i64>().ok();
                number
                    .filter(|number| (least..=most).contains(number))
                    .map(|number| number.to_string())
            }
        };
        legal.ok_or_else(|| {
            Error::new(
                Code::BadValue,
                format!("'{value}' is not a legal value for {}.", self.name),
            )
            .with_detail(self.description)
            .with_hint(format!("Legal values are: {}", self.legal_values()))
        })
    }

    pub fn legal_values(&self) -> String {
        match self.values {
            Values::OnOff => "on,off".to_owned(),
            Values::Integer(least, most) => format!("{least}..{most}"),
        }
    }

    pub fn datatype(&self) -> &'static str {
        match self.values {
            Values::OnOff => "string",
            Values::Integer(..) => "integer",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_in_any_spelling() {
        for name in ["poll_sleep_timer", "POLL_SLEEP_TIMER", "pollSleepTimer"] {
            assert_eq!(find(name).unwrap().name, POLL_SLEEP_TIMER.name);
        }
    }

    #[test]
    fn a_parameter_that_repsh_lacks_is_not_taken_for_a_slip() {
        let others = [
            "sts_cache_size",
            "rollbackLookAhead",
            "sts_full_cache_rs_users",
        ];
        for name in unsupported::NAMES.iter().chain(&others) {
            let is_refused = find(name).is_err_and(|error| error.is(Code::NotSupported));
            assert!(is_refused, "{name}");
        }
        assert!(find("dsi_timr").is_err_and(|error| error.is(Code::UnknownObject)));
    }
}
