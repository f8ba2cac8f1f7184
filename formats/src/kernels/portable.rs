//! The kernels for any processor.

use skep_types::simd::vectorized;

use super::words::word_at;

pub fn unpack(bytes: &[u8], first: usize, width: usize, count: usize, out: &mut [u32]) {
    let mask = (1u64 << width) - 1;
    for (index, value) in out[..count].iter_mut().enumerate() {
        let bit = first + index * width;
        *value = (word_at(bytes, bit / 8) >> (bit % 8) & mask) as u32;
    }
}

pub fn unpack_runs(
    _bytes: &[u8],
    _width: usize,
    _count: usize,
    _out: &mut [u32],
) -> (usize, usize) {
    (0, 0)
}

#[inline(never)]
pub fn gather_natives<T: Copy>(values: &[T], codes: &[u32]) -> Vec<T> {
    let last = values.len().checked_sub(1).expect("there are values");
    let (blocks, rest) = codes.as_chunks::<8>();
    let mut gathered = Vec::with_capacity(codes.len());
    let largest = vectorized(
        #[inline(always)]
        || largest(codes),
    );
    if largest as usize > last {
        gathered.extend(codes.iter().map(|&code| values[last.min(code as usize)]));
        return gathered;
    }
    // SAFETY: no code is past the last value.
    let value = |code: u32| unsafe { *values.get_unchecked(code as usize) };
    gathered.extend(blocks.iter().flat_map(|block| block.map(value)));
    gathered.extend(rest.iter().copied().map(value));
    gathered
}

#[inline(always)]
pub fn select(values: &[u32], bitmap: &[u64], out: &mut [u32]) {
    let mut count = 0;
    for (values, &word) in values.as_chunks::<64>().0.iter().zip(bitmap) {
        let mut rest = word;
        for slot in &mut out[count..count + word.count_ones() as usize] {
            *slot = values[rest.trailing_zeros() as usize % 64];
            rest &= rest - 1;
        }
        count += word.count_ones() as usize;
    }
}

pub fn spread(values: &[u32], bitmap: &[u64], filler: u32, out: &mut [u32]) {
    let mut count = 0;
    for (out, &word) in out.as_chunks_mut::<64>().0.iter_mut().zip(bitmap) {
        out.fill(filler);
        let mut rest = word;
        for &value in &values[count..count + word.count_ones() as usize] {
            out[rest.trailing_zeros() as usize % 64] = value;
            rest &= rest - 1;
        }
        count += word.count_ones() as usize;
    }
}

pub fn look_up(table: &[u64], codes: &[u32]) -> Vec<u64> {
    bitmap_of(codes, |code| {
        table.get(code as usize / 64).is_some_and(|w| w >> (code % 64) & 1 == 1)
    })
}

pub fn below(codes: &[u32], limit: u32) -> Vec<u64> {
    bitmap_of(codes, |code| code < limit)
}

fn bitmap_of(codes: &[u32], test: impl Fn(u32) -> bool) -> Vec<u64> {
    let word =
        |codes: &[u32]| codes.iter().rev().fold(0, |word, &c| word << 1 | u64::from(test(c)));
    codes.chunks(64).map(word).collect()
}

#[inline(always)]
pub fn largest(codes: &[u32]) -> u32 {
    codes.iter().fold(0, |largest, &code| largest.max(code))
}

pub fn deposit(bitmap: &mut [u64], bits: &[u64]) {
    deposit_by(bitmap, bits, |mut bits, mut mask| {
        let mut word = 0;
        while mask != 0 {
            word |= mask & mask.wrapping_neg() & (bits & 1).wrapping_neg();
            (bits, mask) = (bits >> 1, mask & (mask - 1));
        }
        word
    });
}

#[inline(always)]
pub fn deposit_by(bitmap: &mut [u64], bits: &[u64], deposit_word: impl Fn(u64, u64) -> u64) {
    let word = |index: usize| u128::from(bits.get(index).copied().unwrap_or(0));
    let mut used = 0;
    for mask in bitmap {
        let next = (word(used / 64 + 1) << 64 | word(used / 64)) >> (used % 64);
        used += mask.count_ones() as usize;
        *mask = deposit_word(next as u64, *mask);
    }
}

#[inline(always)]
pub fn count_ones(bitmap: &[u64]) -> usize {
    bitmap.iter().map(|word| word.count_ones() as usize).sum()
}
