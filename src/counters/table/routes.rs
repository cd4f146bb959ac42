//! The counters of routes.

use crate::counters::declaration::module;
use crate::counters::status::*;

module! {
    RsiCounters "RSI", "Sends a queue to another server.";

    bytes: Amount {
        4000 "BytesSent" Total, SYSMON | MUST_SAMPLE | KEEP_OLD, "Bytes sent",
            "Bytes sent down the route, apart from initial copies. High for few commands means wide \
             rows; table subscriptions and replicate_minimal_columns off make them travel whole.";
    }
    packets: Events {
        4002 "PacketsRead" Total, SYSMON | MUST_SAMPLE, "Packets sent",
            "Bundles and notices sent, despite the name. An idle route sends one a second. Near \
             MsgsSent under load means that the route keeps up.";
    }
    commands: Events {
        4004 "MsgsSent" Total, SYSMON | KEEP_OLD, "Commands sent",
            "Commands sent, each once however many replicates lie beyond. Above the queue's \
             CmdsWritten means that broken links had some sent again; see the log.";
    }
    fade_outs: Events {
        4006 "FadeOuts" Total, NONE, "Fade-outs",
            "Times that the route hung up for want of traffic. High costs a login each time; raise \
             rsi_fadeout_time.";
    }
    blocking_reads: Events {
        4007 "BlockReads" Total, MUST_SAMPLE, "Blocking reads",
            "Times that the sender had sent everything and waited for more. Zero under load means \
             that the route is the bottleneck; see rsi_batch_size.";
    }
    full_batches: Events {
        4500 "BatchesFull" Total, SYSMON, "Batches that reached their size",
            "Times that the sender stopped for the other server's confirmation with more to send. \
             High with a long ConfirmTimeAve means that a larger rsi_batch_size would be faster.";
    }
    confirm_time: Amount {
        4501 "ConfirmTimeAve" Average, DURATION | SYSMON, "Average wait for a confirmation",
            "Mean time that the other server took to confirm a batch. High means a slow network, or \
             a slow disk there; a larger rsi_batch_size waits less often.";
    }
}
