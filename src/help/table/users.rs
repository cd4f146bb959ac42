//! The commands about logins and what they may do.

use super::{Entry, ONLY_PARSED};

pub const ENTRIES: &[Entry] = &[
    Entry {
        name: "create user",
        meaning: "Adds a login.",
        syntax: &[
            "create user NAME set password {PASSWORD | null}",
            "    [set password_expiration to 'DAYS']",
        ],
        example: &["create user operator set password 'first secret'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "alter user",
        meaning: "Changes a login's password.",
        syntax: &["alter user NAME set password {PASSWORD | null} [verify password OLD]"],
        example: &["alter user operator set password 'second secret'"],
        ..ONLY_PARSED
    },
    Entry {
        name: "drop user",
        meaning: "Removes a login.",
        syntax: &["drop user NAME"],
        example: &["drop user operator"],
        ..ONLY_PARSED
    },
    Entry {
        name: "grant",
        meaning: "Gives a login a permission.",
        syntax: &["grant {sa | create object | primary subscribe | connect source} to NAME"],
        example: &["grant create object to operator"],
        ..ONLY_PARSED
    },
    Entry {
        name: "revoke",
        meaning: "Takes a permission from a login.",
        syntax: &["revoke {sa | create object | primary subscribe | connect source} from NAME"],
        example: &["revoke create object from operator"],
        ..ONLY_PARSED
    },
];
