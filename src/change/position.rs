//! Where a transaction stands in its primary's commit order.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wire;

/// Stored as bytes that sort in the same order as the positions do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// Raised when a primary's history breaks, because a restored primary reuses its numbers.
    pub generation: u32,
    pub commit: u64,
    /// Orders transactions that share a commit number.
    pub ordinal: u32,
}

/// A position, and what shows that the primary's record there is still the one that was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pub position: Position,
    pub proof: i64,
}

impl Position {
    pub fn new(generation: u32, commit: u64) -> Self {
        Position {
            generation,
            commit,
            ordinal: 0,
        }
    }

    /// For a program's commits, whose ordinal is part of their proof: whether two different
    /// transactions were given one number.
    pub fn is_rival_of(self, other: Position) -> bool {
        (self.generation, self.commit) == (other.generation, other.commit) && self != other
    }

    pub fn to_bytes(self) -> [u8; 16] {
        let mut bytes = [0; 16];
        bytes[..4].copy_from_slice(&self.generation.to_be_bytes());
        bytes[4..12].copy_from_slice(&self.commit.to_be_bytes());
        bytes[12..].copy_from_slice(&self.ordinal.to_be_bytes());
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let position = Position {
            generation: u32::from_be_bytes(wire::take_array(&mut bytes)?),
            commit: u64::from_be_bytes(wire::take_array(&mut bytes)?),
            ordinal: u32::from_be_bytes(wire::take_array(&mut bytes)?),
        };
        bytes.is_empty().then_some(position)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.generation, self.commit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_sort_as_positions_do() {
        let ascending = [
            Position::new(1, 255),
            Position::new(1, 256),
            Position::new(2, 0),
        ];
        for pair in ascending.windows(2) {
            assert!(pair[0] < pair[1]);
            assert!(pair[0].to_bytes() < pair[1].to_bytes());
            assert_eq!(Position::from_bytes(&pair[0].to_bytes()), Some(pair[0]));
        }
    }
}
