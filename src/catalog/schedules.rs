//! The schedules, as the RSSD stores them.

pub(super) const CREATE_TABLES: &str = "";
