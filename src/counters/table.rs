//! Every counter, in pipeline order. Ids ending in 500 or more are repsh's own.
//!
//! A command is a row change, a begin or a commit.

super::counters! {
    module RepAgentCounters "REPAGENT" {
        commands: Total, 58000, "CmdsTotal",
            "Commands taken from the primary and written to the inbound queue.";
        log_rows_read: Total, 58500, "LogRowsRead",
            "Rows read from the primary's change log. Far more than CmdsTotal means wide tables, or many conflicts and updates that change nothing.";
        log_bytes_read: Total, 58501, "LogBytesRead",
            "Bytes of row data read from the primary's change log.";
        log_rows_trimmed: Total, 58502, "LogRowsTrimmed",
            "Rows deleted from the primary's change log once they were safe in the inbound queue.";
        changes_reordered: Total, 58503, "ChangesReordered",
            "Changes that a trigger or cascade had logged out of order, and that capture put back.";
        rows_displaced: Total, 58504, "RowsDisplaced",
            "Rows that a REPLACE removed without firing a trigger, sent on as deletes.";
        empty_updates: Total, 58505, "EmptyUpdates",
            "Updates that changed no value and were not sent.";
    }

    module SqmCounters "SQM" {
        commands_written: Total, 6000, "CmdsWritten", "Commands written to the queue.";
        blocks_written: Total, 6002, "BlocksWritten", "Blocks written to the queue.";
        bytes_written: Total, 6004, "BytesWritten",
            "Bytes written to the queue. High for few commands means whole rows are sent; see replicate_minimal_columns.";
        segments_active: Last, 6020, "SegsActive",
            "Segment files that the queue holds now. A rising number means that its reader is behind or suspended.";
        segments_allocated: Total, 6021, "SegsAllocated", "Segment files created.";
        segments_deallocated: Total, 6022, "SegsDeallocated", "Segment files deleted after they were read.";
        blocks_full: Total, 6041, "BlocksFullWrite",
            "Blocks written because they were full. Near BlocksWritten under a heavy load, near zero under a light one.";
        syncs: Total, 6500, "Syncs", "Times that written blocks were forced to disk.";
        duplicates: Total, 6501, "Duplicates",
            "Transactions not written because the queue already had them, as happens after a restart.";
    }

    module SqmrCounters "SQMR" {
        commands_read: Total, 62000, "CmdsRead", "Commands read from the queue.";
        blocks_read: Total, 62002, "BlocksRead", "Blocks read from the queue.";
        blocks_cached: Total, 62004, "BlocksReadCached",
            "Blocks that the reader found in memory. Far below BlocksRead means that it is behind and reads from disk.";
    }

    module SqtCounters "SQT" {
        commands: Total, 24000, "CmdsTotal", "Commands read from the inbound queue.";
        opened: Total, 24001, "OpenTransTotal", "Transactions whose begin was read.";
        commands_per_transaction: Average, 24004, "CmdsAveTran", "Mean commands in a committed transaction.";
        cache_bytes: Last, 24005, "CacheMemUsed", "Bytes of open transactions held in memory now.";
        transaction_bytes_max: Maximum, 24007, "MemUsedMaxTran", "Most bytes that one transaction has held in memory.";
        removed: Total, 24009, "TransRemoved",
            "Transactions too large for the cache, which are read from the queue a second time. If common, raise sqt_max_cache_size.";
        closed: Total, 24012, "ClosedTransTotal", "Transactions whose commit was read.";
        open_now: Last, 24500, "OpenTrans", "Transactions begun and not yet committed.";
        voided: Total, 24501, "TransVoided", "Open transactions dropped because capture restarted and sends them afresh.";
    }

    module DistCounters "DIST" {
        commands: Total, 30000, "CmdsTotal", "Commands taken from the sorter.";
        transactions: Total, 30002, "TransProcessed", "Transactions taken from the sorter.";
        inserts: Total, 30020, "SREstmtsInsert", "Inserts checked against the subscriptions.";
        updates: Total, 30021, "SREstmtsUpdate", "Updates checked against the subscriptions.";
        deletes: Total, 30022, "SREstmtsDelete", "Deletes checked against the subscriptions.";
        discarded: Total, 30023, "SREstmtsDiscard",
            "Changes that went to no replicate: filtered out, outside the subscribed columns, or older than the subscription.";
        begins_sent: Total, 30024, "TDbegin", "Transactions begun in outbound queues, one for each replicate reached.";
        commits_sent: Total, 30025, "TDclose", "Transactions completed in outbound queues.";
        duplicates: Total, 30500, "Duplicates", "Transactions read again after a restart that an outbound queue already had.";
        replicated_in: Total, 30501, "MaintUserCmds", "Changes that repsh itself had applied at this primary.";
        unsubscribed: Total, 30502, "NoRepdefCmds", "Changes to tables that have no subscription.";
    }

    module DsiCounters "DSI" {
        groups_formed: Total, 5000, "TransTotal", "Groups of transactions handed to the executor.";
        transactions_read: Total, 5002, "NgTransTotal", "Transactions read from the outbound queue.";
        retried: Total, 5011, "TransRetried", "Transactions applied again singly because their group failed.";
        groups_begun: Total, 5020, "CmdGroups", "Transactions begun at the replicate, each holding one group.";
        groups_committed: Total, 5024, "CmdGroupsCommit", "Groups committed at the replicate.";
        transactions_committed: Total, 5026, "CommitsInCmdGroup",
            "Transactions inside committed groups. Divided by CmdGroupsCommit it is the group size; see dsi_max_xacts_in_group.";
        commands_read: Total, 5030, "CmdsRead", "Commands read from the outbound queue.";
        duplicates: Total, 5500, "TransIgnored", "Transactions dropped because the replicate already had them.";
        failed: Total, 5501, "TransFailed", "Transactions that failed and suspended the connection.";
        lock_waits: Total, 5502, "LockWaits", "Times that another program's lock at the replicate held up a begin or commit.";
    }

    module DsiExecCounters "DSIEXEC" {
        changes_applied: Total, 57002, "CmdsApplied", "Row changes committed at the replicate.";
        inserts: Total, 57010, "InsertsRead", "Inserts committed at the replicate.";
        updates: Total, 57011, "UpdatesRead", "Updates committed at the replicate.";
        deletes: Total, 57012, "DeletesRead", "Deletes committed at the replicate.";
        rows_copied: Total, 57500, "RowsCopied", "Rows loaded by completed copies.";
        already_held: Total, 57501, "CmdsAlreadyHeld", "Changes dropped because a copy or an earlier transaction already held them.";
        echoes: Total, 57502, "CmdsEchoed", "Changes dropped because they came from this replicate in the first place.";
        unsubscribed: Total, 57503, "CmdsUnsubscribed", "Queued changes dropped because their subscription was dropped.";
    }
}
