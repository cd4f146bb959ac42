//! The error numbers that scripts rely on, repeated here so that a changed number fails a test.

pub const DATABASE: u32 = 1028;
pub const SYNTAX: u32 = 2056;
pub const APPLY_FAILED: u32 = 5049;
pub const ROW_COUNT_MISMATCH: u32 = 5185;
pub const REPLICATE_BEHIND: u32 = 5301;
pub const COPY_NEEDED: u32 = 5302;
pub const QUEUE_DAMAGED: u32 = 6301;
pub const UNREACHABLE: u32 = 13045;
pub const CONNECTION_LOST: u32 = 13048;
pub const LOGIN_REFUSED: u32 = 14021;
pub const PERMISSION_DENIED: u32 = 14022;
pub const PRIMARY_GAP: u32 = 14301;
pub const ALREADY_CAPTURED: u32 = 14302;
pub const NOT_SUPPORTED: u32 = 15001;
pub const UNKNOWN_OBJECT: u32 = 15002;
pub const ALREADY_EXISTS: u32 = 15003;
pub const IN_USE: u32 = 15004;
pub const BAD_VALUE: u32 = 15005;
pub const NOT_A_DATABASE: u32 = 15006;
pub const SELF_REPLICATION: u32 = 15007;
pub const TABLE_HAS_ROWS: u32 = 15008;
pub const CANNOT_CAPTURE: u32 = 15009;
pub const TIMEOUT: u32 = 15010;
pub const HALTED: u32 = 15011;
pub const CANCELLED: u32 = 15012;
pub const NOT_RUNNING: u32 = 15013;
