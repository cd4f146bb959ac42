//! The counters of the sorter. An outbound queue has them too, for what its DSI reads ahead.

use crate::counters::declaration::module;
use crate::counters::status::*;

module! {
    SqtCounters "SQT", "Gathers a queue's commands into transactions, for the DIST or the DSI.";

    commands: Events {
        24000 "CmdsTotal" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Commands read from queue",
            "Commands read from the queue. Below SQM's CmdsWritten means that the stage after this \
             one is holding it up.";
    }
    opened: Events {
        24001 "OpenTransTotal" Total, SYSMON | MUST_SAMPLE, "Transactions added to Open",
            "Transactions whose begin was read. Above OpenTransRmTotal for long means a large \
             transaction; see sqt_max_cache_size.";
    }
    transaction_commands: Amount {
        24004 "CmdsAveTran" Average, SYSMON, "Average commands per transaction",
            "Mean commands in a transaction, its begin and commit included. Low ones gain from \
             dsi_max_xacts_in_group, and high ones need sqt_max_cache_size.";
    }
    cache_bytes: Gauge {
        24005 "CacheMemUsed" Last, SYSMON | MUST_SAMPLE | NO_RESET, "Cache memory used",
            "Bytes of transactions held in memory now. High is no fault by itself: raise \
             sqt_max_cache_size or dsi_sqt_max_cache_size only if TransRemoved rises.";
    }
    transaction_bytes: Amount {
        24007 "MemUsedMaxTran" Maximum, SYSMON, "Most memory for a transaction",
            "Bytes that the largest transaction needs in memory. Above sqt_max_cache_size means \
             that it did not fit.";
        24008 "MemUsedAveTran" Average, SYSMON, "Average memory for a transaction",
            "Mean bytes that a transaction needs in memory. Near sqt_max_cache_size means that \
             many will not fit.";
    }
    removed: Events {
        24009 "TransRemoved" Total, SYSMON | MUST_SAMPLE, "Transactions removed from cache",
            "Transactions too large for the cache. An inbound one is read twice, and an outbound \
             one in pieces. If high, raise sqt_max_cache_size or dsi_sqt_max_cache_size.";
    }
    pinned: Events {
        24011 "TruncTransTotal" Total, SYSMON | MUST_SAMPLE, "Transactions added to Truncation",
            "Transactions that began to hold their place in the queue. Far above TruncTransRmTotal \
             means that the queue cannot be reclaimed.";
    }
    closed: Events {
        24012 "ClosedTransTotal" Total, SYSMON | MUST_SAMPLE, "Transactions added to Closed",
            "Transactions whose commit was read. Far above ReadTransTotal means that the next stage \
             is the slower one.";
    }
    read: Events {
        24013 "ReadTransTotal" Total, SYSMON | MUST_SAMPLE, "Transactions added to Read",
            "Transactions that the next stage has read to their end. Far above ReadTransRmTotal \
             means that it is slow to make them durable.";
    }
    opened_removed: Events {
        24014 "OpenTransRmTotal" Total, SYSMON | MUST_SAMPLE, "Transactions removed from Open",
            "Transactions that ceased to be open. Above ClosedTransTotal means that some were \
             dropped by a restart, to be read afresh.";
    }
    pinned_removed: Events {
        24015 "TruncTransRmTotal" Total, SYSMON | MUST_SAMPLE, "Transactions removed from Truncation",
            "Transactions that gave up their place in the queue. Low under load means that the \
             queue is growing; see SegsActive.";
    }
    closed_removed: Events {
        24016 "ClosedTransRmTotal" Total, SYSMON | MUST_SAMPLE, "Transactions removed from Closed",
            "Committed transactions that left the cache. Below ClosedTransTotal means that the rest \
             wait in memory for the next stage.";
    }
    read_removed: Events {
        24017 "ReadTransRmTotal" Total, SYSMON | MUST_SAMPLE, "Transactions removed from Read",
            "Transactions that the next holder has durably. Low under load means slow syncs of the \
             outbound queues, or slow commits at the replicate.";
    }
    voided: Events {
        24501 "TransVoided" Total, NONE, "Transactions voided",
            "Open transactions dropped because capture restarted and sends them afresh. More than \
             a few means that capture keeps being interrupted; see the log.";
    }
    read_again: Events {
        24502 "CmdsReadAgain" Total, NONE, "Commands read a second time",
            "Row changes read from the queue a second time for the distributor. High means too low \
             an sqt_max_cache_size, or dist_direct_cache_read off.";
    }
    memory_refusals: Events {
        24503 "MemLimitHits" Total, MUST_SAMPLE, "Cache refusals at the memory limit",
            "Times that the cache could not grow for want of memory. Above zero means that \
             memory_limit binds before sqt_max_cache_size does.";
    }
    cache_full_waits: Events {
        24504 "CacheFullWaits" Total, NONE, "Waits for room in the cache",
            "Times that the DSI stopped reading ahead because its cache was full. High means that \
             the replicate is the slower side, or too low a dsi_sqt_max_cache_size.";
    }
}
