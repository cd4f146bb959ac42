//! What is known about a counter before it counts, and the macro that declares a module's.

use std::any::Any;
use std::sync::Arc;

use super::meter::{Class, Reading, Sampling};
use super::table::NEWER_NAMES;
use super::tally::rounded;

const NANOS_PER_HUNDREDTH: f64 = 1e7;

/// The bits of `counter_status`.
pub mod status {
    pub const NONE: u32 = 0;
    pub const INTRUSIVE: u32 = 0x001;
    pub const INTERNAL: u32 = 0x002;
    pub const SYSMON: u32 = 0x004;
    pub const MUST_SAMPLE: u32 = 0x008;
    pub const NO_RESET: u32 = 0x010;
    pub const DURATION: u32 = 0x020;
    pub const RATE: u32 = 0x040;
    pub const KEEP_OLD: u32 = 0x080;
    pub const CONFIGURE: u32 = 0x100;

    /// Each bit, its name and its effect.
    #[rustfmt::skip]
    pub const ALL: &[(u32, &str, &str)] = &[
        (INTRUSIVE, "intrusive", "Counts only while stats_intrusive_counter is on."),
        (INTERNAL, "internal", "Feeds other counters, and is left out of the RSSD."),
        (SYSMON, "sysmon", "Is reported by sysmon."),
        (MUST_SAMPLE, "must_sample", "Counts even while stats_sampling is off."),
        (NO_RESET, "no_reset", "Keeps its value through a reset."),
        (DURATION, "duration", "Is a time, in hundredths of a second with a fraction."),
        (RATE, "rate", "Is an amount per second."),
        (KEEP_OLD, "keep_old", "Has its value from before the last reset kept."),
        (CONFIGURE, "configure", "Mirrors a parameter. No counter does; see admin config."),
    ];
}

/// The numbers are those of `counter_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Total = 1,
    Last = 2,
    Maximum = 3,
    Average = 4,
}

#[derive(Debug)]
pub struct Counter {
    pub id: u32,
    /// The display name.
    pub name: &'static str,
    pub kind: Kind,
    pub status: u32,
    /// A few words, which follow the module's name in `counter_name`.
    pub title: &'static str,
    pub description: &'static str,
    /// The name and class of the meter that it reads. `None` if it has nothing to count here.
    pub meter: Option<(&'static str, Class)>,
}

#[derive(Debug)]
pub struct Module {
    pub name: &'static str,
    pub description: &'static str,
    /// In the order of their declarations. `by_id` gives the order that users see.
    pub counters: &'static [Counter],
}

/// The meters of one instance of a module, such as the DSI of one connection.
pub trait Meters: Any + Send + Sync {
    fn module() -> &'static Module
    where
        Self: Sized;

    fn new(sampling: &Arc<Sampling>) -> Self
    where
        Self: Sized;

    /// One reading for each of the module's counters. Each meter's peak starts afresh.
    fn take_readings(&self) -> Vec<Reading>;
}

impl Counter {
    pub fn has(&self, bits: u32) -> bool {
        self.status & bits != 0
    }

    /// Also by the name that later releases of RCL gave it.
    pub fn is_named(&self, name: &str) -> bool {
        let is_newer =
            |&(id, newer): &(u32, &str)| id == self.id && newer.eq_ignore_ascii_case(name);
        self.name.eq_ignore_ascii_case(name) || NEWER_NAMES.iter().any(is_newer)
    }

    /// A meter's value as users see it, which for a time is in hundredths of a second.
    pub fn in_unit(&self, value: f64) -> f64 {
        if self.has(status::DURATION) {
            rounded(value / NANOS_PER_HUNDREDTH)
        } else {
            rounded(value)
        }
    }

    /// The names of its status bits.
    pub fn status_names(&self) -> impl Iterator<Item = &'static str> {
        let set = status::ALL.iter().filter(|&&(bit, ..)| self.has(bit));
        set.map(|&(_, name, _)| name)
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Module {
    pub fn by_id(&self) -> Vec<&'static Counter> {
        let mut counters: Vec<&Counter> = self.counters.iter().collect();
        counters.sort_by_key(|counter| counter.id);
        counters
    }

    /// Its `counter_name`.
    pub fn full_name(&self, counter: &Counter) -> String {
        format!("{}: {}", self.name, counter.title)
    }
}

/// Makes a struct with one field a meter, and the module that describes it.
///
/// A row is a counter's id, display name, kind, status, title and description.
macro_rules! module {
    (
        $instance:ident $module:literal, $about:literal;
        $($field:ident: $meter:ident {
            $($id:literal $name:literal $kind:ident, $status:expr, $title:literal, $text:literal;)+
        })*
        $(_: Nothing {
            $($idle_id:literal $idle_name:literal $idle_kind:ident, $idle_status:expr,
                $idle_title:literal, $reason:literal;)+
        })?
    ) => {
        #[doc = $about]
        pub struct $instance {
            $(pub $field: $crate::counters::$meter,)*
        }

        impl $instance {
            pub const MODULE: &'static $crate::counters::Module = &$crate::counters::Module {
                name: $module,
                description: $about,
                counters: &[
                    $($($crate::counters::Counter {
                        id: $id,
                        name: $name,
                        kind: $crate::counters::Kind::$kind,
                        status: $status,
                        title: $title,
                        description: $text,
                        meter: Some((stringify!($field), $crate::counters::Class::$meter)),
                    },)+)*
                    $($($crate::counters::Counter {
                        id: $idle_id,
                        name: $idle_name,
                        kind: $crate::counters::Kind::$idle_kind,
                        status: $idle_status,
                        title: $idle_title,
                        description: concat!("Nothing to count here: ", $reason),
                        meter: None,
                    },)+)?
                ],
            };
        }

        impl $crate::counters::Meters for $instance {
            fn module() -> &'static $crate::counters::Module {
                Self::MODULE
            }

            fn new(_sampling: &std::sync::Arc<$crate::counters::meter::Sampling>) -> Self {
                $instance {
                    $($field: $crate::counters::$meter::new(_sampling, &[$($status),+]),)*
                }
            }

            fn take_readings(&self) -> Vec<$crate::counters::meter::Reading> {
                let mut readings = Vec::new();
                $(readings.extend([self.$field.take_reading(); [$($id),+].len()]);)*
                readings.resize(Self::MODULE.counters.len(), Default::default());
                readings
            }
        }
    };
}
pub(super) use module;
