//! Picks rows of arguments.

use arrow::array::{ArrayRef, UInt32Array};
use skep_types::Result;

/// The values in these rows, and NULL where there is no row.
pub fn rows_of(array: &ArrayRef, rows: impl IntoIterator<Item = Option<u32>>) -> Result<ArrayRef> {
    Ok(arrow::compute::take(array, &UInt32Array::from_iter(rows), None)?)
}

pub fn only_rows(arrays: &[ArrayRef], rows: Vec<u32>) -> Result<Vec<ArrayRef>> {
    Ok(arrow::compute::take_arrays(arrays, &UInt32Array::from(rows), None)?)
}
