//! The counters of the DSI's executor.

use crate::counters::declaration::module;
use crate::counters::status::*;

module! {
    DsiExecCounters "DSIEXEC", "Applies groups of transactions at a replicate.";

    groups: Events {
        57000 "TransApplied" Total, SYSMON | KEEP_OLD, "Groups applied",
            "Groups that this executor committed. Near NgTrans with a backlog means that groups are \
             too small; see dsi_max_xacts_in_group.";
        57020 "TPS_Average" Average, RATE | SYSMON, "Average groups per second",
            "Mean commits per second at the replicate. Flat while a backlog grows means that they \
             are the limit; raise dsi_max_xacts_in_group.";
    }
    transactions: Events {
        57001 "NgTrans" Total, SYSMON | KEEP_OLD, "Transactions applied",
            "The primary's transactions inside those groups. Below DSI's NgTransTotal means that \
             the rest wait for the replicate; see dsi_xact_group_size.";
        57026 "NgTPSaverage" Average, RATE | SYSMON, "Average transactions per second",
            "Mean of the primary's transactions applied per second. Below the primary's own rate \
             means falling behind; see dsi_max_xacts_in_group.";
    }
    changes_applied: Events {
        57002 "CmdsApplied" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Commands applied",
            "Row changes committed at the replicate. Low with a backlog means a lock there, a table \
             with no index, or one large transaction; see LockWaits and SendTimeAvg.";
    }
    begins: Events {
        57007 "BeginsRead" Total, NONE, "Begins read",
            "Begins that the executor has read. Above CommitsRead by more than one means that \
             transactions failed or were interrupted.";
    }
    commits: Events {
        57008 "CommitsRead" Total, NONE, "Commits read",
            "Commits that the executor has read. Above NgTrans means an open group, duplicates, or \
             groups that were rolled back.";
    }
    copy_transactions: Events {
        57009 "SysTransRead" Total, NONE, "System transactions",
            "Transactions at the replicate that committed a table's copy. High means that tables \
             keep being copied afresh; the log says why.";
    }
    inserts: Events {
        57010 "InsertsRead" Total, SYSMON, "Inserts applied",
            "Inserts committed at the replicate. Below DIST's SREstmtsInsert means a backlog or a \
             filter; above it, updates that moved rows into a filter.";
    }
    updates: Events {
        57011 "UpdatesRead" Total, SYSMON, "Updates applied",
            "Updates committed at the replicate. If high, keep replicate_minimal_columns on, and \
             make sure that the keys have an index there.";
    }
    deletes: Events {
        57012 "DeletesRead" Total, SYSMON, "Deletes applied",
            "Deletes committed at the replicate. Below DIST's SREstmtsDelete means a backlog or a \
             filter; above it, updates that moved rows out of a filter.";
    }
    send_time: Amount {
        57041 "SendTimeAvg" Average, DURATION | INTRUSIVE, "Average send time",
            "Mean time that the replicate took to run a batch. High for its size means a missing \
             index there; dsi_max_cmds_in_batch sets the size.";
    }
    bytes_applied: Amount {
        57504 "BytesApplied" Total, INTERNAL, "Bytes applied",
            "Bytes of row data committed at the replicate, from which DSIEBPSaverage is worked out. \
             High for few commands: see replicate_minimal_columns.";
        57043 "DSIEBPSaverage" Average, RATE | SYSMON, "Average bytes per second",
            "Mean bytes of row data committed per second. Low with a backlog means that the \
             replicate is the limit; see dsi_xact_group_size.";
    }
    group_bytes: Amount {
        57050 "MemUsedAvgGroup" Average, NONE, "Average memory for a group",
            "Mean bytes that a group's changes took in memory. Above dsi_sqt_max_cache_size means \
             that groups pass through in pieces; see dsi_xact_group_size.";
    }
    result_time: Amount {
        57067 "DSIEResultTimeAve" Average, DURATION | INTRUSIVE, "Average result time",
            "Mean time to account for a batch's results and free it. High against SendTimeAvg \
             means large values, or that dsi_cmd_batch_size is very high.";
    }
    batch_time: Amount {
        57074 "DSIEBatchTimeAve" Average, DURATION | INTRUSIVE, "Average batch time",
            "Mean time from a batch's first command to its results. Far above SendTimeAvg means \
             that the executor waits for the queue; see dsi_sqt_max_cache_size.";
    }
    batch_statements: Amount {
        57081 "DSIEOCmdCountAve" Average, SYSMON, "Average output commands per batch",
            "Mean statements run for a batch. One means that batch is off, or one-row transactions. \
             Above DSIEICmdCountAve means searches in tables with no key.";
    }
    batch_commands: Amount {
        57084 "DSIEICmdCountAve" Average, NONE, "Average input commands per batch",
            "Mean row changes in a batch. Low for large transactions: see batch, \
             dsi_max_cmds_in_batch and dsi_cmd_batch_size.";
    }
    sent_for_commit: Events {
        57086 "DSIEBFCommitNext" Total, NONE, "Batches sent for a commit",
            "Batches sent because a commit came next. Near Batches means small transactions, for \
             which dsi_max_cmds_in_batch makes no difference.";
    }
    sent_for_count: Events {
        57087 "DSIEBFMaxCmds" Total, NONE, "Batches sent for their count",
            "Batches sent because they held all the commands allowed. If high, raise \
             dsi_max_cmds_in_batch, or switch batch on.";
    }
    commit_check_time: Amount {
        57106 "DSIESCCTimeAve" Average, DURATION | INTRUSIVE, "Average order check before a commit",
            "Mean time to check and move the replicate's position before a commit. It is paid once \
             a group, so if high, raise dsi_max_xacts_in_group.";
    }
    begin_check_time: Amount {
        57112 "DSIESCBTimeAve" Average, DURATION | INTRUSIVE, "Average order check before a batch",
            "Mean time to check the replicate's position before a group's first batch. It grows with \
             the tables there; if high, raise dsi_max_xacts_in_group.";
    }
    rows_copied: Events {
        57500 "RowsCopied" Total, MUST_SAMPLE, "Rows copied",
            "Rows loaded by completed copies. Rising long after the subscriptions were made means \
             that tables are copied afresh; the log says why.";
    }
    already_held: Events {
        57501 "CmdsAlreadyHeld" Total, NONE, "Commands that a copy held",
            "Changes dropped because a copy or an earlier transaction already held them. High is \
             normal after the copy of a busy table.";
    }
    echoes: Events {
        57502 "CmdsEchoed" Total, NONE, "Commands that came back",
            "Changes dropped because they came from this replicate in the first place. Above zero \
             means two-way replication, or a ring.";
    }
    unsubscribed: Events {
        57503 "CmdsUnsubscribed" Total, NONE, "Commands with no subscription",
            "Queued changes dropped because their subscription was dropped. High means that it had \
             a large backlog then.";
    }
    batches: Events {
        57505 "Batches" Total, NONE, "Batches sent",
            "Batches of row changes sent to the replicate. Near CmdsApplied means that batch is \
             off, or one-row transactions.";
    }
    sent_for_size: Events {
        57506 "DSIEBFMaxBytes" Total, NONE, "Batches sent for their size",
            "Batches sent because the next change would not fit. If high, raise dsi_cmd_batch_size.";
    }
    commit_time: Amount {
        57507 "CommitTimeAve" Average, DURATION | SYSMON, "Average commit time",
            "Mean time that a commit took at the replicate. Near DSI's TranTimeAve means that its \
             disk is the limit; raise dsi_max_xacts_in_group.";
    }
    compiled: Events {
        57508 "CmdsCompiled" Total, SYSMON, "Commands compiled",
            "Row changes that were committed as net changes. Low with a backlog means triggers at the \
             replicate, or that dsi_compile_enable is off; see CompileRetries.";
    }
    net_changes: Events {
        57509 "NetCmds" Total, SYSMON, "Net changes",
            "What those row changes came to. Far below CmdsCompiled means rows that change often, and \
             a gain from a higher dsi_compile_max_cmds.";
    }
    in_bulk: Events {
        57510 "BulkCmds" Total, SYSMON, "Changes applied in bulk",
            "Changes committed by statements that each took many rows. Low with a backlog means many \
             tables with few changes each; see dsi_bulk_threshold.";
    }
    compile_retries: Events {
        57511 "CompileRetries" Total, SYSMON, "Net changes refused",
            "Times that net or bulk changes were refused and went again in order. High means unique \
             values that move between rows; dsi_compile_enable off saves the first try.";
    }
    rewritten: Events {
        57512 "CmdsRewritten" Total, SYSMON, "Changes rewritten",
            "Changes that a function string, autocorrection or dsi_command_convert replaced or left \
             out. High means that little goes as net changes or in bulk.";
    }
    discarded: Events {
        57513 "CmdsPassedOver" Total, SYSMON | MUST_SAMPLE | NO_RESET, "Changes passed over",
            "Changes that were skipped, or failed and were let pass. Above zero means that tables \
             need a fresh copy; see dsi_row_count_validation and rs_helperror.";
    }
    _: Nothing {
        57013 "ExecsWritetext" Total, NONE, "Writetext commands",
            "a large value travels inside its row's change, not as a command of its own.";
        57055 "SendRPCTimeAvg" Average, DURATION, "Average RPC send time",
            "changes are applied as statements, never as procedure calls.";
        57061 "SendDTTimeAvg" Average, DURATION, "Average text chunk send time",
            "a large value travels inside its row's change, not in chunks.";
    }
}
