//! `admin disk_space` and `rs_helppartition`.

use super::naming;
use crate::catalog::Contents;
use crate::engine::Call;
use crate::error::{Error, Result};
use crate::queue::{SEGMENT_BYTES, Usage};
use crate::reply::{Cell, Column};

/// What the home is listed as, while the queues use it.
const HOME_NAME: &str = "queues";

pub fn survey(call: &Call<'_>) -> Vec<Usage> {
    let pipeline = call.pipeline;
    pipeline.space.follow(&pipeline.catalog);
    pipeline.space.usage()
}

pub fn disk_space(call: &mut Call<'_>) -> Result<()> {
    let contents = call.contents();
    let is_limited = contents.partitions.values().any(|it| !it.is_dropped);
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for usage in survey(call) {
        let (path, id, is_dropped) = match &usage.partition {
            Some(partition) => (partition.path.clone(), partition.id, partition.is_dropped),
            None => (
                call.pipeline.home.queues().display().to_string(),
                Contents::next_id(&contents.partitions),
                is_limited,
            ),
        };
        let state = format!(
            "{}/{}//",
            if usage.absence.is_some() {
                "OFF-LINE"
            } else {
                "ON-LINE"
            },
            if is_dropped { "DROPPED" } else { "" }
        );
        rows.push(vec![
            path.into(),
            name_of(&usage).into(),
            id.into(),
            total_of(call, &usage)?.into(),
            used_of(&usage),
            state.into(),
        ]);
    }
    let columns = vec![
        Column::text("Partition", 0),
        Column::text("Logical", 7),
        Column::number("Part.Id", 7),
        Column::number("Total Segs", 10),
        Column::number("Used Segs", 9),
        Column::text("State", 10),
    ];
    call.fitted_table(columns, rows);
    Ok(())
}

pub fn help_partition(call: &mut Call<'_>, name: Option<&str>) -> Result<()> {
    let mut usages = survey(call);
    if let Some(name) = name {
        usages.retain(|usage| name_of(usage).eq_ignore_ascii_case(name));
        if usages.is_empty() {
            call.contents().partition(name)?;
        }
    }

    let mut rows = Vec::new();
    for usage in &usages {
        let size = total_of(call, usage)?;
        rows.push(vec![name_of(usage).into(), size.into(), used_of(usage)]);
    }
    let columns = vec![
        Column::text("Logical Name", 12),
        Column::number("Total Size (MB)", 15),
        Column::number("Segments Allocated (MB)", 23),
    ];
    call.fitted_table(columns, rows);
    if let Some(usage) = usages.first().filter(|_| name.is_some()) {
        list_queues(call, usage);
    }
    Ok(())
}

fn list_queues(call: &mut Call<'_>, usage: &Usage) {
    let contents = call.contents();
    let row = |queue, megabytes: Cell| vec![naming::describe(&contents, queue).into(), megabytes];
    let rows = match usage.partition.as_ref().filter(|_| usage.absence.is_some()) {
        Some(partition) => {
            let queues = call.pipeline.queues_in(partition).into_iter();
            queues.map(|queue| row(queue, Cell::Null)).collect()
        }
        None => {
            let queues = usage.queues.iter();
            queues
                .map(|&(queue, used)| row(queue, used.into()))
                .collect()
        }
    };
    let columns = vec![
        Column::text("Queue", 5),
        Column::number("Segments Allocated (MB)", 23),
    ];
    call.fitted_table(columns, rows);
}

fn name_of(usage: &Usage) -> &str {
    usage.partition.as_ref().map_or(HOME_NAME, |it| &it.name)
}

/// What an off-line partition holds is not known.
fn used_of(usage: &Usage) -> Cell {
    match usage.absence {
        Some(_) => Cell::Null,
        None => usage.megabytes().into(),
    }
}

/// The home has as much as its disk allows.
fn total_of(call: &Call<'_>, usage: &Usage) -> Result<u64> {
    if let Some(partition) = &usage.partition {
        return Ok(partition.megabytes);
    }
    let directory = call.pipeline.home.queues();
    let free = call.pipeline.disk.free_bytes(&directory);
    let free = free.map_err(|cause| Error::io("measure", &directory, cause))?;
    Ok(usage.megabytes() + free / SEGMENT_BYTES)
}
