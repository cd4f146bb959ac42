//! What a shell and a server that are both repsh say to each other beyond plain TDS 5.0.
//!
//! Each remark is JSON in a MSG token, and one that the other side does not know is ignored. Other
//! clients and servers never get any.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::{Names, Standing};
use crate::reply::{Column, ColumnKind, Reply};
use crate::tds::token::{Parameter, Token, write_message};
use crate::tds::wire::Encoder;

/// Ids from 32768 on are left to applications.
const MESSAGE_ID: u16 = 0xa000;

/// A column's user type carries its display width, and these flags.
const IS_OURS: u32 = 1 << 30;
const IS_NUMBER: u32 = 1 << 29;
/// Each value is a whole encoded cell, since no one type of TDS holds them all exactly.
const HAS_CELLS: u32 = 1 << 28;
const WIDTH_MAX: u32 = HAS_CELLS - 1;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub stop_at_error: bool,
    pub wants_data: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ToServer {
    /// They hold until others are sent.
    Options(Options),
    Names,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    /// One that TDS has no token for. An error stands in for the plain form that follows it.
    Reply(Reply),
    /// Sent when it changes.
    Standing(Standing),
    Names(Names),
}

pub fn write(out: &mut Encoder, remark: &impl Serialize) {
    if let Ok(json) = serde_json::to_vec(remark) {
        write_message(out, MESSAGE_ID, &[Parameter::Bytes(&json)]);
    }
}

pub fn read<T: DeserializeOwned>(token: &Token) -> Option<T> {
    match token {
        Token::Message { id, parameters } if *id == MESSAGE_ID => {
            serde_json::from_slice(parameters.first()?.as_deref()?).ok()
        }
        _ => None,
    }
}

pub fn user_type(column: &Column, has_cells: bool) -> u32 {
    let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
    let width = u32::try_from(column.width).map_or(WIDTH_MAX, |width| width.min(WIDTH_MAX));
    IS_OURS
        | flag(column.kind == ColumnKind::Number, IS_NUMBER)
        | flag(has_cells, HAS_CELLS)
        | width
}

/// Gives a column the width and alignment that it has in a local shell.
pub fn restore(column: &mut Column, user_type: u32) {
    if user_type & IS_OURS != 0 {
        column.width = (user_type & WIDTH_MAX).min(u16::MAX.into()) as usize;
        column.kind = match user_type & IS_NUMBER {
            0 => ColumnKind::Text,
            _ => ColumnKind::Number,
        };
    }
}

pub fn has_cells(user_type: u32) -> bool {
    user_type & (IS_OURS | HAS_CELLS) == IS_OURS | HAS_CELLS
}
