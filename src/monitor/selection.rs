//! Which counters of which instances a report covers.

use super::Switches;
use crate::counters::{Counter, MODULES, Module, Report, Sample};
use crate::queue::Direction;

#[derive(Clone)]
pub struct Selection {
    pub modules: Vec<&'static Module>,
    pub counter_name: Option<&'static str>,
    /// Status bits that a counter must have.
    pub status: u32,
    /// The ids of the instances. `None` for all.
    pub instances: Option<Vec<u64>>,
    pub direction: Option<Direction>,
    switches: Switches,
}

impl Selection {
    pub fn everything() -> Self {
        Selection {
            modules: MODULES.to_vec(),
            counter_name: None,
            status: 0,
            instances: None,
            direction: None,
            switches: Switches::default(),
        }
    }

    /// Narrows it to what is switched on, unless nothing is.
    pub fn within(mut self, switches: &Switches) -> Self {
        self.switches = switches.clone();
        self
    }

    /// In the order of their ids.
    pub fn counters(&self, module: &'static Module) -> Vec<&'static Counter> {
        let mut counters = module.by_id();
        counters.retain(|counter| {
            counter.status & self.status == self.status
                && self.counter_name.is_none_or(|name| name == counter.name)
        });
        counters
    }

    pub fn samples<'r>(&self, report: &'r Report, module: &Module) -> Vec<&'r Sample> {
        let mut samples = self.samples_ignoring_switches(report, module);
        if self.is_narrowed_by_switches(report) {
            samples.retain(|sample| self.switches.is_on(sample.module, &sample.label));
        }
        samples
    }

    /// The modules that have instances which the switches leave out, and whether that is all.
    pub fn switched_off(&self, report: &Report) -> Vec<(&'static Module, bool)> {
        let mut left_out = Vec::new();
        for &module in &self.modules {
            let shown = self.samples(report, module).len();
            if shown < self.samples_ignoring_switches(report, module).len() {
                left_out.push((module, shown == 0));
            }
        }
        left_out
    }

    fn is_narrowed_by_switches(&self, report: &Report) -> bool {
        let is_on = |sample: &Sample| self.switches.is_on(sample.module, &sample.label);
        let has_no_instance = |module: &Module| report.samples.iter().all(|it| it.module != module);
        let mut modules = MODULES.iter();
        report.samples.iter().any(is_on)
            || modules.any(|module| has_no_instance(module) && self.switches.has_any_on(module))
    }

    fn samples_ignoring_switches<'r>(
        &self,
        report: &'r Report,
        module: &Module,
    ) -> Vec<&'r Sample> {
        let is_chosen = |sample: &&Sample| {
            let (label, instances) = (&sample.label, self.instances.as_ref());
            sample.module == module
                && instances.is_none_or(|ids| ids.contains(&label.id))
                && self.direction.is_none_or(|it| it as i64 == label.value)
        };
        report.samples.iter().filter(is_chosen).collect()
    }
}
