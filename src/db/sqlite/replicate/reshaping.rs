//! Alters a table in place.

impl crate::db::reshaping::Reshaping for super::SqliteReplicate {}
