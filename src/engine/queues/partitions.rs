//! `create partition`, `alter partition` and `drop partition`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::{Contents, Partition, random_identity};
use crate::engine::Call;
use crate::error::{Code, Error, Result};
use crate::queue::SEGMENT_BYTES;
use crate::rcl::identifier;

/// The least in which one primary and one replicate can pass a small transaction on.
const MEGABYTES_MIN: u64 = 6;
const MEGABYTES_MAX: u64 = 1024 * 1024;

pub fn create(call: &mut Call<'_>, name: &str, path: &str, megabytes: u64) -> Result<()> {
    let contents = call.contents();
    if let Some(other) = contents.find_partition(name) {
        let text = format!("Partition '{}' already exists.", other.name);
        let hint = match other.is_dropped {
            true => "It is dropped, and keeps its name until the queues have left it.".to_owned(),
            false => format!(
                "Enlarge it with: alter partition {} expand size = {megabytes}",
                identifier(&other.name)
            ),
        };
        return Err(Error::new(Code::AlreadyExists, text).with_hint(hint));
    }
    check_size(megabytes)?;

    let identity = random_identity();
    let (path, directory) = choose_directory(call, path, identity)?;
    let partition = Partition {
        id: Contents::next_id(&contents.partitions),
        identity,
        name: name.to_owned(),
        path,
        directory,
        megabytes,
        is_dropped: false,
    };
    call.pipeline.space.create_directory(&partition)?;
    store(call, |draft| {
        draft
            .partitions
            .insert(partition.id, Arc::new(partition.clone()));
    })?;
    call.say(format!("Partition '{name}' is added."));
    if !partition.directory.starts_with(&partition.path) {
        call.say(format!(
            "The file is left as it is. The segments go beside it, in '{}'.",
            partition.directory.display()
        ));
    }
    warn_of_small_disk(call, &partition, megabytes);
    Ok(())
}

pub fn expand(call: &mut Call<'_>, name: &str, megabytes: Option<u64>) -> Result<()> {
    let partition = kept(call, name)?;
    let Some(megabytes) = megabytes.filter(|&it| it > 0) else {
        let text = "A partition can only be enlarged, by a megabyte or more.";
        return Err(Error::new(Code::BadValue, text).with_hint(format!(
            "For example: alter partition {} expand size = 100",
            identifier(&partition.name)
        )));
    };
    let size = partition.megabytes.saturating_add(megabytes);
    check_size(size)?;
    store(call, |draft| {
        draft.edit_partition(partition.id, |it| it.megabytes = size)
    })?;
    call.say(format!(
        "Partition '{}' is altered. It now has {size} MB.",
        partition.name
    ));
    warn_of_small_disk(call, &partition, megabytes);
    Ok(())
}

pub fn drop(call: &mut Call<'_>, name: &str) -> Result<()> {
    let partition = kept(call, name)?;
    let pipeline = call.pipeline;
    store(call, |draft| {
        draft.edit_partition(partition.id, |it| it.is_dropped = true)
    })?;
    pipeline.space.follow(&pipeline.catalog);
    for spool in pipeline.spools() {
        // A queue that is in trouble reports that itself, and keeps the partition for now.
        let queue = &spool.queue;
        queue.vacate().and_then(|()| queue.checkpoint()).ok();
    }
    pipeline.finish_drops()?;

    call.say(format!("Partition '{}' is dropped.", partition.name));
    let queues = pipeline.queues_in(&partition);
    if !queues.is_empty() {
        let queues = Vec::from_iter(queues.iter().map(ToString::to_string)).join(", ");
        call.say(format!(
            "It stays listed as DROPPED until these queues have left it: {queues}"
        ));
    }
    if call.contents().partitions.values().all(|it| it.is_dropped) {
        call.say("No partition is left, so the queues go to the home again, with no limit.");
    }
    Ok(())
}

fn store(call: &Call<'_>, edit: impl FnOnce(&mut Contents)) -> Result<()> {
    // Their complaints about the old sizes must not outlive this command.
    call.pipeline.pause_managers();
    for spool in call.pipeline.spools() {
        spool.queue.restart_wait();
    }
    call.pipeline.catalog.change(|draft| {
        edit(draft);
        Ok(())
    })
}

fn kept(call: &Call<'_>, name: &str) -> Result<Arc<Partition>> {
    let partition = Arc::clone(call.contents().partition(name)?);
    if partition.is_dropped {
        let text = format!("Partition '{}' is already dropped.", partition.name);
        return Err(Error::new(Code::BadValue, text).with_hint(format!(
            "See which queues it waits for with: rs_helppartition {}",
            identifier(&partition.name)
        )));
    }
    Ok(partition)
}

fn check_size(megabytes: u64) -> Result<()> {
    if (MEGABYTES_MIN..=MEGABYTES_MAX).contains(&megabytes) {
        return Ok(());
    }
    let text = format!(
        "A partition has from {MEGABYTES_MIN} to {MEGABYTES_MAX} MB, and this one would have \
         {megabytes}."
    );
    Err(Error::new(Code::BadValue, text))
}

/// Returns the path made absolute, and the directory that is to be ours.
fn choose_directory(call: &Call<'_>, path: &str, identity: u64) -> Result<(String, PathBuf)> {
    let refused = |why: &str| {
        Error::new(
            Code::BadValue,
            format!("'{path}' cannot be a partition: {why}."),
        )
        .with_hint("Name a directory on the disk that is to hold the queues.")
    };
    if path.is_empty() {
        return Err(refused("it is empty"));
    }
    let place: PathBuf = call.directory.join(path).components().collect();
    let text = place.to_str().ok_or_else(|| refused("it is not UTF-8"))?;
    let parent = place.parent().unwrap_or(Path::new("/"));
    let disk = &call.pipeline.disk;

    let own_name = format!("repsh-{identity:016x}");
    let (directory, existing) = match std::fs::metadata(&place) {
        Ok(found) if found.is_dir() => (place.join(own_name), place.as_path()),
        // Scripts that were written for SAP's server create an empty file first.
        Ok(found) if found.is_file() => (format!("{text}.{own_name}").into(), parent),
        Ok(_) => return Err(refused("it is a device, or the like")),
        Err(cause) if cause.kind() == ErrorKind::NotFound => (place.join(own_name), parent),
        Err(cause) => return Err(Error::io("use", &place, cause)),
    };
    // Were the directories above created too, a disk that is not mounted would go unnoticed.
    let existing = disk
        .resolve(existing)
        .map_err(|_| refused("the directory that it is to be in does not exist"))?;
    let home = &call.pipeline.home;
    let is_within = |own: PathBuf| disk.resolve(&own).is_ok_and(|it| existing.starts_with(it));
    if is_within(home.scratch()) || is_within(home.queues()) {
        return Err(refused("repsh empties that part of its home"));
    }
    Ok((text.to_owned(), directory))
}

fn warn_of_small_disk(call: &mut Call<'_>, partition: &Partition, megabytes_added: u64) {
    let free = call.pipeline.disk.free_bytes(&partition.directory);
    if let Ok(free) = free.map(|bytes| bytes / SEGMENT_BYTES)
        && free < megabytes_added
    {
        call.say(format!(
            "Its disk has only {free} MB free, and will be full before the partition is."
        ));
    }
}
