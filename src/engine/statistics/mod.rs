//! `admin statistics`, `admin stats` and their kin.
//!
//! `counters` picks the counters and the period, and `wide` or `tall` lays them out.

mod counters;
mod flushing;
mod request;
mod saving;
mod server;
mod sysmon;
mod tall;
mod wide;

use jiff::Timestamp;

use super::{Call, configure};
use crate::catalog::parameters::STATS_INTRUSIVE_COUNTER;
use crate::clock;
use crate::counters::Report;
use crate::error::Result;
use crate::rcl::{Setting, Statistics};

pub use request::find_module;

pub fn run(call: &mut Call<'_>, command: Statistics) -> Result<()> {
    match command {
        Statistics::Counters(request) => return counters::run(call, &request),
        Statistics::Previous(names) => return counters::previous(call, &names),
        Statistics::Reset => {
            call.pipeline.counters.reset();
            call.say("The counters are reset.");
        }
        Statistics::FlushStatus => return call.report(flushing::status),
        Statistics::SetFlushing {
            scope,
            module,
            is_on,
        } => return flushing::set(call, &scope, module.as_deref(), is_on),
        Statistics::Intrusive(is_on) => {
            let setting = Setting {
                name: STATS_INTRUSIVE_COUNTER.name.to_owned(),
                value: on_or_off(is_on).to_owned(),
            };
            return call.reconfigure(|call| configure::server(call, &setting));
        }
        Statistics::MessageDelivery => server::message_delivery(call),
        Statistics::Memory => return server::memory(call),
        Statistics::MemoryInUse => return server::memory_in_use(call),
        Statistics::Backlog => call.report(tall::backlog),
        Statistics::Rates(unit) => call.report(|call| tall::rates(call, unit)),
        Statistics::SaveStatus => saving::status(call),
        Statistics::CancelSave => saving::cancel(call),
    }
    Ok(())
}

fn since_reset(call: &Call<'_>) -> Report {
    call.pipeline.measure();
    call.pipeline.counters.since_reset()
}

fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

/// As the reports show a time: `07/10/03 12:17:59 PM`.
fn report_time(time: Timestamp) -> String {
    let local = clock::to_local(time);
    local.strftime("%m/%d/%y %I:%M:%S %p").to_string()
}
