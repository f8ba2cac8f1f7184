//! The kernels for AVX2.

use std::arch::x86_64::*;
use std::hint::select_unpredictable;

use arrow::datatypes::ArrowNativeType;
use skep_types::shortcuts::Shortcut;

use super::portable;
use super::words::SLACK;

/// The widest value that lies within four bytes wherever it starts.
const WIDEST: usize = 25;

#[inline]
pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
        && Shortcut::VectorInstructions.is_on()
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn load<T: ArrowNativeType>(values: &[T]) -> __m256i {
    // SAFETY: the slice that is read has 32 bytes.
    unsafe { _mm256_loadu_si256(values[..32 / size_of::<T>()].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn store<T: ArrowNativeType>(out: &mut [T], values: __m256i) {
    // SAFETY: the slice that is written has 32 bytes.
    unsafe { _mm256_storeu_si256(out[..32 / size_of::<T>()].as_mut_ptr().cast(), values) }
}

/// How to take 8 values of up to [`WIDEST`] bits out of 32 bytes.
#[derive(Clone, Copy)]
struct Unpacker {
    sources: __m256i,
    shifts: __m256i,
    mask: __m256i,
    /// Bytes move only within a half of the vector, so the second is loaded from this one on.
    middle: usize,
}

impl Unpacker {
    /// Value `n` starts at bit `first + n * stride`. `first` is below 8.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(first: usize, stride: usize, width: usize) -> Self {
        let (middle, lanes) = (first + 4 * stride, _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3));
        let phases =
            _mm256_set_m128i(_mm_set1_epi32(middle as i32 % 8), _mm_set1_epi32(first as i32));
        let bits = _mm256_mullo_epi16(lanes, _mm256_set1_epi32(stride as i32));
        let bits = _mm256_add_epi32(bits, phases);
        let starts = _mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), _mm256_set1_epi8(1));
        Self {
            sources: _mm256_add_epi32(starts, _mm256_set1_epi32(0x0302_0100)),
            shifts: _mm256_and_si256(bits, _mm256_set1_epi32(7)),
            mask: _mm256_set1_epi32((1 << width) - 1),
            middle: middle / 8 % 16,
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn unpack(&self, bytes: &[u8]) -> __m256i {
        let low = bytes[..32].as_ptr();
        // SAFETY: `middle` is below 16, so both loads lie in those 32 bytes.
        let packed = unsafe { _mm256_loadu2_m128i(low.add(self.middle).cast(), low.cast()) };
        let values = _mm256_srlv_epi32(_mm256_shuffle_epi8(packed, self.sources), self.shifts);
        _mm256_and_si256(values, self.mask)
    }
}

#[target_feature(enable = "avx2")]
pub fn unpack(bytes: &[u8], first: usize, width: usize, count: usize, out: &mut [u32]) {
    let (bytes, first) = (bytes.get(first / 8..).unwrap_or_default(), first % 8);
    let (mut done, mut position) = (0, 0);
    if width <= WIDEST {
        let unpacker = Unpacker::new(first, width, width);
        while done < count && position + 32 <= bytes.len() {
            store(&mut out[done..], unpacker.unpack(&bytes[position..]));
            (done, position) = (done + 8, position + width);
        }
    }
    if done < count {
        portable::unpack(bytes, first + done * width, width, count - done, &mut out[done..]);
    }
}

#[target_feature(enable = "avx2")]
pub fn unpack_runs(bytes: &[u8], width: usize, count: usize, out: &mut [u32]) -> (usize, usize) {
    let (mut position, mut done, out) = (0, 0, &mut out[..count + SLACK]);
    if width > WIDEST {
        return (position, done);
    }
    // A repeated run is a packed one whose values all start at the same bit, so no branch need
    // tell them apart.
    let unpackers = [Unpacker::new(0, 0, width), Unpacker::new(0, width, width)];
    while let Some(&header @ ..128) = bytes.get(position) {
        let (number, packed) = (usize::from(header >> 1), usize::from(header & 1));
        let size = select_unpredictable(packed == 1, number * width, width.div_ceil(8));
        let (length, step, unpacker) = (number << (3 * packed), width * packed, unpackers[packed]);
        if done + length > count || position + size + 128 > bytes.len() {
            break;
        }
        let (mut from, mut to) = (position + 1, done);
        (position, done) = (from + size, done + length);
        loop {
            // SAFETY: `from` is within the run, which has 128 bytes after its header. `to` is at most
            // `done`, which has `SLACK` values after it.
            let (bytes, out) = unsafe {
                (
                    bytes.get_unchecked(from..from + 3 * WIDEST + 32),
                    out.get_unchecked_mut(to..to + 32),
                )
            };
            for part in 0..4 {
                store(&mut out[8 * part..], unpacker.unpack(&bytes[part * step..]));
            }
            (from, to) = (from + 4 * step, to + 32);
            if to >= done {
                break;
            }
        }
    }
    (position, done)
}

#[target_feature(enable = "avx2")]
pub fn gather_natives<T: Copy>(values: &[T], codes: &[u32]) -> Vec<T> {
    portable::gather_natives(values, codes)
}

/// For each byte of a bitmap: the lanes whose bits are set, and for each lane how many set bits
/// come before it, or -1 if its own is clear.
static LANES: [[[i8; 8]; 2]; 256] = {
    let (mut table, mut byte) = ([[[-1; 8]; 2]; 256], 0);
    while byte < 256 {
        let (mut lane, mut count) = (0, 0);
        while lane < 8 {
            if byte >> lane & 1 == 1 {
                (table[byte][0][count], table[byte][1][lane]) = (lane as i8, count as i8);
                count += 1;
            }
            lane += 1;
        }
        byte += 1;
    }
    table
};

#[inline]
#[target_feature(enable = "avx2")]
fn widen(lanes: [i8; 8]) -> __m256i {
    _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(lanes.map(|lane| lane as u8))))
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub fn select(values: &[u32], bitmap: &[u64], out: &mut [u32]) {
    // With few rows, it is faster to find each.
    if portable::count_ones(bitmap) < 2 * bitmap.len() {
        return portable::select(values, bitmap, out);
    }
    let mut count = 0;
    for (values, word) in values.as_chunks::<64>().0.iter().zip(bitmap) {
        for (values, byte) in values.as_chunks::<8>().0.iter().zip(word.to_le_bytes()) {
            let lanes = widen(LANES[usize::from(byte)][0]);
            store(&mut out[count..], _mm256_permutevar8x32_epi32(load(values), lanes));
            count += byte.count_ones() as usize;
        }
    }
}

#[target_feature(enable = "avx2,popcnt")]
pub fn spread(values: &[u32], bitmap: &[u64], filler: u32, out: &mut [u32]) {
    let (filler, mut count) = (_mm256_set1_epi32(filler as i32), 0);
    for (out, word) in out.as_chunks_mut::<64>().0.iter_mut().zip(bitmap) {
        for (out, byte) in out.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
            let lanes = widen(LANES[usize::from(byte)][1]);
            let spread = _mm256_permutevar8x32_epi32(load(&values[count..]), lanes);
            store(out, _mm256_blendv_epi8(spread, filler, lanes));
            count += byte.count_ones() as usize;
        }
    }
}

#[target_feature(enable = "avx2")]
pub fn look_up(table: &[u64], codes: &[u32]) -> Vec<u64> {
    let int = _mm256_set1_epi32;
    let bit = |words, codes| _mm256_sllv_epi32(words, _mm256_andnot_si256(codes, int(31)));
    if table.len() <= 4 {
        let word = |index: usize| table.get(index).map_or(0, |&word| word as i64);
        let words = _mm256_setr_epi64x(word(0), word(1), word(2), word(3));
        return bitmap_of(codes, |codes| {
            bit(_mm256_permutevar8x32_epi32(words, _mm256_srli_epi32::<5>(codes)), codes)
        });
    }
    let last = int((table.len() * 2 - 1).min(i32::MAX as usize) as i32);
    bitmap_of(codes, |codes| {
        let indices = _mm256_min_epu32(_mm256_srli_epi32::<5>(codes), last);
        // SAFETY: no index is past the last half word of the table.
        bit(unsafe { _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), indices) }, codes)
    })
}

#[target_feature(enable = "avx2")]
pub fn below(codes: &[u32], limit: u32) -> Vec<u64> {
    let signed = |codes| _mm256_xor_si256(codes, _mm256_set1_epi32(i32::MIN));
    let limit = signed(_mm256_set1_epi32(limit as i32));
    bitmap_of(codes, |codes| _mm256_cmpgt_epi32(limit, signed(codes)))
}

/// The highest bit of each lane that `test` gives.
#[inline]
#[target_feature(enable = "avx2")]
fn bitmap_of(codes: &[u32], test: impl Fn(__m256i) -> __m256i) -> Vec<u64> {
    let mut bitmap = vec![0; codes.len().div_ceil(64)];
    let (whole, rest) = codes.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..rest.len()].copy_from_slice(rest);
    for (index, word) in bitmap.iter_mut().enumerate() {
        let codes = whole.get(index).unwrap_or(&padded);
        for part in 0..8 {
            let passed = _mm256_movemask_ps(_mm256_castsi256_ps(test(load(&codes[8 * part..]))));
            *word |= (passed as u64) << (8 * part);
        }
    }
    if !rest.is_empty() {
        bitmap[whole.len()] &= (1 << rest.len()) - 1;
    }
    bitmap
}

#[target_feature(enable = "avx2")]
pub fn largest(codes: &[u32]) -> u32 {
    portable::largest(codes)
}

#[target_feature(enable = "bmi2,popcnt")]
pub fn deposit(bitmap: &mut [u64], bits: &[u64]) {
    portable::deposit_by(bitmap, bits, |bits, mask| _pdep_u64(bits, mask));
}

#[target_feature(enable = "popcnt")]
pub fn count_ones(bitmap: &[u64]) -> usize {
    portable::count_ones(bitmap)
}

/// For each width, where the bytes of eight big-endian values are, lowest first, counted from the
/// first byte of each pair of them.
static WIDE_SOURCES: [[u8; 64]; 65] = {
    let (mut table, mut index) = ([[0; 64]; 65], 0);
    while index < 65 * 64 {
        let (width, value, byte) = (index / 64, index % 64 / 8, index % 8);
        table[width][index % 64] = (value * width / 8 - (value & !1) * width / 8 + 7 - byte) as u8;
        index += 1;
    }
    table
};

/// See [`super::unpack_wide`]. `bytes` has 64 more than the values take.
#[target_feature(enable = "avx2")]
pub fn unpack_wide(bytes: &[u8], width: usize, count: usize, zigzag: bool, out: &mut Vec<i64>) {
    let (groups, long) = (count.div_ceil(8), _mm256_set1_epi64x);
    assert!(bytes.len() >= (groups - 1) * width + 6 * width / 8 + 16);
    let right = _mm_cvtsi32_si128(64 - width as i32);
    let phases = |first: i64| {
        let values = _mm256_setr_epi64x(first, first + 1, first + 2, first + 3);
        _mm256_and_si256(_mm256_mul_epu32(values, long(width as i64)), long(7))
    };
    let lefts = [phases(0), phases(4)];
    out.reserve(8 * groups);
    // SAFETY: the loads were checked above, and the stores end within the room that was reserved.
    unsafe {
        let (sources, target) = (WIDE_SOURCES[width].as_ptr(), out.as_mut_ptr().add(out.len()));
        for group in 0..groups {
            for (half, left) in lefts.into_iter().enumerate() {
                let pair =
                    |value: usize| bytes.as_ptr().add(group * width + value * width / 8).cast();
                let packed = _mm256_loadu2_m128i(pair(4 * half + 2), pair(4 * half));
                let sources = _mm256_loadu_si256(sources.add(32 * half).cast());
                let words = _mm256_sllv_epi64(_mm256_shuffle_epi8(packed, sources), left);
                let mut values = _mm256_srl_epi64(words, right);
                if zigzag {
                    let signs = _mm256_sub_epi64(long(0), _mm256_and_si256(values, long(1)));
                    values = _mm256_xor_si256(_mm256_srli_epi64::<1>(values), signs);
                }
                _mm256_storeu_si256(target.add(8 * group + 4 * half).cast(), values);
            }
        }
        out.set_len(out.len() + count);
    }
}
