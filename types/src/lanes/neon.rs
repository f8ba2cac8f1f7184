//! Lanes on 64-bit ARM.

// SAFETY, for every block here: NEON is part of AArch64, and a load is of a whole array.
use std::arch::aarch64::*;

/// Sixteen bytes. In the result of a test, each is all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Lanes(uint8x16_t);

impl Lanes {
    #[inline(always)]
    pub fn load(bytes: &[u8; 16]) -> Self {
        Self(unsafe { vld1q_u8(bytes.as_ptr()) })
    }

    #[inline(always)]
    pub fn splat(byte: u8) -> Self {
        Self(unsafe { vdupq_n_u8(byte) })
    }

    #[inline(always)]
    pub fn same_as(self, other: Self) -> Self {
        Self(unsafe { vceqq_u8(self.0, other.0) })
    }

    /// Whether each is `least` or at most `more` above it.
    #[inline(always)]
    pub fn within(self, least: Self, more: Self) -> Self {
        Self(unsafe { vcleq_u8(vsubq_u8(self.0, least.0), more.0) })
    }

    /// The highest bit of each.
    #[inline(always)]
    pub fn mask(self) -> u32 {
        // NEON has no such instruction. Each lane keeps a bit of its own, the halves are
        // interleaved, and the eight pairs are added up.
        unsafe {
            let high = vcltzq_s8(vreinterpretq_s8_u8(self.0));
            let bits = vandq_u8(high, Self::bit_of_each().0);
            vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8::<8>(bits, bits)))).into()
        }
    }

    /// Whether the bit of each is set in the table of a [`crate::text::ByteSet`].
    #[inline(always)]
    pub(crate) fn look_up(self, [ascii, others]: [Self; 2]) -> Self {
        unsafe {
            // The low half of the byte, beneath its top bit.
            let place = vsliq_n_u8::<4>(self.0, vshrq_n_u8::<7>(self.0));
            let row = vqtbl2q_u8(uint8x16x2_t(ascii.0, others.0), place);
            Self(vtstq_u8(row, vqtbl1q_u8(Self::bit_of_each().0, vshrq_n_u8::<4>(self.0))))
        }
    }

    #[inline(always)]
    fn bit_of_each() -> Self {
        Self::load(&[1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128])
    }
}

impl std::ops::BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(unsafe { vorrq_u8(self.0, other.0) })
    }
}
