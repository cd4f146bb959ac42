//! The high-water mark: how much of a queue was acknowledged, and how much released.
//!
//! The file is replaced by a rename, so it is either whole or damaged, never torn.

use serde::{Deserialize, Serialize};

use super::placement::Files;
use super::{Cursor, Tail, segment};
use crate::error::{Code, Error, Result};

const FILE_NAME: &str = "high-water";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HighWater {
    pub tail: Tail,
    pub released: Cursor,
}

impl HighWater {
    pub fn load(files: &Files) -> Result<Self> {
        let path = files.directory.join(FILE_NAME);
        let length = files
            .disk
            .length(&path)
            .map_err(|cause| segment::read_failure(&path, 0, cause))?;
        let sealed = files.read(&path, 0, length as usize)?;
        postcard::from_bytes(segment::unseal(&path, &sealed)?)
            .map_err(|_| segment::damaged(&path, 0, "Its contents make no sense."))
    }

    pub fn save(&self, files: &Files) -> Result<()> {
        let body = postcard::to_stdvec(self)
            .map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let path = files.directory.join(FILE_NAME);
        let draft = path.with_extension("new");

        files
            .disk
            .remove(&draft)
            .map_err(|cause| Error::io("remove", &draft, cause))?;
        files.write(&draft, 0, &segment::seal(&body))?;
        files.sync(&draft)?;
        files
            .disk
            .rename(&draft, &path)
            .map_err(|cause| Error::io("replace", &path, cause))?;
        files.sync(&files.directory)
    }
}
