//! `admin who` for one module. A column with nothing to count here is NULL, never a made-up zero.

use super::threads::{self, Site, ThreadRow};
use super::who::{has_lost_data, info_width};
use crate::catalog::Contents;
use crate::catalog::parameters::{DSI_MAX_XACTS_IN_GROUP, DSI_XACT_GROUP_SIZE, SQT_MAX_CACHE_SIZE};
use crate::engine::Call;
use crate::pipeline::{Activity, Inbound, Spool};
use crate::queue::{Cursor, Direction};
use crate::rcl::WhoModule;
use crate::reply::{Cell, Column};

/// A module's columns after Spid, State and Info, each with how to read it from an instance.
type Fields<T> = Vec<(Column, fn(&T) -> Cell)>;

struct Instance<'a, T> {
    contents: &'a Contents,
    site: &'a Site,
    part: T,
}

pub fn show(call: &mut Call<'_>, module: WhoModule, no_trunc: bool, filter: &[String]) {
    let (contents, sites) = (call.contents(), threads::sites(call));
    let contents = &*contents;
    let width = info_width(no_trunc);
    let inbound_sites = sites
        .iter()
        .filter(|site| matches(filter, site, Direction::Inbound));
    let primaries = inbound_sites.filter_map(|site| {
        Some(Instance {
            contents,
            site,
            part: &**site.inbound.as_ref()?,
        })
    });

    match module {
        WhoModule::Dist => send(
            call,
            width,
            dist_fields(),
            primaries.map(|it| (it.site.distributor(it.part), it)),
        ),
        WhoModule::Sqt => send(
            call,
            width,
            sqt_fields(),
            primaries.map(|it| (it.site.sorter(it.part), it)),
        ),
        WhoModule::Dsi => {
            let replicates = sites
                .iter()
                .filter(|site| matches(filter, site, Direction::Outbound));
            send(
                call,
                width,
                dsi_fields(),
                replicates.map(|site| {
                    (
                        site.scheduler(),
                        Instance {
                            contents,
                            site,
                            part: (),
                        },
                    )
                }),
            );
        }
        WhoModule::Sqm => {
            let queues = sites.iter().flat_map(|site| {
                let chosen = site
                    .queues()
                    .filter(|(direction, _)| matches(filter, site, *direction));
                chosen.map(move |(direction, part)| {
                    (
                        site.queue_manager(direction, part),
                        Instance {
                            contents,
                            site,
                            part,
                        },
                    )
                })
            });
            send(call, width, sqm_fields(), queues);
        }
    }
}

/// A filter is an id, or a server and perhaps a database; then perhaps a queue type.
fn matches(filter: &[String], site: &Site, direction: Direction) -> bool {
    let name = &site.connection.name;
    let is = |word: &String, name: &str| word.eq_ignore_ascii_case(name);
    let rest = match filter {
        [] => return true,
        [id, rest @ ..] if id.parse() == Ok(site.connection.id) => rest,
        [server, database, rest @ ..]
            if is(server, &name.server) && is(database, &name.database) =>
        {
            rest
        }
        [server, rest @ ..] if is(server, &name.server) => rest,
        _ => return false,
    };
    rest.iter()
        .all(|queue_type| queue_type.parse() == Ok(direction as u8))
}

fn send<T>(
    call: &mut Call<'_>,
    width: usize,
    fields: Fields<T>,
    instances: impl Iterator<Item = (ThreadRow, T)>,
) {
    let mut columns = vec![
        Column::number("Spid", 4),
        Column::text("State", 20),
        Column::text("Info", width),
    ];
    columns.extend(fields.iter().map(|(column, _)| column.clone()));
    let rows = instances.map(|(thread, instance)| {
        let values = fields.iter().map(|(_, read)| read(&instance));
        thread.cells(width).into_iter().chain(values).collect()
    });
    call.table(columns, rows);
}

fn not_counted<T>(name: &str) -> (Column, fn(&T) -> Cell) {
    (Column::int(name), |_| Cell::Null)
}

fn dist_fields<'a>() -> Fields<Instance<'a, &'a Inbound>> {
    vec![
        (Column::int("PrimarySite"), |it| {
            it.site.connection.id.into()
        }),
        (Column::text("Type", 4), |_| "P".into()),
        (Column::text("Status", 8), |_| "Normal".into()),
        not_counted("PendingCmds"),
        (Column::int("SqtBlocked"), |it| {
            u64::from(it.part.distributor.activity() == Activity::Idle).into()
        }),
        (Column::int("Duplicates"), |it| {
            it.part.distributor_counters.duplicates.get().into()
        }),
        (Column::int("TransProcessed"), |it| {
            it.part.distributor_counters.transactions.get().into()
        }),
        (Column::int("CmdsProcessed"), |it| {
            it.part.distributor_counters.commands.get().into()
        }),
        (Column::int("MaintUserCmds"), |it| {
            it.part.distributor_counters.replicated_in.get().into()
        }),
        (Column::int("NoRepdefCmds"), |it| {
            it.part.distributor_counters.unsubscribed.get().into()
        }),
        (Column::int("CmdsIgnored"), |it| {
            it.part.distributor_counters.discarded.get().into()
        }),
        not_counted("CmdMarkers"),
        not_counted("RSTicket"),
        (Column::int("SqtMaxCache"), |it| {
            it.contents
                .number(&SQT_MAX_CACHE_SIZE, it.site.connection.id)
                .into()
        }),
    ]
}

fn sqt_fields<'a>() -> Fields<Instance<'a, &'a Inbound>> {
    vec![
        // A transaction is handed on the moment that it commits, so only open ones are held.
        not_counted("Closed"),
        not_counted("Read"),
        (Column::int("Open"), |it| {
            it.part.sorter_counters.open_now.get().into()
        }),
        (Column::int("Trunc"), |it| {
            it.part.sorter_counters.open_now.get().into()
        }),
        (Column::int("Removed"), |it| {
            it.part.sorter_counters.removed.get().into()
        }),
        not_counted("Full"),
        (Column::int("SQM Blocked"), |it| {
            u64::from(it.part.sorter.thread.activity() == Activity::Idle).into()
        }),
        (Column::text("First Trans", 40), |it| {
            match *it.part.oldest_open.lock() {
                Some((after, commands)) => format!(
                    "st:O,cmds:{commands},qid:{}:{}:0",
                    after.segment,
                    after.blocks + 1
                )
                .into(),
                None => Cell::Null,
            }
        }),
        (Column::int("Parsed"), |it| {
            it.part.sorter_counters.commands.get().into()
        }),
        not_counted("SQM Reader"),
        not_counted("Change Oqids"),
        not_counted("Detect Orphans"),
    ]
}

fn sqm_fields<'a>() -> Fields<Instance<'a, &'a Spool>> {
    fn last_block(cursor: Cursor) -> Cell {
        format!("{}.{}", cursor.segment, cursor.blocks).into()
    }

    vec![
        (Column::int("Duplicates"), |it| {
            it.part.queue.counters.duplicates.get().into()
        }),
        (Column::int("Writes"), |it| {
            it.part.queue.counters.commands_written.get().into()
        }),
        (Column::int("Reads"), |it| {
            it.part.queue.reader_counters.commands_read.get().into()
        }),
        (Column::number("Bytes", 14), |it| {
            it.part.queue.counters.bytes_written.get().into()
        }),
        (Column::int("B Writes"), |it| {
            it.part.queue.counters.blocks_written.get().into()
        }),
        (Column::int("B Filled"), |it| {
            it.part.queue.counters.blocks_full.get().into()
        }),
        (Column::int("B Reads"), |it| {
            it.part.queue.reader_counters.blocks_read.get().into()
        }),
        (Column::int("B Cache"), |it| {
            it.part.queue.reader_counters.blocks_cached.get().into()
        }),
        (Column::text("Save_Int:Seg", 12), |it| {
            format!("0:{}", it.part.queue.status().released.segment).into()
        }),
        (Column::text("First Seg.Block", 15), |it| {
            last_block(it.part.queue.status().released)
        }),
        (Column::text("Last Seg.Block", 15), |it| {
            last_block(it.part.queue.status().written)
        }),
        (Column::text("Next Read", 17), |it| {
            let read_to = it.part.queue.status().next_read;
            format!("{}.{}.0", read_to.segment, read_to.blocks + 1).into()
        }),
        (Column::int("Readers"), |it| {
            it.part.queue.status().readers.into()
        }),
        (Column::int("Truncs"), |it| {
            it.part.queue.counters.segments_deallocated.get().into()
        }),
        (Column::text("Loss Status", 11), |it| {
            if has_lost_data(it.site) {
                "SUSPECT"
            } else {
                "NO LOSS"
            }
            .into()
        }),
    ]
}

fn dsi_fields<'a>() -> Fields<Instance<'a, ()>> {
    fn groups(it: &Instance<'_, ()>) -> bool {
        let id = it.site.connection.id;
        it.contents.number(&DSI_MAX_XACTS_IN_GROUP, id) > 1
            && it.contents.number(&DSI_XACT_GROUP_SIZE, id) > 0
    }

    vec![
        (Column::text("Maintenance User", 16), |it| {
            it.site
                .connection
                .username
                .clone()
                .map_or(Cell::Null, Cell::Text)
        }),
        not_counted("Xact_retry_times"),
        not_counted("Batch"),
        not_counted("Cmd_batch_size"),
        (Column::int("Xact_group_size"), |it| {
            it.contents
                .value(&DSI_XACT_GROUP_SIZE, it.site.connection.id)
                .parse()
                .map_or(Cell::Null, Cell::Integer)
        }),
        not_counted("Dump_load"),
        not_counted("Max_cmds_to_log"),
        (Column::int("Xacts_read"), |it| {
            it.site
                .outbound
                .scheduler_counters
                .transactions_read
                .get()
                .into()
        }),
        (Column::int("Xacts_ignored"), |it| {
            it.site.outbound.scheduler_counters.duplicates.get().into()
        }),
        not_counted("Xacts_skipped"),
        (Column::int("Xacts_succeeded"), |it| {
            it.site
                .outbound
                .scheduler_counters
                .transactions_committed
                .get()
                .into()
        }),
        (Column::int("Xacts_failed"), |it| {
            it.site.outbound.scheduler_counters.failed.get().into()
        }),
        (Column::int("Xacts_retried"), |it| {
            it.site.outbound.scheduler_counters.retried.get().into()
        }),
        (Column::int("Current Origin DB"), |it| {
            let origin = it
                .site
                .outbound
                .last_applied
                .lock()
                .map(|commit| commit.origin);
            let primary = it
                .contents
                .connections
                .values()
                .find(|connection| Some(connection.identity) == origin);
            primary.map_or(Cell::Null, |primary| primary.id.into())
        }),
        (Column::text("Current Origin QID", 34), |it| {
            let last = *it.site.outbound.last_applied.lock();
            last.map_or(Cell::Null, |commit| {
                Cell::Binary(commit.mark.position.to_bytes().to_vec())
            })
        }),
        (Column::text("Subscription Name", 30), |it| {
            let waiting = it
                .contents
                .feeds_to(it.site.connection.id)
                .find(|feed| feed.is_waiting_for_copy());
            let subscription = waiting.and_then(|feed| {
                it.contents
                    .subscriptions_of(feed.definition, feed.replicate)
                    .next()
            });
            subscription.map_or(Cell::Null, |subscription| subscription.name.as_str().into())
        }),
        (Column::text("Sub Command", 11), |it| {
            if it.site.outbound.copy_progress.lock().is_some() {
                "copy".into()
            } else {
                Cell::Null
            }
        }),
        not_counted("Current Secondary QID"),
        (Column::int("Cmds_read"), |it| {
            it.site
                .outbound
                .scheduler_counters
                .commands_read
                .get()
                .into()
        }),
        not_counted("Cmds_parsed_by_sqt"),
        (Column::text("IgnoringStatus", 8), |_| "Applying".into()),
        not_counted("Xacts_Sec_ignored"),
        (Column::text("GroupingStatus", 3), |it| {
            if groups(it) { "on" } else { "off" }.into()
        }),
        (Column::text("TriggerStatus", 3), |_| "off".into()),
        (Column::text("ReplStatus", 3), |_| "on".into()),
        (Column::int("NumThreads"), |_| Cell::Integer(1)),
        not_counted("NumLargeThreads"),
        not_counted("LargeThreshold"),
        not_counted("CacheSize"),
        not_counted("Serialization"),
        (Column::int("Max_Xacts_in_group"), |it| {
            it.contents
                .number(&DSI_MAX_XACTS_IN_GROUP, it.site.connection.id)
                .into()
        }),
        (Column::int("Xacts_retried_blk"), |it| {
            it.site.outbound.scheduler_counters.lock_waits.get().into()
        }),
        not_counted("CommitControl"),
        not_counted("CommitMaxChecks"),
        not_counted("CommitLogChecks"),
        not_counted("CommitCheckIntvl"),
        not_counted("IsolationLevel"),
        not_counted("RSTicket"),
        not_counted("dsi_rs_ticket_report"),
    ]
}
