//! Keeps batches within a size in bytes.
//!
//! Gathering shares the bytes of texts but copies the members of arrays, so 4,096 plain rows beside
//! an array of 1 MB would take 4 GB. Such rows are therefore gathered a part at a time. Where the
//! arrays are large, each part is a single row, which shares its array and copies nothing.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use skep_types::gather::{NO_ROW, gather, gather_or_null};
use skep_types::{Batch, Error, Result};

use super::size::copied_bytes;

/// As many bytes are copied in the time that a batch takes to pass, and for each of its columns.
const BATCH_COST: usize = 4 << 10;
const COLUMN_COST: usize = 1 << 10;

/// How many of `rows` rows, which take `bytes` in all, belong in a batch of `most` bytes.
pub fn rows_that_fit(rows: usize, bytes: usize, columns: usize, most: usize) -> usize {
    let most = most.max(columns * COLUMN_COST);
    if bytes <= most { rows } else { (rows * (most / 4 * 3) / bytes).max(1) }
}

/// Where a column of the output comes from.
#[derive(Clone)]
pub enum Picked<'a, C = ArrayRef> {
    /// The array's rows from this one on.
    From(&'a C, usize),
    At(&'a C, &'a [u32]),
    /// [`NO_ROW`] gives a NULL.
    AtOrNull(&'a C, &'a [u32]),
}

impl Picked<'_> {
    fn copied_bytes(&self, part: &Range<usize>) -> usize {
        match *self {
            Self::From(..) => 0,
            Self::At(array, rows) | Self::AtOrNull(array, rows) => {
                bytes_at(array, &rows[part.clone()])
            }
        }
    }

    fn gather(&self, part: &Range<usize>) -> Result<ArrayRef> {
        match *self {
            Self::From(array, 0) if array.len() == part.len() => Ok(array.clone()),
            Self::From(array, first) => Ok(array.slice(first + part.start, part.len())),
            Self::At(array, rows) => gather(array, &rows[part.clone()]),
            Self::AtOrNull(array, rows) => gather_or_null(array, &rows[part.clone()]),
        }
    }
}

/// What gathering `rows` copies. Only for lists does it look at each.
pub fn bytes_at(array: &ArrayRef, rows: &[u32]) -> usize {
    match array.data_type() {
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let present = rows.iter().filter(|row| **row != NO_ROW);
            let members: usize =
                present.map(|&row| lists.value_length(row as usize) as usize).sum();
            // Each member's position is listed before it is gathered.
            members * (4 + copied_bytes(lists.values()) / lists.values().len().max(1))
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(|c| bytes_at(c, rows)).sum(),
        ty => ty.primitive_width().unwrap_or(16) * rows.len(),
    }
}

/// Gives `take` the rows in `range` of `columns`, in order, in batches that each copy at most about
/// `most` bytes.
pub(super) fn gather_in_parts<E: From<Error>>(
    columns: &[Picked],
    range: Range<usize>,
    most: usize,
    take: &mut dyn FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    let rows = range.len();
    let bytes: usize = columns.iter().map(|column| column.copied_bytes(&range)).sum();
    let mut fitting = rows_that_fit(rows, bytes, columns.len(), most);
    if bytes > rows * (BATCH_COST + columns.len() * COLUMN_COST) {
        // By halves, so that one large array does not make single rows of all its neighbours.
        fitting = fitting.min(rows.div_ceil(2));
    }
    if fitting == rows {
        let arrays = columns.iter().map(|column| column.gather(&range));
        return take(Batch::new(arrays.collect::<Result<_>>()?, rows));
    }
    range.clone().step_by(fitting).try_for_each(|start| {
        gather_in_parts(columns, start..range.end.min(start + fitting), most, take)
    })
}
