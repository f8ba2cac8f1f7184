//! The members of lists, without those of rows that are NULL or were sliced away.

use arrow::array::{ArrayRef, OffsetSizeTrait, UInt64Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use skep_types::{Error, Result};

pub fn own_members<O: OffsetSizeTrait>(
    offsets: &[O],
    members: &ArrayRef,
    nulls: Option<&NullBuffer>,
) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let (first, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    let spans = || {
        offsets.windows(2).enumerate().map(|(row, pair)| match nulls {
            Some(nulls) if nulls.is_null(row) => 0..0,
            _ => pair[0].as_usize()..pair[1].as_usize(),
        })
    };
    let count: usize = spans().map(|span| span.len()).sum();
    if count > i32::MAX as usize {
        return Err(Error::execution("a few thousand lists have over 2 billion members"));
    }
    let own = match count == end - first {
        true => members.slice(first, count),
        false => {
            let places = UInt64Array::from_iter_values(spans().flatten().map(|at| at as u64));
            take(members, &places, None)?
        }
    };
    Ok((OffsetBuffer::from_lengths(spans().map(|span| span.len())), own))
}
