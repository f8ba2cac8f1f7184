//! Picks rows by position.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, BooleanArray, ListArray, StructArray,
    make_array, new_null_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};

use crate::simd::{test_each, vectorized};
use crate::{Error, Result};

/// In place of a row's position: there is no such row.
pub const NO_ROW: u32 = u32::MAX;

pub fn gather(array: &ArrayRef, rows: &[u32]) -> Result<ArrayRef> {
    gather_with(array, rows, None)
}

/// [`NO_ROW`] gives a NULL.
pub fn gather_or_null(array: &ArrayRef, rows: &[u32]) -> Result<ArrayRef> {
    if array.is_empty() {
        return Ok(new_null_array(array.data_type(), rows.len()));
    }
    let present = NullBuffer::new(test_each(rows, |row| row != NO_ROW));
    if present.null_count() == 0 {
        return gather(array, rows);
    }
    let rows: Vec<u32> = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row }).collect();
    gather_with(array, &rows, Some(present))
}

fn gather_with(array: &ArrayRef, rows: &[u32], present: Option<NullBuffer>) -> Result<ArrayRef> {
    let ty = array.data_type();
    let nulls = gather_nulls(array.nulls(), rows);
    let nulls = NullBuffer::union(nulls.as_ref(), present.as_ref()).filter(|n| n.null_count() > 0);
    let values = match (ty, ty.primitive_width()) {
        (DataType::BinaryView, _) => return Ok(gather_views(array.as_binary_view(), rows, nulls)),
        (DataType::List(_), _) => return gather_lists(array.as_list(), rows, nulls),
        (DataType::Struct(fields), _) => {
            let members = array.as_struct().columns().iter();
            let members = members.map(|member| gather_with(member, rows, present.clone()));
            let members = members.collect::<Result<_>>()?;
            let structs =
                StructArray::try_new_with_length(fields.clone(), members, nulls, rows.len());
            return Ok(Arc::new(structs?));
        }
        (_, None) => {
            let values = gather_bits(array.as_boolean().values(), rows);
            return Ok(Arc::new(BooleanArray::new(values, nulls)));
        }
        (_, Some(1)) => gather_buffer::<i8>(array, rows),
        (_, Some(2)) => gather_buffer::<i16>(array, rows),
        (_, Some(4)) => gather_buffer::<i32>(array, rows),
        (_, Some(8)) => gather_buffer::<i64>(array, rows),
        (_, Some(_)) => gather_buffer::<i128>(array, rows),
    };
    fixed_width(ty, values, nulls)
}

pub fn gather_nulls(nulls: Option<&NullBuffer>, rows: &[u32]) -> Option<NullBuffer> {
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0)?;
    Some(NullBuffer::new(gather_bits(nulls.inner(), rows))).filter(|nulls| nulls.null_count() > 0)
}

/// The members of a single row are shared, and those of several are copied.
fn gather_lists(lists: &ListArray, rows: &[u32], nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let (field, offsets, values, _) = lists.clone().into_parts();
    let (offsets, members) = match *rows {
        [only] if nulls.is_none() => {
            let members = lists.value(only as usize);
            (OffsetBuffer::from_lengths([members.len()]), members)
        }
        _ => {
            let (offsets, members) = gather_spans(&offsets, rows, nulls.as_ref())?;
            (offsets, gather(&values, &members)?)
        }
    };
    Ok(Arc::new(ListArray::try_new(field, offsets, members, nulls)?))
}

/// The offsets of some rows of lists, and where their members were. `nulls` are the result's.
pub fn gather_spans(
    offsets: &[i32],
    rows: &[u32],
    nulls: Option<&NullBuffer>,
) -> Result<(OffsetBuffer<i32>, Vec<u32>)> {
    let spans = || {
        rows.iter().enumerate().map(|(place, &row)| match nulls {
            Some(nulls) if nulls.is_null(place) => 0..0,
            _ => offsets[row as usize] as u32..offsets[row as usize + 1] as u32,
        })
    };
    let count: usize = spans().map(|span| span.len()).sum();
    if count > i32::MAX as usize {
        return Err(Error::unsupported("over 2,147,483,647 members of arrays in one batch"));
    }
    let mut members = Vec::with_capacity(count);
    spans().for_each(|span| members.extend(span));
    Ok((OffsetBuffer::from_lengths(spans().map(|span| span.len())), members))
}

fn gather_buffer<T: ArrowNativeType>(array: &dyn Array, rows: &[u32]) -> Buffer {
    Buffer::from_vec(gather_values(value_buffer(array).typed_data::<T>(), rows))
}

fn gather_views(array: &BinaryViewArray, rows: &[u32], nulls: Option<NullBuffer>) -> ArrayRef {
    let (views, buffers, _) = array.clone().into_parts();
    let views = gather_values(&views, rows).into();
    // SAFETY: the views are those of a valid array over the same buffers.
    Arc::new(unsafe { BinaryViewArray::new_unchecked(views, buffers, nulls) })
}

pub fn gather_values<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    check_bounds(rows, values.len());
    // SAFETY: the bounds were just checked.
    rows.iter().map(|&row| unsafe { *values.get_unchecked(row as usize) }).collect()
}

pub fn gather_bits(bits: &BooleanBuffer, rows: &[u32]) -> BooleanBuffer {
    check_bounds(rows, bits.len());
    let (bytes, offset) = (bits.values(), bits.offset());
    test_each(rows, |row| {
        let bit = row as usize + offset;
        // SAFETY: the bounds were just checked.
        unsafe { *bytes.get_unchecked(bit / 8) >> (bit % 8) & 1 != 0 }
    })
}

fn check_bounds(rows: &[u32], length: usize) {
    let highest = vectorized(
        #[inline(always)]
        || rows.iter().fold(0, |highest, &row| highest.max(row)),
    );
    assert!(rows.is_empty() || (highest as usize) < length);
}

/// For each byte, the positions of its set bits, and then zeros.
const SET_BITS: [[u8; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut rest, mut found) = (byte, 0);
        while rest != 0 {
            table[byte][found] = rest.trailing_zeros() as u8;
            (rest, found) = (rest & (rest - 1), found + 1);
        }
        byte += 1;
    }
    table
};

/// The positions of the set bits.
pub fn set_rows(mask: &BooleanBuffer) -> Vec<u32> {
    vectorized(
        #[inline(always)]
        || {
            let words = mask.bit_chunks();
            let count: u32 = words.iter_padded().map(u64::count_ones).sum();
            // Eight positions are written at a time, so there is no branch for each.
            let mut rows = vec![0; count as usize + 8];
            let (mut filled, is_dense) = (0, count as usize > mask.len() / 4);
            for (index, mut word) in words.iter_padded().enumerate() {
                let end = filled + word.count_ones() as usize;
                if is_dense {
                    for (place, byte) in word.to_le_bytes().into_iter().enumerate() {
                        let (first, bits) =
                            ((index * 64 + place * 8) as u32, SET_BITS[byte as usize]);
                        let found = bits.map(|bit| first + u32::from(bit));
                        rows[filled..filled + 8].copy_from_slice(&found);
                        filled += byte.count_ones() as usize;
                    }
                }
                while filled < end {
                    for row in &mut rows[filled..filled + 8] {
                        *row = index as u32 * 64 + word.trailing_zeros();
                        word &= word.wrapping_sub(1);
                    }
                    filled += 8;
                }
                filled = end;
            }
            rows.truncate(filled);
            rows
        },
    )
}

/// The positions of the NULLs. Listing them first takes no branch for each.
pub fn null_rows(nulls: &NullBuffer) -> impl Iterator<Item = usize> + use<> {
    set_rows(&!nulls.inner()).into_iter().map(|row| row as usize)
}

/// The bytes of the values of an array of a fixed-width type.
pub fn value_buffer(array: &dyn Array) -> Buffer {
    array.to_data().buffers()[0].clone()
}

/// An array of a fixed-width type, whose values fill `values`.
pub fn fixed_width(ty: &DataType, values: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let rows = values.len() / ty.primitive_width().unwrap_or(1);
    let data = ArrayData::builder(ty.clone()).len(rows).add_buffer(values).nulls(nulls);
    // SAFETY: any bytes are a value of a fixed-width type, and the length is derived from them.
    Ok(make_array(unsafe { data.build_unchecked() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_rows_lists_few_and_many_bits_alike() {
        for (length, offset, kept) in
            [(0, 0, 9), (64, 0, 11), (1000, 3, 1), (1000, 5, 6), (129, 64, 10)]
        {
            let bits = BooleanBuffer::from_iter((0..length + offset).map(|at| at * at % 11 < kept));
            let bits = bits.slice(offset, length);
            assert_eq!(set_rows(&bits), Vec::from_iter(bits.set_indices_u32()));
        }
    }
}
