//! The counters of routes.

use crate::counters::declaration::module;
use crate::counters::status::*;

module! {
    RsiCounters "RSI", "Sends a queue to another server.";

    _: Nothing {
        4000 "BytesSent" Total, SYSMON, "Bytes sent", "repsh has no routes.";
        4002 "PacketsRead" Total, SYSMON, "Packets sent",
            "repsh has no routes. The counter is for packets sent, despite its name.";
        4004 "MsgsSent" Total, SYSMON, "Messages sent", "repsh has no routes.";
        4006 "FadeOuts" Total, NONE, "Fade-outs", "repsh has no routes.";
        4007 "BlockReads" Total, NONE, "Blocking reads", "repsh has no routes.";
    }
}
