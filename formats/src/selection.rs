//! The rows of a stretch of a file that are still wanted.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer};
use arrow::compute::filter;
use arrow::datatypes::ToByteSlice;
use arrow::util::bit_iterator::BitIndexIterator;
use skep_types::Result;
use skep_types::gather::{fixed_width, set_rows};

use crate::kernels::{self, SLACK};

#[derive(Clone, Debug)]
pub struct Selection {
    bitmap: Vec<u64>,
    rows: usize,
    count: usize,
    positions: OnceLock<Vec<u32>>,
}

impl Selection {
    pub fn all(rows: usize) -> Self {
        Self::from_bitmap(vec![u64::MAX; rows.div_ceil(64)], rows)
    }

    pub fn from_bits(bits: &BooleanBuffer) -> Self {
        Self::from_bitmap(bits.bit_chunks().iter_padded().collect(), bits.len())
    }

    pub fn from_bitmap(mut bitmap: Vec<u64>, rows: usize) -> Self {
        bitmap.resize(rows.div_ceil(64), 0);
        if !rows.is_multiple_of(64) {
            bitmap[rows / 64] &= (1 << (rows % 64)) - 1;
        }
        Self { count: kernels::count_ones(&bitmap), bitmap, rows, positions: OnceLock::new() }
    }

    /// How many rows the stretch has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many of them are selected.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn is_all(&self) -> bool {
        self.count == self.rows
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        BitIndexIterator::new(self.bitmap.to_byte_slice(), 0, self.rows)
    }

    /// [`Self::indices`], which are listed once for all columns.
    pub fn positions(&self) -> &[u32] {
        self.positions.get_or_init(|| set_rows(&self.bits()))
    }

    fn bits(&self) -> BooleanBuffer {
        BooleanBuffer::new(Buffer::from_slice_ref(&self.bitmap), 0, self.rows)
    }

    /// How many selected rows come before `row`.
    pub fn rank(&self, row: usize) -> usize {
        let partial = self.bitmap.get(row / 64).map_or(0, |word| word & ((1 << (row % 64)) - 1));
        kernels::count_ones(&self.bitmap[..row / 64]) + partial.count_ones() as usize
    }

    /// From the first selected row of `rows` to its last.
    pub fn span(&self, rows: Range<usize>) -> Option<Range<usize>> {
        let words = rows.start / 64..rows.end.div_ceil(64);
        let word = |index: usize| {
            let below = |row: usize| ((1u128 << row.saturating_sub(index * 64).min(64)) - 1) as u64;
            let word = self.bitmap[index] & below(rows.end) & !below(rows.start);
            (word != 0).then_some((index * 64, word))
        };
        let (first, last) = (words.clone().find_map(word)?, words.rev().find_map(word)?);
        Some(first.0 + first.1.trailing_zeros() as usize..last.0 + last.1.ilog2() as usize + 1)
    }

    /// Keeps the selected rows that `passed`, which has a row for each of them, selects.
    pub fn retain(&mut self, passed: Self) {
        assert_eq!(passed.rows, self.count);
        if self.is_all() {
            *self = passed;
        } else if !passed.is_all() {
            kernels::deposit(&mut self.bitmap, &passed.bitmap);
            (self.count, self.positions) = (passed.count, OnceLock::new());
        }
    }

    /// Without the rows whose bits are set in `bitmap`.
    pub fn without(mut self, bitmap: &[u64]) -> Self {
        self.bitmap.iter_mut().zip(bitmap).for_each(|(word, unwanted)| *word &= !unwanted);
        Self::from_bitmap(self.bitmap, self.rows)
    }

    /// Moves out the first `count` selected rows, and the few that share a word with the last.
    pub fn split_off_first(&mut self, count: usize) -> Self {
        let mut first = Self::from_bitmap(Vec::new(), self.rows);
        for (from, to) in self.bitmap.iter_mut().zip(&mut first.bitmap) {
            if first.count < count {
                *to = std::mem::take(from);
                first.count += to.count_ones() as usize;
            }
        }
        (self.count, self.positions) = (self.count - first.count, OnceLock::new());
        first
    }

    /// The selected rows of an array that has all rows.
    pub fn filter(&self, array: &ArrayRef) -> Result<ArrayRef> {
        if self.is_all() {
            return Ok(array.clone());
        }
        Ok(filter(array, &BooleanArray::new(self.bits(), None))?)
    }

    /// [`Self::filter`] without a list of positions, which pays if many rows are selected. `None`
    /// unless the values have four or eight bytes, and none is NULL.
    pub fn compress(&self, array: &ArrayRef) -> Option<Result<ArrayRef>> {
        let width = array.data_type().primitive_width().filter(|_| array.null_count() == 0)?;
        let bitmap = match width {
            4 => Cow::Borrowed(&self.bitmap[..]),
            8 => self.bitmap.iter().flat_map(|word| [*word, word >> 32]).map(doubled).collect(),
            _ => return None,
        };
        let data = array.to_data();
        let values = data.buffers()[0].slice_with_length(data.offset() * width, self.rows * width);
        let (whole, rest) = values.typed_data::<u32>().as_chunks::<64>();
        let mut kept = MutableBuffer::from(vec![0_u64; self.count * width / 8 + SLACK]);
        let (out, own) = (kept.typed_data_mut::<u32>(), &bitmap[..whole.len()]);
        kernels::select(whole.as_flattened(), own, out);
        let last = bitmap.get(whole.len()).copied().unwrap_or(0);
        let rest = rest.iter().enumerate().filter(|(at, _)| last >> at & 1 == 1);
        out[kernels::count_ones(own)..].iter_mut().zip(rest).for_each(|(to, (_, v))| *to = *v);
        kept.truncate(self.count * width);
        Some(fixed_width(array.data_type(), kept.into(), None))
    }

    /// The selected ones of `codes`, which has all rows and then [`SLACK`] more values.
    pub fn pick<'a>(&self, codes: &'a [u32], scratch: &'a mut Vec<u32>) -> &'a [u32] {
        if self.is_all() {
            return &codes[..self.rows];
        }
        scratch.resize(scratch.len().max(self.count + SLACK), 0);
        kernels::select(&codes[..self.bitmap.len() * 64], &self.bitmap, scratch);
        &scratch[..self.count]
    }
}

/// Each of the low 32 bits twice: `0b01` gives `0b0011`.
fn doubled(word: u64) -> u64 {
    const STEPS: [(u32, u64); 5] = [
        (16, 0x0000_ffff_0000_ffff),
        (8, 0x00ff_00ff_00ff_00ff),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
        (2, 0x3333_3333_3333_3333),
        (1, 0x5555_5555_5555_5555),
    ];
    STEPS.iter().fold(word & 0xffff_ffff, |bits, (shift, mask)| (bits | bits << shift) & mask) * 3
}
