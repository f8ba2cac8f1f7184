//! Reads and builds the Arrow lists that carry arrays and maps.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::Field;
use skep_types::{Datum, NullRows, Result};

/// An argument that is an array or a map.
pub struct Lists<'a> {
    offsets: &'a [i32],
    nulls: Option<&'a NullBuffer>,
    /// Zero for a constant, so that every row reads its one value without a branch.
    mask: usize,
    members: ArrayRef,
    first: usize,
}

impl<'a> Lists<'a> {
    pub fn new(datum: &'a Datum) -> Self {
        let lists = datum.stored().as_list::<i32>();
        let offsets = lists.value_offsets();
        let (first, end) = (offsets[0] as usize, offsets[lists.len()] as usize);
        Self {
            offsets,
            nulls: lists.nulls().filter(|nulls| nulls.null_count() > 0),
            mask: if datum.is_scalar() { 0 } else { usize::MAX },
            members: lists.values().slice(first, end - first),
            first,
        }
    }

    /// The members of all rows. Those of a map are structs of a key and a value.
    #[inline(always)]
    pub fn members(&self) -> &ArrayRef {
        &self.members
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(row & self.mask))
    }

    /// Where a row's members are. Empty if the row is NULL.
    #[inline(always)]
    pub fn range(&self, row: usize) -> Range<usize> {
        let offset = |at: usize| self.offsets[at] as usize - self.first;
        let at = row & self.mask;
        offset(at)..offset(at + usize::from(!self.is_null(row)))
    }

    /// Whether the members are just those of so many rows, in order. A NULL list may have members
    /// beneath it, and a constant has only one row's.
    pub fn are_dense(&self, rows: usize) -> bool {
        (self.mask != 0 || rows == 1)
            && self.nulls.is_none_or(|nulls| {
                (!nulls.inner()).set_indices().all(|row| self.offsets[row] == self.offsets[row + 1])
            })
    }
}

/// The values at `places`, or NULL for `None`.
pub fn pick(
    values: &ArrayRef,
    places: impl IntoIterator<Item = Option<usize>>,
) -> Result<ArrayRef> {
    let (places, nulls) = NullRows::split(places.into_iter().map(|place| Some(place? as u32)));
    Ok(take(values, &UInt32Array::new(places.into(), nulls), None)?)
}

pub fn list_array(
    members: ArrayRef,
    lengths: impl IntoIterator<Item = usize>,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let field = Arc::new(Field::new_list_field(members.data_type().clone(), true));
    Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), members, nulls))
}

pub fn struct_array(
    names: impl IntoIterator<Item = impl Into<String>>,
    columns: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let fields = names.into_iter().zip(&columns);
    let fields = fields.map(|(name, column)| Field::new(name, column.data_type().clone(), true));
    Arc::new(StructArray::new(fields.collect(), columns, nulls))
}

/// Maps, none of which is NULL.
pub fn map_array(keys: ArrayRef, values: ArrayRef, lengths: Vec<usize>) -> ArrayRef {
    list_array(struct_array(["key", "value"], vec![keys, values], None), lengths, None)
}
