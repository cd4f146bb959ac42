//! The shell's own words. Each has a line to itself, and none is sent to the server.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "go",
        meaning: "Sends the batch.",
        syntax: &["go [N] [> FILE | >> FILE | '|' COMMAND]"],
        example: &["admin time", "go 3", "admin config", "go | grep dsi"],
        notes: &[
            "N runs the batch N times and shows the last results. `>` writes them to a file, \
             `>>` adds them to one, and `|` passes them to a command.",
            "`;` at the end of a line of RCL sends the batch too.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "reset",
        meaning: "Clears the batch.",
        syntax: &["reset"],
        example: &["admin helth", "reset"],
        ..CARRIED_OUT
    },
    Entry {
        name: ":r",
        meaning: "Appends a file to the batch.",
        syntax: &[":r FILE"],
        example: &[
            "!! echo admin version > version.rcl",
            ":r version.rcl",
            "go",
        ],
        notes: &["`:R` also shows the file."],
        ..CARRIED_OUT
    },
    Entry {
        name: "vi",
        meaning: "Edits the batch, or the last one.",
        syntax: &["vi"],
        example: &["admin version", "vi", "go"],
        notes: &["The editor is $VISUAL, else $EDITOR, else vi, unless another is chosen."],
        ..CARRIED_OUT
    },
    Entry {
        name: "!!",
        meaning: "Runs a command of the operating system.",
        syntax: &["!! COMMAND"],
        example: &["!! echo Hello"],
        ..CARRIED_OUT
    },
    Entry {
        name: "exit",
        aliases: &["quit"],
        meaning: "Leaves the shell.",
        syntax: &["{exit | quit}"],
        example: &["exit"],
        ..CARRIED_OUT
    },
    Entry {
        name: "help",
        meaning: "Explains a command, a parameter or a counter.",
        syntax: &["help [TOPIC]"],
        example: &["help suspend connection"],
        notes: &[
            "The start of a command, or any word of it, lists the commands that match.",
            "In the middle of a batch, `help` is an ordinary word.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "\\format",
        meaning: "Chooses how results are laid out.",
        syntax: &["\\format [isql | table | vertical | csv | json]"],
        example: &["\\format json", "admin version", "go"],
        notes: &["With no value, it shows the format in use."],
        ..CARRIED_OUT
    },
    Entry {
        name: "\\timing",
        meaning: "Shows how long each batch takes.",
        syntax: &["\\timing [on | off]"],
        example: &["\\timing on", "admin version", "go"],
        notes: &["With no value, it switches to the other."],
        ..CARRIED_OUT
    },
    Entry {
        name: "\\pager",
        meaning: "Chooses whether long results go through a pager.",
        syntax: &["\\pager [on | off]"],
        example: &["\\pager off"],
        notes: &["With no value, it switches to the other. A script is never given a pager."],
        ..CARRIED_OUT
    },
    Entry {
        name: "\\watch",
        meaning: "Runs the batch, or the last one, again and again.",
        syntax: &["\\watch [SECONDS [COUNT]]"],
        example: &["admin time", "\\watch 1 2"],
        notes: &[
            "It waits 2 seconds unless told otherwise. With no COUNT, it goes on until Ctrl-C.",
        ],
        ..CARRIED_OUT
    },
];
