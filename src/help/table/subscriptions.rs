//! The commands that bring a definition's rows to a replicate.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create subscription",
        meaning: "Copies a definition's rows to a replicate, and keeps them current.",
        syntax: &[
            "create subscription NAME for TARGET with replicate at DS.db",
            "    [where CONDITION]",
            "    [without materialization | incrementally",
            "     | [without holdlock [direct_load]] [init replicate table with HOW]",
            "       [user NAME password PASSWORD] [N selects] [hold_resource_on_error]]",
            "    [subscribe to truncate table] [for new articles]",
            "TARGET := DEFINITION",
            "    | database replication definition NAME with primary at DS.db",
            "    | publication NAME with primary at DS.db",
            "HOW := create | truncate | create_or_truncate | recreate",
        ],
        example: &[
            "create connection to THIRD_DS.depot set url to 'sqlite:depot.db'",
            "create replication definition new_orders with primary at pds01.tpcc",
            "    with primary table named 'orders'",
            "create subscription to_ship for new_orders",
            "    with replicate at THIRD_DS.depot where status = 'new'",
        ],
        notes: &[
            "The copy runs in the background, and goes only into a table that is empty or \
             missing, unless it is told to truncate. `without materialization` takes the \
             replicate's rows as they are.",
            "`where` takes `= != < <= > >= &`, `[not] in`, `is [not] null`, `and`, `or` and \
             parentheses, on any column of a table definition. A row that moves into or out of it \
             becomes an insert or a delete.",
            "Several subscriptions to one definition at one replicate give the union of their \
             rows. A table subscription overrides a database subscription for its table.",
            "`incrementally`, `without holdlock`, `direct_load`, `selects`, \
             `hold_resource_on_error` and `subscribe to truncate table` are accepted, and have no \
             effect.",
        ],
        unsupported_clauses: &[
            "for publication",
            "recreate",
            "user ... password",
            "for new articles",
            "use dump marker",
            "@parameter",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "check subscription",
        meaning: "Says whether a subscription's copy is done, and which tables need one.",
        syntax: &["check subscription NAME for TARGET with replicate at DS.db"],
        example: &[
            "check subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
        ],
        notes: &[
            "It says ACTIVATING while a copy runs, and then VALID. A load by hand goes through \
             DEFINED and ACTIVE. With OFFLINE and BASELINE REQUIRED it names each such table, \
             and the command that mends it.",
            "TARGET is as in `create subscription`.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "resync subscription",
        meaning: "Replaces a replicate's rows with a fresh copy.",
        syntax: &["resync subscription NAME for TARGET with replicate at DS.db [table 't']"],
        example: &[
            "resync subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
            "    table 'customer'",
        ],
        notes: &[
            "The replicate's other tables keep flowing meanwhile, and readers see the old rows \
             until all the new are in. A table that is offline stays so.",
            "TARGET is as in `create subscription`.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop subscription",
        meaning: "Stops replicating a definition to a replicate.",
        syntax: &[
            "drop subscription NAME for TARGET with replicate at DS.db",
            "    [without purge [with suspension] | [incrementally] with purge]",
        ],
        example: &[
            "drop subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
            "    without purge",
        ],
        notes: &[
            "Without purge the replicate's rows are kept, and the queued changes are discarded. \
             If another subscription feeds that table, those rows are in its way when they move \
             into its filter. `with suspension` also suspends the connection.",
            "`with purge` deletes, in one transaction, the replicate's rows that pass its filter \
             and no other subscription's. It is for a table's subscription only.",
            "TARGET is as in `create subscription`.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "wait for replication",
        meaning: "Returns once the replicates have caught up.",
        syntax: &["wait for replication [to DS.db] [timeout SECONDS]"],
        example: &["wait for replication to SECOND_DS.pubs2 timeout 60"],
        notes: &[
            "It returns when every copy is done and all that was committed before the call is \
             applied, along chains of replicates too. It fails at once if a thread on the way is \
             stopped, or if dsi_timer outlasts the timeout. On a terminal it shows a copy's progress.",
            "A table that is Offline or Baseline Required is named, and not waited for.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "define subscription",
        meaning: "Declares a subscription whose rows are loaded by hand.",
        syntax: &[
            "define subscription NAME for TARGET with replicate at DS.db",
            "    [where CONDITION] [subscribe to truncate table] [use dump marker]",
        ],
        example: &[
            "create connection to THIRD_DS.depot set url to 'sqlite:depot.db'",
            "create replication definition orders with primary at pds01.tpcc",
            "define subscription held for orders",
            "    with replicate at THIRD_DS.depot where status = 'held'",
        ],
        notes: &[
            "The primary is made ready, but nothing is copied or sent. Then activate it, load its \
             tables, and validate it. TARGET and CONDITION are as in `create subscription`.",
        ],
        unsupported_clauses: &[
            "for publication",
            "for new articles",
            "use dump marker",
            "@parameter",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "activate subscription",
        meaning: "Starts the flow of changes for a defined subscription.",
        syntax: &[
            "activate subscription NAME for TARGET with replicate at DS.db",
            "    [with suspension [at active replicate only]]",
        ],
        example: &[
            "create connection to THIRD_DS.depot set url to 'sqlite:depot.db'",
            "create replication definition orders with primary at pds01.tpcc",
            "define subscription held for orders",
            "    with replicate at THIRD_DS.depot where status = 'held'",
            "activate subscription held for orders with replicate at THIRD_DS.depot",
        ],
        notes: &[
            "It takes every change that commits from now on, so the replicate must be given the \
             rows as they are now. `with suspension` suspends the connection, to leave time for \
             that; `resume connection` ends it.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "validate subscription",
        meaning: "Declares that an activated subscription's rows are loaded.",
        syntax: &["validate subscription NAME for TARGET with replicate at DS.db"],
        example: &[
            "create connection to THIRD_DS.depot set url to 'sqlite:depot.db'",
            "create replication definition orders with primary at pds01.tpcc",
            "define subscription held for orders",
            "    with replicate at THIRD_DS.depot where status = 'held'",
            "activate subscription held for orders with replicate at THIRD_DS.depot",
            "validate subscription held for orders with replicate at THIRD_DS.depot",
        ],
        notes: &["It takes your word for that. `admin compare` checks the rows."],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "suspend subscription",
        meaning: "Takes a table offline while the others go on.",
        syntax: &["suspend subscription NAME for TARGET with replicate at DS.db [table 't']"],
        example: &[
            "suspend subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
            "    table 'history'",
        ],
        notes: &[
            "The table keeps its rows, and its changes are discarded, those in the queue too. \
             Without `table`, that holds for all the subscription's tables.",
            "A connection that an error had stopped goes on.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
    Entry {
        name: "resume subscription",
        meaning: "Brings an offline table back.",
        syntax: &["resume subscription NAME for TARGET with replicate at DS.db [table 't']"],
        example: &[
            "suspend subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
            "    table 'history'",
            "resume subscription tpcc_copy for database replication definition tpcc",
            "    with primary at pds01.tpcc with replicate at SECOND_DS.pubs2",
            "    table 'history'",
        ],
        notes: &[
            "The table is Baseline Required. With auto_baseline on, its fresh copy runs by itself \
             while the other tables keep flowing. It waits for `resync subscription` if that is \
             off, if the replicate is delayed, or if it has rows that were not copied there.",
        ],
        unsupported_clauses: &["for publication"],
        ..CARRIED_OUT
    },
];
