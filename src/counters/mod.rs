//! Counters. Each is declared once, in `table.rs`, and counted where the work happens.
//!
//! Totals only grow while an engine runs, so no reader can disturb another.

mod table;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use table::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Total = 1,
    Last = 2,
    Maximum = 3,
    Average = 4,
}

pub struct Declaration {
    pub id: u32,
    pub name: &'static str,
    pub kind: Kind,
    pub description: &'static str,
}

pub struct Module {
    pub name: &'static str,
    pub counters: &'static [Declaration],
}

/// The counters of one instance of a module, such as the DSI of one connection.
pub trait Instance {
    fn module(&self) -> &'static Module;

    /// In the order of the module's declarations.
    fn values(&self) -> Vec<u64>;
}

#[derive(Default)]
pub struct Total(AtomicU64);

impl Total {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn increment(&self) {
        self.add(1);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Last(AtomicU64);

impl Last {
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Maximum(AtomicU64);

impl Maximum {
    pub fn observe(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Average {
    sum: Total,
    observations: Total,
}

impl Average {
    pub fn observe(&self, value: u64) {
        self.sum.add(value);
        self.observations.increment();
    }

    pub fn get(&self) -> u64 {
        self.sum
            .get()
            .checked_div(self.observations.get())
            .unwrap_or(0)
    }
}

/// Makes, for each module, a struct with one field a counter, and its entry in `MODULES`.
macro_rules! counters {
    ($(module $instance:ident $module:literal {
        $($field:ident: $kind:ident, $id:literal, $name:literal, $description:literal;)*
    })*) => {
        $(
            #[derive(Default)]
            pub struct $instance {
                $(#[doc = $description] pub $field: super::$kind,)*
            }

            impl $instance {
                const MODULE: super::Module = super::Module {
                    name: $module,
                    counters: &[$(super::Declaration {
                        id: $id,
                        name: $name,
                        kind: super::Kind::$kind,
                        description: $description,
                    },)*],
                };
            }

            impl super::Instance for $instance {
                fn module(&self) -> &'static super::Module {
                    &Self::MODULE
                }

                fn values(&self) -> Vec<u64> {
                    vec![$(self.$field.get(),)*]
                }
            }
        )*

        pub const MODULES: &[super::Module] = &[$($instance::MODULE,)*];
    };
}
use counters;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_ascend_within_a_module_and_never_repeat() {
        let mut seen = std::collections::HashSet::new();
        for module in MODULES {
            assert!(
                module.counters.is_sorted_by_key(|counter| counter.id),
                "{}",
                module.name
            );
            for counter in module.counters {
                assert!(seen.insert(counter.id), "{} is taken twice", counter.id);
            }
        }
    }
}
