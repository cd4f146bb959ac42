//! The counters, the commands that report and save them, and the parameters that show in them.

mod every_counter;
mod exact;
mod history;
mod names;
mod periods;
mod readings;
mod status_bits;
mod tuning;
mod workload;
