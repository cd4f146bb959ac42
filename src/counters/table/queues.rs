//! The counters of the stable queues.

use crate::counters::declaration::module;
use crate::counters::status::*;

module! {
    SqmCounters "SQM", "Writes, syncs and reclaims a stable queue.";

    commands_written: Events {
        6000 "CmdsWritten" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Commands written to queue",
            "Commands written to the queue. Above the reader's CmdsRead means that a backlog is \
             growing; see SQMRBacklogSeg.";
    }
    blocks_written: Events {
        6002 "BlocksWritten" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Blocks written to queue",
            "Blocks written to the queue. High for few bytes means many small writes, which \
             init_sqm_write_delay gathers at the cost of latency.";
    }
    bytes_written: Amount {
        6004 "BytesWritten" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Bytes written to queue",
            "Bytes written to the queue. High for few commands means that whole rows are sent; see \
             replicate_minimal_columns.";
        6043 "BPScurrent" Last, RATE, "Current byte rate",
            "Bytes written per second, over the last second or two. Near the disk's speed means \
             that the disk is the limit; see replicate_minimal_columns.";
        6045 "BPSmax" Maximum, RATE, "Highest byte rate",
            "Bytes written in the busiest second. Far above BPSaverage means bursts, which a \
             higher exec_sqm_write_request_limit absorbs.";
        6047 "BPSaverage" Average, RATE | SYSMON, "Average byte rate",
            "Mean bytes written per second. It is how fast the queue grows while its reader is \
             stopped or delayed; if high, see replicate_minimal_columns.";
    }
    blocks_read: Events {
        6008 "BlocksRead" Total, MUST_SAMPLE | KEEP_OLD, "Blocks read from queue",
            "The older name for SQMR's BlocksRead, with the same value. Below BlocksWritten means \
             a backlog.";
    }
    blocks_cached: Events {
        6010 "BlocksReadCached" Total, MUST_SAMPLE | KEEP_OLD, "Blocks read from cache",
            "The older name for SQMR's BlocksReadCached, with the same value. Far below BlocksRead \
             means that the reader is behind and reads from disk.";
    }
    segments_active: Gauge {
        6020 "SegsActive" Last, SYSMON | MUST_SAMPLE | NO_RESET, "Active segments",
            "Segment files, of about 1 MB each, that the queue holds now. High or rising means \
             that its reader is behind, suspended or delayed; see dsi_timer.";
    }
    segments_allocated: Events {
        6021 "SegsAllocated" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Segments allocated",
            "Segment files created. Above SegsDeallocated means that the queue grew by that many \
             megabytes.";
    }
    segments_deallocated: Events {
        6022 "SegsDeallocated" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Segments deallocated",
            "Segment files deleted after they were delivered. Zero while SegsAllocated rises means \
             a stopped reader, or one large transaction.";
    }
    segment_gap: Amount {
        6023 "TimeLastNewSeg" Last, DURATION, "Last time between new segments",
            "Time between the two latest segment files. Low means heavy writing now.";
        6025 "TimeMaxNewSeg" Maximum, DURATION, "Longest time between new segments",
            "Longest time between two segment files. High means a quiet spell, or a stall upstream.";
        6027 "TimeAveNewSeg" Average, DURATION, "Average time between new segments",
            "Mean time to fill a segment. Far below TimeAveSeg means that segments pile up, as \
             the reader is slower than the writer.";
    }
    segment_life: Amount {
        6029 "TimeLastSeg" Last, DURATION, "Last segment lifetime",
            "Time from the creation to the deletion of the latest deleted segment. High under load \
             means that data waits in the queue; see dsi_timer.";
        6031 "TimeMaxSeg" Maximum, DURATION, "Longest segment lifetime",
            "Longest life of a deleted segment. High means that the reader once stalled, or that \
             the queue was idle.";
        6033 "TimeAveSeg" Average, DURATION, "Average segment lifetime",
            "Mean life of a deleted segment, from its creation or the engine's start. Near \
             TimeAveNewSeg means that the reader keeps up.";
    }
    marks_saved: Events {
        6036 "UpdsRsoqid" Total, SYSMON, "High-water mark updates",
            "Times that the queue's high-water mark was saved, at most five a second. Zero while \
             commands are written means that the stage before cannot free its space.";
    }
    blocks_part_filled: Events {
        6038 "WritesTimerPop" Total, SYSMON, "Part-filled blocks written",
            "Blocks written before they were full. Near BlocksWritten means a light load. Raising \
             init_sqm_write_delay makes them fewer, and adds latency.";
    }
    write_requests: Events {
        6040 "WriteRequests" Total, SYSMON, "Write requests",
            "Commands handed to the queue. Above CmdsWritten means that a writer was interrupted, \
             and dropped some to send them again.";
    }
    blocks_full: Events {
        6041 "BlocksFullWrite" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Full blocks written",
            "Blocks written because they were full. Near BlocksWritten under a heavy load, near \
             zero under a light one; see init_sqm_write_delay.";
    }
    command_bytes: Amount {
        6049 "CmdSizeAverage" Average, SYSMON, "Average command size",
            "Mean bytes in a queued command. High means wide rows or large values; see \
             replicate_minimal_columns.";
    }
    large_commands: Events {
        6050 "XNLWrites" Total, NONE, "Large messages written",
            "Commands larger than a 16 KB block. High means large values; with \
             replicate_minimal_columns on, an update sends them only if they changed.";
    }
    large_command_bytes: Amount {
        6054 "XNLAverage" Average, NONE, "Average large message size",
            "Mean bytes in those commands. Each is held whole in memory, so a high value needs room \
             under memory_limit.";
    }
    syncs: Events {
        6500 "Syncs" Total, MUST_SAMPLE, "Syncs to disk",
            "Times that written blocks were forced to disk. Zero while blocks are written means \
             that sqm_write_flush is off, and that a power cut can lose them.";
    }
    duplicates: Events {
        6501 "Duplicates" Total, MUST_SAMPLE, "Duplicate transactions",
            "Transactions not written because the queue already had them. Some are normal after a \
             crash; a rising count means that the distributor keeps restarting.";
    }
    sync_time: Amount {
        6502 "SyncTimeAve" Average, DURATION, "Average sync time",
            "Mean time to force blocks to disk. For an inbound queue it adds to every change's \
             latency, so high means a slow disk; see sqm_write_flush.";
    }
    write_time: Amount {
        6503 "SQMWriteTime" Average, DURATION | INTRUSIVE, "Average block write time",
            "Mean time to write a block, before any sync. High means that the system's cache is \
             full of unwritten data: the disk is the limit.";
    }
    not_handed_over: Events {
        6504 "SQMNoDirectReplicateInCache" Total, NONE, "Commands kept from the command cache",
            "Commands that had no room in the command cache, and are decoded from their block. \
             High means that the sorter is behind, or too low an sqm_cmd_cache_size.";
    }
    memory_refusals: Events {
        6505 "MemLimitHits" Total, MUST_SAMPLE, "Cache refusals at the memory limit",
            "Times that the queue's caches gave way for want of memory. Above zero means that \
             memory_limit is slowing its reader.";
    }
    _: Nothing {
        6035 "AffinityHintUsed" Total, NONE, "Affinity hints used",
            "each segment goes to the first partition that has room, and no queue prefers one.";
    }
}

module! {
    SqmrCounters "SQMR", "Reads a stable queue.";

    commands_read: Events {
        62000 "CmdsRead" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Commands read from queue",
            "Commands read from the queue. Below SQM's CmdsWritten means a backlog. Above it means \
             that transactions are read twice; see sqt_max_cache_size.";
    }
    blocks_read: Events {
        62002 "BlocksRead" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Blocks read from queue",
            "Blocks read from the queue. Below SQM's BlocksWritten means a backlog. Above it means \
             that transactions are read twice; see sqt_max_cache_size.";
    }
    blocks_cached: Events {
        62004 "BlocksReadCached" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Blocks read from cache",
            "Blocks that the reader found in memory. Far below BlocksRead means that it is behind \
             and reads from disk, or that memory_limit is low.";
    }
    waits_for_writer: Events {
        62006 "SleepsWriteQ" Total, NONE, "Waits for the writer",
            "Times that the reader reached the end of the queue. High means that it keeps up; zero \
             under load means that it never catches up.";
    }
    backlog_segments: Gauge {
        62013 "SQMRBacklogSeg" Last, SYSMON | MUST_SAMPLE | NO_RESET, "Unread segments",
            "Whole megabytes that wait in the queue. High means that the next stage is slow, \
             suspended or delayed; see dsi_timer and dsi_max_xacts_in_group.";
    }
    backlog_blocks: Gauge {
        62014 "SQMRBacklogBlock" Last, SYSMON | MUST_SAMPLE | NO_RESET, "Unread blocks",
            "The same backlog in units of 16 KB, rounded up. Zero means that nothing waits.";
    }
    commands_direct: Events {
        62500 "CmdsReadDirect" Total, NONE, "Commands taken from the command cache",
            "Commands that came from the agent ready to use, with no decoding. Far below CmdsRead \
             in an inbound queue: see cmd_direct_replicate and sqm_cmd_cache_size.";
    }
}
