//! A statement's parameters as arrays of text, in binary form, which needs no quoting.

use crate::change::Value;
use crate::db::postgres::sql;
use crate::db::postgres::values::oid;
use crate::error::Result;

use super::shape::Destination;

/// One column of a set of rows.
pub struct Array(Vec<u8>);

impl Array {
    pub fn new(length: usize) -> Self {
        let (dimensions, may_have_nulls, first_index) = (1, 1, 1);
        let header = [
            dimensions,
            may_have_nulls,
            oid::TEXT,
            length as u32,
            first_index,
        ];
        Array(header.into_iter().flat_map(u32::to_be_bytes).collect())
    }

    pub fn push(&mut self, value: Value<'_>, destination: &Destination) -> Result<()> {
        self.0.extend_from_slice(&u32::MAX.to_be_bytes());
        if value != Value::Null {
            let start = self.0.len();
            destination.write(value, &mut self.0)?;
            let length = (self.0.len() - start) as u32;
            self.0[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
        Ok(())
    }

    pub fn of_texts<'a>(texts: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let mut array = Array::new(texts.len());
        for text in texts {
            array
                .0
                .extend_from_slice(&(text.len() as u32).to_be_bytes());
            array.0.extend_from_slice(text.as_bytes());
        }
        array
    }

    pub fn as_parameter(&self) -> Option<&[u8]> {
        Some(&self.0)
    }
}

/// A table `w` with a row for each element, whose columns are named by `column`.
pub fn as_rows(count: usize) -> String {
    let columns = (1..=count).map(|number| format!("unnest(${number}::text[]) as c{number}"));
    format!("(select {}) as w", sql::list(columns))
}

/// The column of `as_rows` that the array at this index makes.
pub fn column(index: usize) -> String {
    format!("w.c{}", index + 1)
}
