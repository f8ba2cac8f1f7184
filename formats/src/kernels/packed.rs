//! Decodes big-endian bit-packed integers and base-128 varints, both to 64 bits.

use skep_types::simd::vectorized;
use skep_types::text::Chunk;

use super::words::word_at;

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// Appends `count` values of `width` bits, from 1 to 56 or else 64, highest bit first. Bits past
/// the end of `bytes` read as zero.
#[inline]
pub fn unpack_wide(bytes: &[u8], width: usize, count: usize, zigzag: bool, out: &mut Vec<i64>) {
    #[cfg(target_arch = "x86_64")]
    if count > 4 && bytes.len() >= count * width / 8 + 64 {
        if x86::is_available() {
            // SAFETY: the processor has the features, and 64 bytes can be loaded at every value.
            return unsafe { x86::unpack(bytes, width, count, zigzag, out) };
        } else if super::avx2::is_available() {
            // SAFETY: the processor has AVX2.
            return unsafe { super::avx2::unpack_wide(bytes, width, count, zigzag, out) };
        }
    }
    unpack_one_by_one(bytes, width, count, zigzag, out);
}

#[inline]
fn unpack_one_by_one(bytes: &[u8], width: usize, count: usize, zigzag: bool, out: &mut Vec<i64>) {
    out.extend((0..count).map(|index| {
        let bit = index * width;
        let value = word_at(bytes, bit / 8).swap_bytes() << (bit % 8) >> (64 - width);
        if zigzag { unzigzag(value) } else { value as i64 }
    }));
}

/// Appends up to `count` zigzag varints, and gives how many bytes they had. It stops before one
/// that is longer than eight bytes or cut short.
pub fn unpack_varints(bytes: &[u8], count: usize, out: &mut Vec<i64>) -> usize {
    let (end, mut position) = (out.len() + count, 0);
    #[cfg(target_arch = "x86_64")]
    if x86::is_available() {
        // SAFETY: the processor has the features.
        position = unsafe { x86::varints(bytes, count, out) };
    }
    // First each varint's bytes become a word, and then all the words their values.
    let first = out.len();
    vectorized(
        #[inline(always)]
        || {
            while let Some(window) = bytes[position..].first_chunk::<{ Chunk::LEN + 8 }>() {
                let continued = Chunk(*window.first_chunk().expect("it is longer")).beyond_ascii();
                let has_long =
                    [1, 2, 4].iter().fold(continued, |run, shift| run & run >> shift) != 0;
                let (mut ends, mut start) = (!continued, 0);
                let found = (ends.count_ones() as usize).min(end - out.len());
                if has_long || found == 0 {
                    break;
                }
                out.extend((0..found).map(|_| {
                    let (word, next) =
                        (word_at(window, start % Chunk::LEN), ends.trailing_zeros() + 1);
                    let bits = 8 * (next - start as u32);
                    (start, ends) = (next as usize, ends & (ends - 1));
                    (word & u64::MAX >> (64 - bits)) as i64
                }));
                position += start;
            }
            while out.len() < end {
                let word = word_at(bytes, position);
                let bits = (!word & 0x8080_8080_8080_8080).trailing_zeros() as usize + 1;
                if bits > 64 || position + bits / 8 > bytes.len() {
                    break;
                }
                out.push((word & u64::MAX >> (64 - bits)) as i64);
                position += bits / 8;
            }
            for value in &mut out[first..] {
                let word = *value as u64;
                let word = word & 0x007F_007F_007F_007F | (word & 0x7F00_7F00_7F00_7F00) >> 1;
                let word = word & 0x0000_3FFF_0000_3FFF | (word & 0x3FFF_0000_3FFF_0000) >> 2;
                *value = unzigzag(word & 0x0FFF_FFFF | word >> 32 << 28);
            }
        },
    );
    position
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// Every processor with VBMI2 has the other features that the kernels are compiled for.
    #[inline]
    pub fn is_available() -> bool {
        crate::kernels::avx512::is_available() && is_x86_feature_detected!("avx512vbmi2")
    }

    /// Times a byte, that byte in all eight places of a word.
    const EACH_BYTE: i64 = 0x0101_0101_0101_0101;

    /// Each 64-bit lane's number in all its bytes.
    #[target_feature(enable = "avx512f,avx512dq")]
    fn lane_numbers() -> __m512i {
        _mm512_mullo_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), _mm512_set1_epi64(EACH_BYTE))
    }

    #[target_feature(enable = "avx512f")]
    fn unzigzag(values: __m512i) -> __m512i {
        let signs = _mm512_srai_epi64::<63>(_mm512_slli_epi64::<63>(values));
        _mm512_xor_si512(_mm512_srli_epi64::<1>(values), signs)
    }

    #[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vbmi")]
    pub unsafe fn unpack(
        bytes: &[u8],
        width: usize,
        count: usize,
        zigzag: bool,
        out: &mut Vec<i64>,
    ) {
        let lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
        let bits = _mm512_mul_epu32(lanes, _mm512_set1_epi64(width as i64));
        let firsts = _mm512_mullo_epi64(_mm512_srli_epi64::<3>(bits), _mm512_set1_epi64(EACH_BYTE));
        let sources = _mm512_add_epi8(firsts, _mm512_set1_epi64(0x0001_0203_0405_0607));
        let left = _mm512_and_si512(bits, _mm512_set1_epi64(7));
        let right = _mm512_set1_epi64(64 - width as i64);
        out.reserve(count + 8);
        // SAFETY: the caller vouches for the loads, and the stores end less than 8 past `count`.
        unsafe {
            let target = out.as_mut_ptr().add(out.len());
            for group in 0..count.div_ceil(8) {
                let packed = _mm512_loadu_si512(bytes.as_ptr().add(group * width).cast());
                let words = _mm512_sllv_epi64(_mm512_permutexvar_epi8(sources, packed), left);
                let values = _mm512_srlv_epi64(words, right);
                let values = if zigzag { unzigzag(values) } else { values };
                _mm512_storeu_si512(target.add(group * 8).cast(), values);
            }
            out.set_len(out.len() + count);
        }
    }

    /// Leaves the last 63 bytes, and any 64 with a long varint in them, to its caller.
    #[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vbmi,avx512vbmi2,bmi2,lzcnt,popcnt")]
    pub unsafe fn varints(bytes: &[u8], count: usize, out: &mut Vec<i64>) -> usize {
        let within = _mm512_set1_epi64(0x0706_0504_0302_0100);
        let places = _mm512_add_epi8(_mm512_slli_epi64::<3>(lane_numbers()), within);
        let (mut position, mut done) = (0, 0);
        out.reserve(count + 8);
        while done < count
            && let Some(block) = bytes[position..].first_chunk::<64>()
        {
            // SAFETY: the block has 64 bytes.
            let block = unsafe { _mm512_loadu_si512(block.as_ptr().cast()) };
            let continued = _mm512_movepi8_mask(block);
            if [1, 2, 4].iter().fold(continued, |run, shift| run & run >> shift) != 0 {
                break;
            }
            let ends = _pdep_u64(u64::MAX >> 64usize.saturating_sub(count - done), !continued);
            let lasts = _mm512_maskz_compress_epi8(ends, places);
            let firsts = _mm512_maskz_compress_epi8(ends << 1 | 1, places);
            let digits = _mm512_and_si512(block, _mm512_set1_epi8(0x7F));
            let (found, mut numbers) = (ends.count_ones() as usize, lane_numbers());
            for group in 0..found.div_ceil(8) {
                let sources = _mm512_add_epi8(_mm512_permutexvar_epi8(numbers, firsts), within);
                let own = _mm512_cmple_epu8_mask(sources, _mm512_permutexvar_epi8(numbers, lasts));
                let sevens = _mm512_maskz_permutexvar_epi8(own, sources, digits);
                let pairs = _mm512_maddubs_epi16(_mm512_set1_epi16(0x8001u16 as i16), sevens);
                let halves = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x4000_0001));
                let high = _mm512_slli_epi64::<28>(_mm512_srli_epi64::<32>(halves));
                let low = _mm512_and_si512(halves, _mm512_set1_epi64(0x0FFF_FFFF));
                // SAFETY: the store ends less than 8 past `count`.
                unsafe {
                    let target = out.as_mut_ptr().add(out.len() + done + 8 * group);
                    _mm512_storeu_si512(target.cast(), unzigzag(_mm512_or_si512(high, low)));
                }
                numbers = _mm512_add_epi8(numbers, _mm512_set1_epi8(8));
            }
            done += found;
            position += 64 - ends.leading_zeros() as usize;
        }
        // SAFETY: that many values have been stored.
        unsafe { out.set_len(out.len() + done) };
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::varint;

    #[test]
    fn every_version_unpacks_the_same() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..1000).map(|_| random.u8(..)).collect();
        for width in (1..=56).chain([64]) {
            let (mut fast, mut slow, count) = (vec![7], vec![7], random.usize(..100));
            unpack_wide(&bytes, width, count, width % 2 == 0, &mut fast);
            unpack_one_by_one(&bytes, width, count, width % 2 == 0, &mut slow);
            assert_eq!(fast, slow, "width {width}");
        }
    }

    #[test]
    fn varints_are_read_up_to_the_first_long_one() {
        let mut random = fastrand::Rng::with_seed(2);
        for least_shift in [8, 40, 57] {
            let values: Vec<i64> =
                (0..500).map(|_| random.i64(..) >> random.u8(least_shift..64)).collect();
            let (mut bytes, mut read) = (Vec::new(), Vec::new());
            values.iter().for_each(|&value| varint::write_signed(value, &mut bytes));
            let length = bytes.len();
            (0..20).for_each(|_| varint::write_signed(i64::MAX, &mut bytes));
            let used = unpack_varints(&bytes, 123, &mut read);
            assert_eq!(read.len(), 123);
            assert_eq!(used + unpack_varints(&bytes[used..], 999, &mut read), length);
            assert_eq!(read, values);
        }
    }
}
