//! `rs_dump_stats`: the saved samples, as the lines that the analysis spreadsheets import, or as
//! one table for a shell that prints CSV or JSON.

use jiff::Timestamp;

use crate::catalog::history::{Extent, SERIES_QUERY};
use crate::clock;
use crate::counters::rounded;
use crate::engine::{Call, rssd};
use crate::error::Result;
use crate::queue::{BLOCK_BYTES, SEGMENT_BYTES};
use crate::reply::{Cell, Reply, Sink};

pub fn run(call: &mut Call<'_>, comment: &str) -> Result<()> {
    let extent = call.pipeline.catalog.history_extent()?;
    if extent.is_none() {
        call.say(
            "No samples are saved. Run: configure replication server set stats_flush_rssd to 'on'",
        );
    }
    let mut rssd = rssd::open(call)?;
    if call.wants_data {
        return rssd.run(SERIES_QUERY, call.cancel, call.sink);
    }
    let Some(extent) = extent else {
        return Ok(());
    };

    header(comment, &extent)
        .into_iter()
        .for_each(|line| call.print(line));
    let mut lines = Lines {
        sink: call.sink,
        instance: Vec::new(),
        counter: Cell::Null,
    };
    rssd.run(SERIES_QUERY, call.cancel, &mut lines)
}

fn header(comment: &str, extent: &Extent) -> [String; 7] {
    let (first, last) = (
        clock::parse_utc(&extent.first),
        clock::parse_utc(&extent.last),
    );
    let seconds = first
        .zip(last)
        .map_or(0, |(first, last)| last.as_second() - first.as_second());
    let minutes_between = seconds as f64 / 60.0 / extent.samples.saturating_sub(1).max(1) as f64;
    [
        format!("Comment: {}", as_one_cell(comment)),
        local_time(&extent.first),
        local_time(&extent.last),
        extent.samples.to_string(),
        Cell::number(rounded(minutes_between)).to_string(),
        BLOCK_BYTES.to_string(),
        (SEGMENT_BYTES / BLOCK_BYTES as u64).to_string(),
    ]
}

/// Turns the rows of `SERIES_QUERY` into lines, with a heading for each instance and counter.
struct Lines<'a> {
    sink: &'a mut dyn Sink,
    instance: Vec<Cell>,
    counter: Cell,
}

impl Lines<'_> {
    fn print(&mut self, line: String) {
        self.sink.send(Reply::Message(line));
    }
}

impl Sink for Lines<'_> {
    fn send(&mut self, reply: Reply) {
        let Reply::Row(row) = reply else {
            return;
        };
        let [_, date, _, instance @ .., counter, full_name, name, value] = &row[..] else {
            return;
        };
        if instance != self.instance {
            self.instance = instance.to_vec();
            self.counter = Cell::Null;
            for cell in instance {
                self.print(cell_text(cell));
            }
        }
        if let [_, id, instance_value, _] = instance
            && *counter != self.counter
        {
            self.counter = counter.clone();
            self.print(cell_text(full_name));
            self.print(cell_text(name));
            self.print(format!(
                "{counter} , , {}, {}",
                cell_text(id),
                cell_text(instance_value)
            ));
        }
        self.print(format!(
            "{}, {}",
            local_time(&date.to_string()),
            cell_text(value)
        ));
    }
}

/// `May  6 2003  2:54:05:653AM`
fn local_time(utc: &str) -> String {
    let format = |time: Timestamp| {
        let local = clock::to_local(time);
        local.strftime("%b %e %Y %l:%M:%S:%3f%p").to_string()
    };
    clock::parse_utc(utc).map_or_else(|| as_one_cell(utc), format)
}

fn cell_text(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => as_one_cell(text),
        other => other.to_string(),
    }
}

/// The layout has no quoting, so text must not end its cell or its line, or pass for a formula.
fn as_one_cell(text: &str) -> String {
    let text = text.replace(|it: char| it == ',' || it.is_control(), " ");
    if text.trim_start().starts_with(['=', '+', '-', '@', '"']) {
        format!("'{text}")
    } else {
        text
    }
}
