//! 32 bytes, which hold most strings whole. A test gives a bit for each, the lowest for the first.

use crate::lanes::Lanes;

#[derive(Clone, Copy)]
pub struct Chunk(pub [u8; Chunk::LEN]);

impl Chunk {
    pub const LEN: usize = 32;

    /// The bits of the first `count` bytes.
    #[inline(always)]
    pub fn first(count: usize) -> u32 {
        ((1u64 << count.min(Self::LEN)) - 1) as u32
    }

    #[inline(always)]
    pub(super) fn halves(&self) -> [Lanes; 2] {
        let halves = self.0.as_chunks().0;
        [Lanes::load(&halves[0]), Lanes::load(&halves[1])]
    }

    #[inline(always)]
    pub fn test(self, test: impl Fn(Lanes) -> Lanes) -> u32 {
        let [first, second] = self.halves();
        test(first).mask() | test(second).mask() << 16
    }

    #[inline(always)]
    pub fn same(self, other: Self) -> u32 {
        let ([a, b], [c, d]) = (self.halves(), other.halves());
        a.same_as(c).mask() | b.same_as(d).mask() << 16
    }

    #[inline(always)]
    pub fn equal(self, byte: u8) -> u32 {
        self.test(|lanes| lanes.equal(byte))
    }

    #[inline(always)]
    pub fn between(self, least: u8, most: u8) -> u32 {
        self.test(|lanes| lanes.between(least, most))
    }

    #[inline(always)]
    pub fn beyond_ascii(self) -> u32 {
        self.test(|lanes| lanes)
    }

    /// The bytes that go on with a character of UTF-8, and do not start one.
    #[inline(always)]
    pub fn continuations(self) -> u32 {
        self.between(0x80, 0xBF)
    }
}
