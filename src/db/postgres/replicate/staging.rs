//! Loads a table beside the one that readers see.

impl crate::db::staging::Staging for super::PostgresReplicate {}
