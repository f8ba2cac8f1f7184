//! Finds every occurrence of one byte in a text.

/// The positions of `needle` in `text`, which is shorter than 4 GiB. `expected` is a guess at
/// their number.
pub fn positions(text: &[u8], needle: u8, expected: usize) -> Vec<u32> {
    let mut found = Vec::with_capacity(expected + 2 * STRETCH);
    let done = vectorized(text, needle, &mut found);
    found.extend(memchr::memchr_iter(needle, &text[done..]).map(|at| (done + at) as u32));
    found
}

/// How many bytes are searched for one check that their positions have room.
const STRETCH: usize = 1024;

/// Returns how many bytes it has searched.
#[cfg(target_arch = "x86_64")]
fn vectorized(text: &[u8], needle: u8, found: &mut Vec<u32>) -> usize {
    let search = if super::avx512::is_available() && is_x86_feature_detected!("avx512vbmi2") {
        x86::search_avx512
    } else if super::avx2::is_available() {
        x86::search_avx2
    } else {
        return 0;
    };
    let stretches = text.as_chunks::<STRETCH>().0;
    for (index, stretch) in stretches.iter().enumerate() {
        found.reserve(STRETCH + 64);
        // SAFETY: the processor has the kernel's features. It was given the room that it asks
        // for, and says how many positions it has written.
        unsafe {
            let out = found.as_mut_ptr().add(found.len());
            let count = search(stretch, needle, (index * STRETCH) as u32, out);
            found.set_len(found.len() + count);
        }
    }
    stretches.len() * STRETCH
}

#[cfg(not(target_arch = "x86_64"))]
fn vectorized(text: &[u8], needle: u8, found: &mut Vec<u32>) -> usize {
    let blocks = text.as_chunks::<64>().0;
    for (block, start) in blocks.iter().zip((0u32..).step_by(64)) {
        let mut hits = skep_types::lanes::Block::at(block, 0).equal(needle);
        found.extend((0..hits.count_ones()).map(|_| {
            let at = start + hits.trailing_zeros();
            hits &= hits - 1;
            at
        }));
    }
    blocks.len() * 64
}

/// Each kernel writes positions, counted from `base`, to `out`, which must have room for
/// `STRETCH + 64` of them. Writing more than were found saves a branch for each.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::STRETCH;

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    pub unsafe fn search_avx512(
        text: &[u8; STRETCH],
        needle: u8,
        base: u32,
        out: *mut u32,
    ) -> usize {
        let lanes: [u8; 64] = std::array::from_fn(|lane| lane as u8);
        let mut count = 0;
        // SAFETY: loads are of whole 64-byte arrays, and stores end less than 16 past `count`.
        unsafe {
            let lanes = _mm512_loadu_si512(lanes.as_ptr().cast());
            for (bytes, start) in text.as_chunks::<64>().0.iter().zip((base..).step_by(64)) {
                let bytes = _mm512_loadu_si512(bytes.as_ptr().cast());
                let hits = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(needle as i8));
                let mut packed = _mm512_mask_compress_epi8(lanes, hits, lanes);
                let (mut next, end) = (count, count + hits.count_ones() as usize);
                loop {
                    let wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                    let wide = _mm512_add_epi32(wide, _mm512_set1_epi32(start as i32));
                    _mm512_storeu_si512(out.add(next).cast(), wide);
                    next += 16;
                    if next >= end {
                        break;
                    }
                    packed = _mm512_alignr_epi32::<4>(packed, packed);
                }
                count = end;
            }
        }
        count
    }

    #[target_feature(enable = "avx2,bmi1,popcnt")]
    pub unsafe fn search_avx2(text: &[u8; STRETCH], needle: u8, base: u32, out: *mut u32) -> usize {
        let mut count = 0;
        // SAFETY: loads are halves of 64-byte arrays, and stores end less than 4 past `count`.
        unsafe {
            for (bytes, start) in text.as_chunks::<64>().0.iter().zip((base..).step_by(64)) {
                let mut hits = 0u64;
                for half in [0, 32] {
                    let bytes = _mm256_loadu_si256(bytes.as_ptr().add(half).cast());
                    let equal = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(needle as i8));
                    hits |= u64::from(_mm256_movemask_epi8(equal) as u32) << half;
                }
                let (mut next, end) = (count, count + hits.count_ones() as usize);
                loop {
                    for _ in 0..4 {
                        out.add(next).write(start + hits.trailing_zeros());
                        hits &= hits.wrapping_sub(1);
                        next += 1;
                    }
                    if next >= end {
                        break;
                    }
                }
                count = end;
            }
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_finds_what_memchr_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for alphabet in [1, 2, 7, 200] {
            let text: Vec<u8> = (0..3 * STRETCH + 77).map(|_| random.u8(..alphabet)).collect();
            let expected: Vec<u32> = memchr::memchr_iter(0, &text).map(|at| at as u32).collect();
            assert_eq!(positions(&text, 0, 0), expected);
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
                let (stretch, mut out) = (text.first_chunk().unwrap(), [0; STRETCH + 64]);
                // SAFETY: the processor has the features, and `out` the room.
                let count = unsafe { x86::search_avx2(stretch, 0, 0, out.as_mut_ptr()) };
                assert_eq!(out[..count], expected[..expected.partition_point(|&at| at < 1024)]);
            }
        }
    }
}
