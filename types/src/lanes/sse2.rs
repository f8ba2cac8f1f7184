//! Lanes on x86-64.

// SAFETY, for every block here: SSE2 is part of x86-64, and a load is of a whole array.
use std::arch::x86_64::*;

/// Sixteen bytes. In the result of a test, each is all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Lanes(__m128i);

impl Lanes {
    #[inline(always)]
    pub fn load(bytes: &[u8; 16]) -> Self {
        Self(unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    pub fn splat(byte: u8) -> Self {
        Self(unsafe { _mm_set1_epi8(byte as i8) })
    }

    #[inline(always)]
    pub fn same_as(self, other: Self) -> Self {
        Self(unsafe { _mm_cmpeq_epi8(self.0, other.0) })
    }

    /// Whether each is `least` or at most `more` above it.
    #[inline(always)]
    pub fn within(self, least: Self, more: Self) -> Self {
        let above = unsafe { _mm_sub_epi8(self.0, least.0) };
        Self(unsafe { _mm_min_epu8(above, more.0) }).same_as(Self(above))
    }

    /// The highest bit of each.
    #[inline(always)]
    pub fn mask(self) -> u32 {
        unsafe { _mm_movemask_epi8(self.0) as u32 }
    }

    /// Whether the bit of each is set in the table of a [`crate::text::ByteSet`].
    #[inline]
    #[target_feature(enable = "ssse3")]
    pub(crate) fn look_up(self, [ascii, others]: [Self; 2]) -> Self {
        // A shuffle gives zero for a byte whose top bit is set.
        let flipped = _mm_xor_si128(self.0, _mm_set1_epi8(i8::MIN));
        let row =
            _mm_or_si128(_mm_shuffle_epi8(ascii.0, self.0), _mm_shuffle_epi8(others.0, flipped));
        let column = _mm_and_si128(_mm_srli_epi16(self.0, 4), _mm_set1_epi8(7));
        let bit = _mm_shuffle_epi8(_mm_set1_epi64x(0x8040_2010_0804_0201_u64 as i64), column);
        Self(_mm_and_si128(row, bit)).same_as(Self(bit))
    }
}

impl std::ops::BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(unsafe { _mm_or_si128(self.0, other.0) })
    }
}
