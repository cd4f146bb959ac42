//! JSON for the structured values that are stored in a database column.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};

pub fn to_text<T: Serialize>(value: &T) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

pub fn from_text<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        Error::new(
            Code::Database,
            format!("A value that repsh stored has been altered: {cause}."),
        )
    })
}
