//! Records on their way to another server, in the same bytes as a queue holds them in.
//!
//! A table is described once, and later bundles of the same writer refer to it by number.

use std::sync::Arc;

use bytes::Bytes;

use super::{Entry, Record, Table, TableMap};

#[derive(Default)]
pub struct BundleWriter {
    pub bytes: Vec<u8>,
    tables: TableMap<u64>,
}

impl BundleWriter {
    pub fn push(&mut self, record: &Record) -> postcard::Result<()> {
        let mut table_number = 0;
        if let Record::Change { change, .. } = record {
            let next_number = self.tables.len() as u64;
            let describe =
                || Entry::encode_description(&change.table, &mut self.bytes).map(|()| next_number);
            table_number = *self.tables.get_or_try_insert(&change.table, describe)?;
        }
        record.encode(table_number, &mut self.bytes);
        Ok(())
    }
}

#[derive(Default)]
pub struct BundleReader {
    tables: Vec<Arc<Table>>,
}

impl BundleReader {
    /// `None` if the bytes make no sense.
    pub fn read(&mut self, bundle: &Bytes) -> Option<Vec<Record>> {
        let (mut records, mut offset) = (Vec::new(), 0);
        while offset < bundle.len() {
            match Entry::decode(bundle, &mut offset, &self.tables)? {
                Entry::Record(record) => records.push(record),
                Entry::Description(bytes) => {
                    let table = postcard::from_bytes(&bytes).ok().filter(Table::is_sound)?;
                    self.tables.push(Arc::new(table));
                }
            }
        }
        Some(records)
    }
}
