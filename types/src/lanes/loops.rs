//! Lanes on any other processor.

/// Sixteen bytes. In the result of a test, each is all ones or all zeros.
#[derive(Clone, Copy)]
pub struct Lanes([u8; 16]);

impl Lanes {
    #[inline(always)]
    pub fn load(bytes: &[u8; 16]) -> Self {
        Self(*bytes)
    }

    #[inline(always)]
    pub fn splat(byte: u8) -> Self {
        Self([byte; 16])
    }

    #[inline(always)]
    fn passing(test: impl Fn(usize) -> bool) -> Self {
        Self(std::array::from_fn(|lane| u8::from(test(lane)).wrapping_neg()))
    }

    #[inline(always)]
    pub fn same_as(self, other: Self) -> Self {
        Self::passing(|lane| self.0[lane] == other.0[lane])
    }

    /// Whether each is `least` or at most `more` above it.
    #[inline(always)]
    pub fn within(self, least: Self, more: Self) -> Self {
        Self::passing(|lane| self.0[lane].wrapping_sub(least.0[lane]) <= more.0[lane])
    }

    /// The highest bit of each.
    #[inline(always)]
    pub fn mask(self) -> u32 {
        // The product's top byte gathers the high bit of each of eight bytes.
        let pack = |half: usize| {
            let highs = u64::from_le_bytes(self.0.as_chunks().0[half]) & 0x8080_8080_8080_8080;
            (highs.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32
        };
        pack(0) | pack(1) << 8
    }
}

impl std::ops::BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] | other.0[lane]))
    }
}
