//! The kernels for AVX-512.

use std::arch::x86_64::*;
use std::hint::select_unpredictable;
use std::mem::transmute;
use std::sync::LazyLock;

use skep_types::shortcuts::Shortcut;

use arrow::datatypes::{ArrowNativeType, ToByteSlice};

use super::portable;
use super::words::SLACK;

/// The widest value that lies within four bytes wherever it starts.
const WIDEST: usize = 25;

// SAFETY: any 64 bytes are a vector.
const LANES: __m512i = unsafe { transmute([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]) };

#[inline]
pub fn is_available() -> bool {
    static DETECTED: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
    });
    *DETECTED && Shortcut::VectorInstructions.is_on()
}

/// A type without padding, for which any bytes are a value.
pub trait Lane: Copy {}
impl Lane for u8 {}
impl Lane for u32 {}
impl Lane for u64 {}
impl Lane for usize {}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn load<T: Lane>(values: &[T]) -> __m512i {
    // SAFETY: the slice that is read has 64 bytes.
    unsafe { _mm512_loadu_si512(values[..64 / size_of::<T>()].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn store<T: Lane>(out: &mut [T], values: __m512i) {
    // SAFETY: the slice that is written has 64 bytes.
    unsafe { _mm512_storeu_si512(out[..64 / size_of::<T>()].as_mut_ptr().cast(), values) }
}

/// How to take 16 values of up to [`WIDEST`] bits out of 64 bytes.
#[derive(Clone, Copy)]
struct Unpacker {
    sources: __m512i,
    shifts: __m512i,
    mask: __m512i,
}

impl Unpacker {
    /// Value `n` starts at bit `first + n * stride`.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn new(first: usize, stride: usize, width: usize) -> Self {
        let bits = _mm512_mullo_epi16(LANES, _mm512_set1_epi32(stride as i32));
        let bits = _mm512_add_epi32(bits, _mm512_set1_epi32(first as i32));
        let starts = _mm512_mullo_epi32(_mm512_srli_epi32::<3>(bits), _mm512_set1_epi8(1));
        Self {
            sources: _mm512_add_epi32(starts, _mm512_set1_epi32(0x0302_0100)),
            shifts: _mm512_and_si512(bits, _mm512_set1_epi32(7)),
            mask: _mm512_set1_epi32((1 << width) - 1),
        }
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512vbmi")]
    fn unpack(&self, bytes: &[u8]) -> __m512i {
        let words = _mm512_permutexvar_epi8(self.sources, load(bytes));
        _mm512_and_si512(_mm512_srlv_epi32(words, self.shifts), self.mask)
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
pub fn unpack(bytes: &[u8], first: usize, width: usize, count: usize, out: &mut [u32]) {
    let (bytes, first) = (bytes.get(first / 8..).unwrap_or_default(), first % 8);
    let (mut done, mut position) = (0, 0);
    if width <= WIDEST {
        let unpacker = Unpacker::new(first, width, width);
        while done < count && position + 64 <= bytes.len() {
            store(&mut out[done..], unpacker.unpack(&bytes[position..]));
            (done, position) = (done + 16, position + 2 * width);
        }
    }
    if done < count {
        portable::unpack(bytes, first + done * width, width, count - done, &mut out[done..]);
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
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
        let (length, step, unpacker) =
            (number << (3 * packed), 2 * width * packed, unpackers[packed]);
        if done + length > count || position + size + 256 > bytes.len() {
            break;
        }
        let (mut from, mut to) = (position + 1, done);
        (position, done) = (from + size, done + length);
        loop {
            // SAFETY: `from` is at most the run's end and `step` is at most 50, which leaves 64 of
            // the 256 bytes that follow the run; `to` is at most `count`, and `SLACK` is 64.
            let (bytes, out) = unsafe {
                (
                    bytes.get_unchecked(from..from + 3 * step + 64),
                    out.get_unchecked_mut(to..to + 64),
                )
            };
            for part in 0..4 {
                store(&mut out[16 * part..], unpacker.unpack(&bytes[part * step..][..64]));
            }
            (from, to) = (from + 4 * step, to + 64);
            if to >= done {
                break;
            }
        }
    }
    (position, done)
}

#[target_feature(enable = "avx512f,popcnt")]
pub fn select(values: &[u32], bitmap: &[u64], out: &mut [u32]) {
    let mut count = 0;
    for (values, &word) in values.as_chunks::<64>().0.iter().zip(bitmap) {
        let out = &mut out[count..][..64];
        for part in 0..4 {
            let kept = _mm512_maskz_compress_epi32(
                (word >> (16 * part)) as u16,
                load(&values[16 * part..]),
            );
            store(&mut out[ones_before(word, part)..], kept);
        }
        count += word.count_ones() as usize;
    }
}

#[target_feature(enable = "avx512f,popcnt")]
pub fn spread(values: &[u32], bitmap: &[u64], filler: u32, out: &mut [u32]) {
    let (filler, mut count) = (_mm512_set1_epi32(filler as i32), 0);
    for (out, &word) in out.as_chunks_mut::<64>().0.iter_mut().zip(bitmap) {
        let values = &values[count..][..64];
        for part in 0..4 {
            let next = load(&values[ones_before(word, part)..]);
            let spread = _mm512_mask_expand_epi32(filler, (word >> (16 * part)) as u16, next);
            store(&mut out[16 * part..], spread);
        }
        count += word.count_ones() as usize;
    }
}

/// How many bits are set in the first `parts` quarters of `word`.
#[inline(always)]
fn ones_before(word: u64, parts: usize) -> usize {
    (word & ((1 << (16 * parts)) - 1)).count_ones() as usize
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
pub fn look_up(table: &[u64], codes: &[u32]) -> Vec<u64> {
    let (byte, int) = (_mm512_set1_epi8, _mm512_set1_epi32);
    if table.len() > 1024 {
        let last = int((table.len() * 2 - 1).min(i32::MAX as usize) as i32);
        return bitmap_of(codes, |parts| {
            join(parts.map(|codes| {
                let indices = _mm512_min_epu32(_mm512_srli_epi32::<5>(codes), last);
                // SAFETY: no index is past the last half word of the table.
                let words = unsafe { _mm512_i32gather_epi32::<4>(indices, table.as_ptr().cast()) };
                _mm512_test_epi32_mask(_mm512_rorv_epi32(words, codes), int(1))
            }))
        });
    }
    // One instruction looks 64 codes up in 1,024 bits. Even 64 of those beat gathering from memory.
    let (slices, rest) = table.as_chunks::<16>();
    let mut last = [0; 16];
    last[..rest.len()].copy_from_slice(rest);
    let quads = _mm512_add_epi32(_mm512_mullo_epi32(LANES, byte(16)), int(0x0C08_0400));
    let byte_planes = _mm512_mask_add_epi8(quads, !0 << 32, quads, byte(1));
    bitmap_of(codes, |[a, b, c, d]| {
        let (front, back) = (
            _mm512_permutex2var_epi8(a, byte_planes, b),
            _mm512_permutex2var_epi8(c, byte_planes, d),
        );
        let (low, high) =
            (_mm512_shuffle_i64x2::<0x44>(front, back), _mm512_shuffle_i64x2::<0xEE>(front, back));
        // The lowest three bits of a code choose a bit, the next seven a byte, and the rest a slice.
        let from_low = _mm512_and_si512(_mm512_srli_epi16::<3>(low), byte(31));
        let positions =
            _mm512_or_si512(from_low, _mm512_slli_epi16::<5>(_mm512_and_si512(high, byte(3))));
        let find =
            |slice: &[u64; 16]| _mm512_permutex2var_epi8(load(slice), positions, load(&slice[8..]));
        let (mut found, mut limit) = (find(&last), _mm512_setzero_si512());
        let high = _mm512_and_si512(high, byte(!3));
        for slice in slices {
            found = _mm512_mask_mov_epi8(found, _mm512_cmpeq_epi8_mask(high, limit), find(slice));
            limit = _mm512_add_epi8(limit, byte(4));
        }
        let powers = _mm512_set1_epi64(0x8040_2010_0804_0201_u64 as i64);
        _mm512_test_epi8_mask(found, _mm512_permutexvar_epi8(low, powers))
    })
}

#[target_feature(enable = "avx512f")]
pub fn below(codes: &[u32], limit: u32) -> Vec<u64> {
    let limit = _mm512_set1_epi32(limit as i32);
    bitmap_of(codes, |parts| join(parts.map(|codes| _mm512_cmplt_epu32_mask(codes, limit))))
}

#[inline(always)]
fn join(quarters: [u16; 4]) -> u64 {
    quarters.iter().rev().fold(0, |word, &quarter| word << 16 | u64::from(quarter))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn bitmap_of(codes: &[u32], test: impl Fn([__m512i; 4]) -> u64) -> Vec<u64> {
    let mut bitmap = vec![0; codes.len().div_ceil(64)];
    let (whole, rest) = codes.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..rest.len()].copy_from_slice(rest);
    for (index, word) in bitmap.iter_mut().enumerate() {
        let codes = whole.get(index).unwrap_or(&padded);
        *word = test([load(codes), load(&codes[16..]), load(&codes[32..]), load(&codes[48..])]);
    }
    if !rest.is_empty() {
        bitmap[whole.len()] &= (1 << rest.len()) - 1;
    }
    bitmap
}

#[target_feature(enable = "avx512f")]
pub fn gather_natives<T: ArrowNativeType>(values: &[T], codes: &[u32]) -> Vec<T> {
    let words = size_of::<T>() / 4;
    match size_of_val(values).div_ceil(128) {
        _ if words == 0 || words > 4 || values.is_empty() => {
            portable::gather_natives(values, codes)
        }
        1 => permute::<T, 1>(values, codes),
        2 => permute::<T, 2>(values, codes),
        3 | 4 if words <= 2 => permute::<T, 4>(values, codes),
        _ => portable::gather_natives(values, codes),
    }
}

/// Gathers from up to `PAIRS` pairs of registers, by the words of four bytes that values are made of.
#[inline]
#[target_feature(enable = "avx512f")]
fn permute<T: ArrowNativeType, const PAIRS: usize>(values: &[T], codes: &[u32]) -> Vec<T> {
    let (int, words) = (_mm512_set1_epi32, size_of::<T>() / 4);
    let mut table = [[0u8; 128]; PAIRS];
    table.as_flattened_mut()[..size_of_val(values)].copy_from_slice(values.to_byte_slice());
    let (whole, rest) = codes.as_chunks::<16>();
    let mut gathered = Vec::<T>::with_capacity(codes.len());
    let (shift, last) = (int(words.ilog2() as i32), int(values.len() as i32 - 1));
    let (value_of_lane, word_of_lane) =
        (_mm512_srlv_epi32(LANES, shift), _mm512_and_si512(LANES, int(words as i32 - 1)));
    for (codes, out) in whole.iter().zip(gathered.spare_capacity_mut().as_chunks_mut::<16>().0) {
        let starts = _mm512_sllv_epi32(_mm512_min_epu32(load(codes), last), shift);
        for part in 0..words {
            let owners = _mm512_add_epi32(value_of_lane, int((16 / words * part) as i32));
            let indices = _mm512_or_si512(_mm512_permutexvar_epi32(owners, starts), word_of_lane);
            let find = |pair: &[u8; 128]| {
                _mm512_permutex2var_epi32(load(pair), indices, load(&pair[64..]))
            };
            let mut found = find(&table[0]);
            for (number, pair) in table.iter().enumerate().skip(1) {
                found = _mm512_mask_mov_epi32(
                    found,
                    _mm512_cmpge_epu32_mask(indices, int(32 * number as i32)),
                    find(pair),
                );
            }
            // SAFETY: 16 values take `words` vectors.
            unsafe { _mm512_storeu_si512(out.as_mut_ptr().cast::<__m512i>().add(part), found) };
        }
    }
    // SAFETY: each of these values has been written, as a copy of one of `values`.
    unsafe { gathered.set_len(whole.len() * 16) };
    gathered.extend(rest.iter().map(|&code| values[(code as usize).min(values.len() - 1)]));
    gathered
}

#[target_feature(enable = "avx512f")]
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
