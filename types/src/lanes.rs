//! Tests many bytes of a text at once, for scanners that look for the next byte of some kind.
//!
//! It needs only what every x86-64 or 64-bit ARM processor has, so it can be inlined anywhere.
//! Elsewhere, plain loops are left to the compiler.

#[cfg_attr(target_arch = "x86_64", path = "lanes/sse2.rs")]
#[cfg_attr(target_arch = "aarch64", path = "lanes/neon.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "lanes/loops.rs")]
mod machine;

use std::ops::Range;

pub use self::machine::Lanes;

/// 64 bytes of a text.
#[derive(Clone, Copy)]
pub struct Block([Lanes; 4]);

impl Block {
    /// Bytes past the end read as zero.
    #[inline(always)]
    pub fn at(bytes: &[u8], start: usize) -> Self {
        let window = padded::<64>(bytes, start);
        Self(std::array::from_fn(|part| Lanes::load(&window.as_chunks().0[part])))
    }

    /// A bit for each byte that passes.
    #[inline(always)]
    pub fn test(self, test: impl Fn(Lanes) -> Lanes) -> u64 {
        let mask = |part: usize| u64::from(test(self.0[part]).mask()) << (16 * part);
        mask(0) | mask(1) | mask(2) | mask(3)
    }

    #[inline(always)]
    pub fn equal(self, byte: u8) -> u64 {
        self.test(|lanes| lanes.equal(byte))
    }
}

/// The `N` bytes from `start` on, with zeros past the end.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    #[cold]
    fn last<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
        let (mut window, rest) = ([0; N], bytes.get(start..).unwrap_or_default());
        window[..rest.len()].copy_from_slice(rest);
        window
    }
    // Choosing between places, and not between arrays, keeps the bytes off the stack.
    let copy;
    *match bytes.get(start..start.wrapping_add(N)).and_then(<[u8]>::first_chunk) {
        Some(window) => window,
        None => {
            copy = last(bytes, start);
            &copy
        }
    }
}

/// The first byte in `range` that passes, or else the end of the range. It is fastest where
/// `bytes` goes on for 32 more.
#[inline(always)]
pub fn find(bytes: &[u8], range: Range<usize>, test: impl Fn(Lanes) -> Lanes) -> usize {
    let mut at = range.start;
    loop {
        let mask = match bytes.get(at..at + 32) {
            Some(window) => mask_of(window, &test),
            None => last_mask(bytes, at, &test),
        };
        if mask != 0 || at + 32 >= range.end {
            return range.end.min(at + mask.trailing_zeros() as usize);
        }
        at += 32;
    }
}

#[inline(always)]
fn mask_of(window: &[u8], test: &impl Fn(Lanes) -> Lanes) -> u32 {
    let halves = window.as_chunks().0;
    test(Lanes::load(&halves[0])).mask() | test(Lanes::load(&halves[1])).mask() << 16
}

/// For the last bytes of a text, which are fewer than 32.
#[inline(never)]
fn last_mask(bytes: &[u8], at: usize, test: &impl Fn(Lanes) -> Lanes) -> u32 {
    match bytes.last_chunk::<32>() {
        Some(last) => mask_of(last, test).unbounded_shr((at + 32 - bytes.len()) as u32),
        None => mask_of(&padded::<32>(bytes, at), test),
    }
}

/// Whether any byte of `text` passes.
#[inline(always)]
pub fn any(text: &[u8], test: impl Fn(Lanes) -> Lanes) -> bool {
    let passes = |bytes: &[u8; 16]| test(Lanes::load(bytes)).mask();
    match text.last_chunk() {
        Some(last) => {
            text.as_chunks().0.iter().fold(passes(last), |mask, part| mask | passes(part)) != 0
        }
        None if text.is_empty() => false,
        None => passes(&spread(text)) != 0,
    }
}

/// Sixteen bytes, among which are all of a shorter text's and no others.
#[inline(always)]
fn spread(text: &[u8]) -> [u8; 16] {
    let mut lanes = [text[0]; 16];
    match text.len() {
        length @ 8.. => {
            lanes[..8].copy_from_slice(&text[..8]);
            lanes[8..].copy_from_slice(&text[length - 8..]);
        }
        length @ 4.. => {
            lanes[..4].copy_from_slice(&text[..4]);
            lanes[4..8].copy_from_slice(&text[length - 4..]);
        }
        length => (lanes[1], lanes[2]) = (text[length / 2], text[length - 1]),
    }
    lanes
}

/// Each bit becomes the parity of those up to it, so quotes become the stretches between them.
#[inline(always)]
pub fn prefix_xor(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, shift| mask ^ mask << shift)
}

impl Lanes {
    #[inline(always)]
    pub fn equal(self, byte: u8) -> Self {
        self.same_as(Self::splat(byte))
    }

    #[inline(always)]
    pub fn between(self, least: u8, most: u8) -> Self {
        self.within(Self::splat(least), Self::splat(most - least))
    }

    /// What a JSON string must escape.
    #[inline(always)]
    pub fn special_in_json(self) -> Self {
        self.equal(b'"') | self.equal(b'\\') | self.between(0, 0x1F)
    }
}

impl std::ops::Not for Lanes {
    type Output = Self;

    /// For the result of a test.
    #[inline(always)]
    fn not(self) -> Self {
        self.equal(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn finds_what_a_loop_finds(
            text in prop::collection::vec(any_byte(), 0..100),
            (a, b) in (0..100usize, 0..100usize),
            (least, more) in (0..250u8, 0..5u8),
        ) {
            let range = a.min(b).min(text.len())..a.max(b).min(text.len());
            let passes = |at: &usize| (least..=least + more).contains(&text[*at]);
            let test = |lanes: Lanes| lanes.between(least, least + more);
            let first = range.clone().find(passes);
            prop_assert_eq!(find(&text, range.clone(), test), first.unwrap_or(range.end));
            prop_assert_eq!(super::any(&text[range.clone()], test), first.is_some());
            let mask = Block::at(&text, range.start).test(test);
            for at in range.clone().take(64) {
                prop_assert_eq!(mask >> (at - range.start) & 1 == 1, passes(&at));
            }
        }
    }

    fn any_byte() -> impl Strategy<Value = u8> {
        0..=u8::MAX
    }
}
