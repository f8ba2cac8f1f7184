//! The NULLs of an array that is being built.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::NullBuffer;

/// Only the rows that are NULL are noted, so the others cost nothing.
#[derive(Default)]
pub struct NullRows(Vec<usize>);

impl NullRows {
    #[inline]
    pub fn add(&mut self, row: usize) {
        self.0.push(row);
    }

    /// The values, with the default for each that is missing, and their NULLs.
    #[inline]
    pub fn split<T: Default>(
        values: impl Iterator<Item = Option<T>>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let mut nulls = Self::default();
        let values = Vec::from_iter(values.enumerate().map(|(row, value)| {
            value.unwrap_or_else(|| {
                nulls.add(row);
                T::default()
            })
        }));
        let nulls = nulls.finish(values.len());
        (values, nulls)
    }

    pub fn finish(self, rows: usize) -> Option<NullBuffer> {
        if self.0.is_empty() {
            return None;
        }
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        self.0.into_iter().for_each(|row| valid.set_bit(row, false));
        Some(valid.finish().into())
    }
}
