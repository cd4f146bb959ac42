//! Random SQL literals: mostly from a handful, so that keys collide, and sometimes extreme.

use fastrand::Rng;

use super::{one_in, pick};

const WORDS: &[&str] = &["'a'", "'A'", "'b'", "'B'", "'c'", "'a '", "'d'"];

/// Not the smallest integer: one less is a real that SQLite versions store as different types.
const EDGE_INTEGERS: &[&str] = &[
    "-1",
    "9007199254740993",
    "9223372036854775807",
    "-9007199254740993",
];

const EDGE_REALS: &[&str] = &[
    "1.0",
    "0.0",
    "-0.0",
    "0.1234567890123456",
    "5e-324",
    "1e308",
    "9e999",
];

const EDGE_TEXTS: &[&str] = &[
    "''",
    "'1'",
    "'it''s'",
    "'naïve 雪 🦀'",
    "'a' || char(0) || 'b'",
    "cast(x'ff80' as text)",
    "hex(zeroblob(9000))",
];

const EDGE_BLOBS: &[&str] = &["x''", "x'00'", "x'61'", "zeroblob(20000)"];

/// What a column is given to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    /// Small integers. After the largest rowid, SQLite would choose the next ones at random.
    Small,
    /// What the filter, the partial indexes and the triggers test.
    Region,
    Integer,
    Real,
    Text,
    Any,
}

impl Domain {
    pub fn literal(self, random: &mut Rng) -> String {
        if one_in(random, 9) {
            return "null".to_owned();
        }
        let is_edge = one_in(random, 6);
        match self {
            Domain::Region => random.u8(..3).to_string(),
            Domain::Integer if is_edge => pick(random, EDGE_INTEGERS).to_owned(),
            Domain::Small | Domain::Integer => random.u8(..9).to_string(),
            Domain::Real if is_edge => pick(random, EDGE_REALS).to_owned(),
            Domain::Real => (f64::from(random.u8(..9)) / 2.0).to_string(),
            Domain::Text if is_edge => pick(random, EDGE_TEXTS).to_owned(),
            Domain::Text => pick(random, WORDS).to_owned(),
            Domain::Any if is_edge => {
                let edges = pick(random, &[EDGE_BLOBS, EDGE_REALS]);
                pick(random, edges).to_owned()
            }
            Domain::Any => pick(random, &[Domain::Integer, Domain::Text]).literal(random),
        }
    }

    pub fn declared_type(self, random: &mut Rng, is_strict: bool) -> &'static str {
        match self {
            Domain::Small | Domain::Region | Domain::Integer => "int",
            Domain::Real => "real",
            Domain::Text => pick(
                random,
                &["text", "text collate nocase", "text collate rtrim"],
            ),
            Domain::Any if is_strict => "any",
            Domain::Any => pick(random, &["", "blob", "numeric", "varchar(5)"]),
        }
    }
}
