//! Puts one value beside many rows without copying it, and makes such rows plain again.
//!
//! A join, a lateral view and a window all repeat values. An array that would be costly to copy
//! becomes a code into the column that holds it. A batch then needs room only for the distinct
//! arrays of its rows, and whoever wants plain rows gets them a few at a time.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use skep_types::encoded::{Coded, Dictionary, Encoded, EncodedBatch, used_codes};
use skep_types::shortcuts::Shortcut;
use skep_types::{Batch, Error, Result};

use super::parts::{Picked, bytes_at, gather_in_parts, rows_that_fit};
use super::size::estimated_bytes;

/// A smaller value is copied sooner than it is shared.
pub const SHARED_BYTES: usize = 128;

/// About what a column holds of its own, which leaves out constants and dictionaries.
pub fn own_bytes(column: &Encoded) -> usize {
    match column {
        Encoded::Plain(array) => estimated_bytes(array),
        Encoded::Constant(..) => 0,
        Encoded::Coded(coded) => size_of_val(&coded.codes[..]),
        Encoded::Structs(structs) => structs.columns.iter().map(own_bytes).sum(),
        Encoded::Lists(lists) => 4 * column.rows() + own_bytes(&lists.own_members()),
    }
}

fn holds_lists(column: &Encoded) -> bool {
    match column {
        Encoded::Plain(array) => array.data_type().is_nested(),
        Encoded::Constant(..) | Encoded::Coded(_) => false,
        Encoded::Structs(structs) => structs.columns.iter().any(holds_lists),
        Encoded::Lists(_) => true,
    }
}

/// One column of the output, once it is known whether to share its values.
enum Part<'a> {
    Ready(Encoded),
    /// With the rows to pick, and whether they may be missing.
    ToCopy(Encoded, &'a [u32], bool),
}

impl<'a> Part<'a> {
    /// With the bytes that it would copy, or that its distinct values take.
    fn new(picked: &Picked<'a, Encoded>, range: &Range<usize>) -> Result<(Self, usize)> {
        let (column, rows, nullable) = match *picked {
            Picked::From(column, first) => {
                return Ok((Self::Ready(column.slice(first + range.start, range.len())), 0));
            }
            Picked::At(column, rows) => (column, &rows[range.clone()], false),
            Picked::AtOrNull(column, rows) => (column, &rows[range.clone()], true),
        };
        if let Encoded::Plain(values) = column
            && Shortcut::Encodings.is_on()
        {
            if values.len() == 1 && !nullable {
                return Ok((Self::Ready(Encoded::Constant(values.clone(), rows.len())), 0));
            }
            if values.as_binary_view_opt().is_some() && Dictionary::pays(values.len(), rows.len()) {
                return Ok((Self::shared(values.clone(), rows, nullable), 0));
            }
        }
        if !holds_lists(column) {
            return Ok((Self::ToCopy(column.clone(), rows, nullable), 16 * rows.len()));
        }
        let values = column.to_array()?;
        let copied = bytes_at(&values, rows);
        if copied > SHARED_BYTES * rows.len() && Shortcut::Encodings.is_on() {
            let used = used_codes(rows);
            let distinct = bytes_at(&values, &used);
            if 2 * distinct <= copied || used.len() == 1 {
                let bytes = if used.len() == 1 { 0 } else { distinct };
                return Ok((Self::shared(values, rows, nullable), bytes));
            }
        }
        Ok((Self::ToCopy(Encoded::Plain(values), rows, nullable), copied))
    }

    fn shared(values: ArrayRef, rows: &[u32], nullable: bool) -> Self {
        let (dictionary, codes) = (Dictionary::new(values), rows.to_vec().into());
        Self::Ready(Encoded::Coded(Coded { dictionary, codes, nullable }))
    }

    fn finish(self) -> Result<Encoded> {
        match self {
            Self::Ready(column) => Ok(column),
            Self::ToCopy(column, rows, false) => column.pick(rows),
            Self::ToCopy(column, rows, true) => column.pick_or_null(rows),
        }
    }
}

/// Gives `take` the rows in `range` of `columns`, in order, in batches whose distinct values take at
/// most about `most` bytes.
pub fn share_in_parts<E: From<Error>>(
    columns: &[Picked<Encoded>],
    range: Range<usize>,
    most: usize,
    take: &mut dyn FnMut(EncodedBatch) -> Result<(), E>,
) -> Result<(), E> {
    let parts = columns.iter().map(|column| Part::new(column, &range));
    let (parts, bytes): (Vec<Part>, Vec<usize>) = parts.collect::<Result<_>>()?;
    let fitting = rows_that_fit(range.len(), bytes.iter().sum(), columns.len(), most);
    if fitting == range.len() {
        let columns = parts.into_iter().map(Part::finish).collect::<Result<_>>()?;
        return take(EncodedBatch::new(columns, range.len()));
    }
    drop(parts);
    range.clone().step_by(fitting).try_for_each(|start| {
        share_in_parts(columns, start..range.end.min(start + fitting), most, take)
    })
}

/// The column in a form that [`share_in_parts`] can pick from again and again at no further cost.
pub fn pickable(column: &Encoded) -> Result<Encoded> {
    if holds_lists(column) { column.to_array().map(Encoded::Plain) } else { Ok(column.clone()) }
}

/// Whether the plain rows could be far larger.
pub fn shares_arrays(batch: &EncodedBatch) -> bool {
    let mut shared = batch.columns.iter().filter_map(Encoded::shared_values);
    shared.any(|values| values.data_type().is_nested())
}

/// Gives `take` the rows as plain batches of at most about `most` bytes.
pub fn in_plain_parts<E: From<Error>>(
    batch: EncodedBatch,
    most: usize,
    take: &mut dyn FnMut(Batch) -> Result<(), E>,
) -> Result<(), E> {
    if batch.columns.iter().all(|column| matches!(column, Encoded::Plain(_))) {
        return take(batch.to_plain()?);
    }
    // Texts are not copied here, but will be by whoever stores them.
    let mut take_slices = |plain: Batch| {
        let bytes = plain.columns.iter().map(|column| estimated_bytes(column)).sum();
        let rows = rows_that_fit(plain.rows, bytes, plain.columns.len(), most);
        if rows == plain.rows {
            return take(plain);
        }
        let mut starts = (0..plain.rows).step_by(rows);
        starts.try_for_each(|start| take(plain.slice(start, rows.min(plain.rows - start))))
    };
    if !shares_arrays(&batch) {
        return take_slices(batch.to_plain()?);
    }
    let zeros = vec![0; batch.rows];
    let arrays = batch
        .columns
        .iter()
        .map(|c| c.shared_values().map_or_else(|| c.to_array(), |v| Ok(v.clone())));
    let arrays: Vec<ArrayRef> = arrays.collect::<Result<_>>()?;
    let columns = batch.columns.iter().zip(&arrays).map(|(column, array)| match column {
        Encoded::Constant(..) => Picked::At(array, &zeros),
        Encoded::Coded(coded) if coded.nullable => Picked::AtOrNull(array, &coded.codes),
        Encoded::Coded(coded) => Picked::At(array, &coded.codes),
        _ => Picked::From(array, 0),
    });
    gather_in_parts(&Vec::from_iter(columns), 0..batch.rows, most, &mut take_slices)
}
