//! To be written.

impl super::Catalog {
    pub fn applies_whole_rows(
        &self,
        _definition: &super::Definition,
        _replicate: u64,
    ) -> crate::error::Result<bool> {
        Ok(false)
    }
}
