//! What can fill each kind of place in a command: modules, counters, parameters and their values.

use super::{Candidate, Request, files, objects};
use crate::catalog::parameters::{self, Values};
use crate::counters::{MODULES, Module};
use crate::rcl::completion::Slot;

const SQLITE_SCHEME: &str = "sqlite:";

/// What `rs_helpcounter` takes in place of a name.
const COUNTER_STATUSES: &[(&str, &str)] = &[
    ("configure", "Counters that hold the value of a parameter."),
    ("duration", "Counters that measure time."),
    ("internal", "Counters for the server's own use."),
    ("intrusive", "Counters that cost time to keep."),
    ("keep_old", "Counters that keep their previous value too."),
    ("must_sample", "Counters that are always sampled."),
    ("no_reset", "Counters that are never reset."),
    ("rate", "Counters that measure a rate."),
    ("sysmon", "Counters that sysmon reports."),
];

const COUNTER_DETAILS: &[(&str, &str)] = &[
    ("type", "Each counter's type and status."),
    ("short", "Each counter's description."),
    ("long", "All that is known of each counter."),
];

pub fn fill(slot: Slot, request: &Request<'_>) -> Vec<Candidate> {
    let (outlook, quote) = (&request.outlook, request.partial.quote);
    let is_helpcounter = outlook.starts_with("rs_helpcounter");

    match slot {
        Slot::Module => modules(quote),
        Slot::Counter if is_helpcounter => {
            let statuses = described(COUNTER_STATUSES, quote);
            [modules(quote), statuses, all_counters(quote)].concat()
        }
        Slot::Argument if is_helpcounter && outlook.words.len() == 3 => {
            described(COUNTER_DETAILS, quote)
        }
        Slot::Counter => counters(outlook.filled(Slot::Module), quote),
        Slot::Parameter => parameter_names(request),
        // The optional `to` comes first, unless the value has been begun.
        Slot::ParameterValue | Slot::Url if quote.is_none() && outlook.keywords.contains(&"to") => {
            Vec::new()
        }
        Slot::ParameterValue => parameter_values(request),
        Slot::Url => urls(request),
        _ => objects::fill(slot, request),
    }
}

fn described(words: &[(&str, &str)], quote: Option<char>) -> Vec<Candidate> {
    let candidate =
        |&(word, meaning): &(&str, &str)| Candidate::name(word, quote).described(meaning);
    words.iter().map(candidate).collect()
}

fn modules(quote: Option<char>) -> Vec<Candidate> {
    let candidate = |module: &Module| Candidate::name(&module.name.to_lowercase(), quote);
    MODULES.iter().map(candidate).collect()
}

fn counters(module: Option<&str>, quote: Option<char>) -> Vec<Candidate> {
    let Some(name) = module.filter(|name| !name.eq_ignore_ascii_case("all_modules")) else {
        return all_counters(quote);
    };
    MODULES
        .iter()
        .filter(|module| module.name.eq_ignore_ascii_case(name))
        .flat_map(|module| module.counters)
        .map(|counter| Candidate::name(counter.name, quote).described(counter.description))
        .collect()
}

fn all_counters(quote: Option<char>) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for module in MODULES {
        for counter in module.counters {
            let description = format!("{}: {}", module.name, counter.description);
            candidates.push(Candidate::name(counter.name, quote).described(description));
        }
    }
    candidates.sort_by(|first, second| first.key.cmp(&second.key));
    candidates
}

fn parameter_names(request: &Request<'_>) -> Vec<Candidate> {
    let outlook = &request.outlook;
    let is_for_server = outlook.starts_with("configure replication server")
        || (outlook.starts_with("admin config") && outlook.words.len() == 3);
    let is_for_connection = ["create", "alter", "configure", "admin config ,"]
        .iter()
        .any(|verb| outlook.starts_with(&format!("{verb} connection")));

    parameters::ALL
        .iter()
        .filter(|parameter| is_for_server || (is_for_connection && parameter.per_connection))
        .map(|parameter| {
            Candidate::name(parameter.name, request.partial.quote).described(parameter.description)
        })
        .collect()
}

fn parameter_values(request: &Request<'_>) -> Vec<Candidate> {
    let name = request.outlook.filled(Slot::Parameter).unwrap_or_default();
    let Ok(parameter) = parameters::find(name) else {
        return Vec::new();
    };
    // A range is shown by its ends.
    let mut values = match parameter.values {
        Values::OnOff => vec![("on".to_owned(), ""), ("off".to_owned(), "")],
        Values::Integer(least, most) => {
            vec![(least.to_string(), "least"), (most.to_string(), "most")]
        }
    };
    if values.iter().all(|(value, _)| value != parameter.default) {
        values.insert(1, (parameter.default.to_owned(), ""));
    }

    let candidate = |(value, note): (String, &str)| {
        let description = match (value == parameter.default, note) {
            (true, "") => "default".to_owned(),
            (true, _) => format!("{note}, and default"),
            (false, _) => note.to_owned(),
        };
        Candidate::value(&value, request.partial.quote).described(description)
    };
    values.into_iter().map(candidate).collect()
}

fn urls(request: &Request<'_>) -> Vec<Candidate> {
    let quote = request.partial.quote.unwrap_or('\'');
    let paths = match request.partial.text.strip_prefix(SQLITE_SCHEME) {
        Some(path) => files::starting_with(path),
        None => vec![String::new()],
    };

    let mut candidates = Vec::new();
    for path in paths {
        let mut candidate = Candidate::value(&format!("{SQLITE_SCHEME}{path}"), Some(quote));
        if !path.is_empty() {
            candidate.label = files::label(&path);
        }
        if path.is_empty() || path.ends_with('/') {
            candidate.leave_open(quote);
            candidate.is_finished = false;
        }
        candidates.push(candidate);
    }
    candidates
}
