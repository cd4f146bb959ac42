//! The commands about logins and what they may do.

use super::{CARRIED_OUT, Entry};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create user",
        meaning: "Adds a login.",
        syntax: &[
            "create user NAME set password {PASSWORD | null}",
            "    [set password_expiration to 'DAYS']",
        ],
        example: &["create user operator set password 'first secret'"],
        notes: &[
            "A new user may look at status and counters, and nothing else. One whose password is \
             null cannot log in.",
        ],
        unsupported_clauses: &["set password_expiration"],
        ..CARRIED_OUT
    },
    Entry {
        name: "alter user",
        meaning: "Changes a login's password.",
        syntax: &["alter user NAME set password {PASSWORD | null} [verify password OLD]"],
        example: &["alter user sa set password 'second secret'"],
        notes: &[
            "Nobody can log in over the network until sa has a password. Users without sa may \
             change their own, with 'verify password'.",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "drop user",
        meaning: "Removes a login.",
        syntax: &["drop user NAME"],
        example: &[
            "create user operator set password null",
            "drop user operator",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "grant",
        meaning: "Gives a login a permission.",
        syntax: &["grant {sa | create object | primary subscribe | connect source} to NAME"],
        example: &[
            "create user operator set password null",
            "grant create object to operator",
        ],
        ..CARRIED_OUT
    },
    Entry {
        name: "revoke",
        meaning: "Takes a permission from a login.",
        syntax: &["revoke {sa | create object | primary subscribe | connect source} from NAME"],
        example: &[
            "create user operator set password null",
            "revoke create object from operator",
        ],
        ..CARRIED_OUT
    },
];
