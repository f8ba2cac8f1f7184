//! Vector instructions, chosen when the program runs so that a plain build gets them.

use arrow::buffer::{BooleanBuffer, Buffer};

use crate::lanes::Lanes;
#[cfg(target_arch = "x86_64")]
use crate::shortcuts::Shortcut;

/// Runs `kernel`, compiled for AVX2 if the processor has it. Only code that is inlined into the
/// closure gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi2")
            && Shortcut::VectorInstructions.is_on()
        {
            // SAFETY: every processor with these two features has the other three.
            return unsafe { with_avx2(kernel) };
        }
    }
    kernel()
}

/// `collect`, in a loop that is compiled for the processor's vector instructions.
pub fn fill<R>(values: impl ExactSizeIterator<Item = R>) -> Vec<R> {
    let mut all = Vec::with_capacity(values.len());
    let slots = all.spare_capacity_mut();
    let written = vectorized(
        #[inline(always)]
        move || {
            let mut written = 0;
            for (slot, value) in slots.iter_mut().zip(values) {
                slot.write(value);
                written += 1;
            }
            written
        },
    );
    // SAFETY: the first `written` slots of the spare capacity have just been written.
    unsafe { all.set_len(written) };
    all
}

/// Starts loading `items[index]` into the cache. The index may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(items.as_ptr().wrapping_add(index).cast(), _MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: likewise.
    unsafe {
        let address = items.as_ptr().wrapping_add(index);
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = (items, index);
}

/// One bit for each value.
#[inline(always)]
pub fn test_each<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    test_pairs(values, values, |value, _| test(value))
}

/// Bit `place(value)` of `words`, for each value. A place past them gives the last bit.
#[inline(always)]
pub fn test_bits<T: Copy>(words: &[u64], values: &[T], place: impl Fn(T) -> u64) -> BooleanBuffer {
    assert!((1..=1 << 26).contains(&words.len()));
    let last = 64 * words.len() as u64 - 1;
    let place = |value| place(value).min(last) as u32;
    let test = |value| words[place(value) as usize / 64] >> (place(value) % 64) & 1 != 0;
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && Shortcut::VectorInstructions.is_on() {
        let (blocks, rest) = values.as_chunks::<64>();
        // SAFETY: the processor has AVX2, and no place is past the last bit.
        let mut bits = unsafe { gather_blocks_of_bits(words, blocks, place) };
        bits.push(rest.iter().rev().fold(0, |word, &value| word << 1 | u64::from(test(value))));
        return BooleanBuffer::new(Buffer::from_vec(bits), 0, values.len());
    }
    test_each(values, test)
}

/// # Safety
///
/// Every place is that of a bit of `words`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn gather_blocks_of_bits<T: Copy>(
    words: &[u64],
    blocks: &[[T; 64]],
    place: impl Fn(T) -> u32,
) -> Vec<u64> {
    use std::arch::x86_64::*;
    let mut bits = Vec::with_capacity(blocks.len() + 1);
    for block in blocks {
        let (mut places, mut word) = ([0u32; 64], 0);
        for (slot, &value) in places.iter_mut().zip(block) {
            *slot = place(value);
        }
        for (part, places) in places.as_chunks::<8>().0.iter().enumerate() {
            // SAFETY: eight places are 32 bytes, and each half word that is read holds one's bit.
            let (places, halves) = unsafe {
                let places = _mm256_loadu_si256(places.as_ptr().cast());
                (
                    places,
                    _mm256_i32gather_epi32::<4>(
                        words.as_ptr().cast(),
                        _mm256_srli_epi32::<5>(places),
                    ),
                )
            };
            let highest =
                _mm256_sllv_epi32(halves, _mm256_andnot_si256(places, _mm256_set1_epi32(31)));
            word |= (_mm256_movemask_ps(_mm256_castsi256_ps(highest)) as u64) << (8 * part);
        }
        bits.push(word);
    }
    bits
}

/// One bit for each pair of values. The slices are of one length.
#[inline(always)]
pub fn test_pairs<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut words = vec![0u64; left.len().div_ceil(64)];
    let ((left_blocks, left_rest), (right_blocks, right_rest)) =
        (left.as_chunks::<64>(), right.as_chunks::<64>());
    vectorized(
        #[inline(always)]
        || {
            for ((word, left), right) in words.iter_mut().zip(left_blocks).zip(right_blocks) {
                let mut flags = [0u8; 64];
                for ((flag, left), right) in flags.iter_mut().zip(left).zip(right) {
                    *flag = u8::from(test(*left, *right)).wrapping_neg();
                }
                *word = pack_flags(&flags);
            }
        },
    );
    for (bit, (left, right)) in left_rest.iter().zip(right_rest).enumerate() {
        words[left_blocks.len()] |= u64::from(test(*left, *right)) << bit;
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

/// Each flag has all of its bits set, or none.
#[inline(always)]
fn pack_flags(flags: &[u8; 64]) -> u64 {
    let pack = |part: &[u8; 16]| u64::from(Lanes::load(part).mask());
    flags.as_chunks().0.iter().enumerate().fold(0, |word, (i, part)| word | pack(part) << (16 * i))
}
