//! MD5 (RFC 1321) of sixteen strings at once.
//!
//! Each of MD5's 64 steps needs the result of the one before, so one digest leaves most of a
//! processor idle. Here every variable is a vector with a lane for each string, and sixteen digests
//! take about as long as the library needs for two.

use skep_types::lanes::padded;
use skep_types::simd::vectorized;
use skep_types::text::Padded;

pub const LANES: usize = 16;
const BLOCK_BYTES: usize = 64;

type Words = [u32; LANES];

const START: [u32; 4] = [0x6745_2301, 0xEFCD_AB89, 0x98BA_DCFE, 0x1032_5476];

/// The whole part of 2^32 times the magnitude of the sine of 1, 2 and so on.
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xD76AA478, 0xE8C7B756, 0x242070DB, 0xC1BDCEEE, 0xF57C0FAF, 0x4787C62A, 0xA8304613, 0xFD469501,
    0x698098D8, 0x8B44F7AF, 0xFFFF5BB1, 0x895CD7BE, 0x6B901122, 0xFD987193, 0xA679438E, 0x49B40821,
    0xF61E2562, 0xC040B340, 0x265E5A51, 0xE9B6C7AA, 0xD62F105D, 0x02441453, 0xD8A1E681, 0xE7D3FBC8,
    0x21E1CDE6, 0xC33707D6, 0xF4D50D87, 0x455A14ED, 0xA9E3E905, 0xFCEFA3F8, 0x676F02D9, 0x8D2A4C8A,
    0xFFFA3942, 0x8771F681, 0x6D9D6122, 0xFDE5380C, 0xA4BEEA44, 0x4BDECFA9, 0xF6BB4B60, 0xBEBFBC70,
    0x289B7EC6, 0xEAA127FA, 0xD4EF3085, 0x04881D05, 0xD9D4D039, 0xE6DB99E5, 0x1FA27CF8, 0xC4AC5665,
    0xF4292244, 0x432AFF97, 0xAB9423A7, 0xFC93A039, 0x655B59C3, 0x8F0CCC92, 0xFFEFF47D, 0x85845DD1,
    0x6FA87E4F, 0xFE2CE6E0, 0xA3014314, 0x4E0811A1, 0xF7537E82, 0xBD3AF235, 0x2AD7D2BB, 0xEB86D391,
];

pub fn digests(texts: &[Padded; LANES]) -> [[u8; 16]; LANES] {
    // A string is followed by a byte 0x80, by zeros, and by its length in eight bytes.
    let lengths = texts.map(|text| text.len() as u32);
    let last_blocks = lengths.map(|length| (length + 8) / BLOCK_BYTES as u32);
    let mut state = START.map(|word| [word; LANES]);
    vectorized(
        #[inline(always)]
        || {
            for block in 0..last_blocks.into_iter().fold(0, u32::max) + 1 {
                let mut message = load(texts, &lengths, block as usize * BLOCK_BYTES);
                for lane in 0..LANES {
                    message[14][lane] |=
                        if block == last_blocks[lane] { lengths[lane] * 8 } else { 0 };
                }
                let compressed = compress(state, &message);
                for (sums, words) in state.iter_mut().zip(&compressed) {
                    for lane in 0..LANES {
                        let added = if block <= last_blocks[lane] { words[lane] } else { 0 };
                        sums[lane] = sums[lane].wrapping_add(added);
                    }
                }
            }
        },
    );
    let mut digests = [[0; 16]; LANES];
    for (lane, digest) in digests.iter_mut().enumerate() {
        for (bytes, words) in digest.as_chunks_mut().0.iter_mut().zip(&state) {
            *bytes = words[lane].to_le_bytes();
        }
    }
    digests
}

/// The words of the block at `start`, each string ending in 0x80 and zeros.
#[inline(always)]
fn load(texts: &[Padded; LANES], lengths: &Words, start: usize) -> [Words; 16] {
    let mut message = [[0; LANES]; 16];
    for (lane, text) in texts.iter().enumerate() {
        let bytes = padded::<BLOCK_BYTES>(text.room(), start);
        for (words, word) in message.iter_mut().zip(bytes.as_chunks().0) {
            words[lane] = u32::from_le_bytes(*word);
        }
    }
    for (number, words) in message.iter_mut().enumerate() {
        for lane in 0..LANES {
            let bits = 8 * (lengths[lane] as i32 - (start + 4 * number) as i32);
            let kept = !u32::MAX.unbounded_shl(bits.max(0) as u32);
            words[lane] = words[lane] & kept | 0x80u32.unbounded_shl(bits as u32);
        }
    }
    message
}

#[inline(always)]
fn compress(mut state: [Words; 4], message: &[Words; 16]) -> [Words; 4] {
    // Each round has its mixing function, its rotations, and its way through the message.
    round(&mut state, message, 0, [7, 12, 17, 22], (0, 1), |b, c, d| d ^ (b & (c ^ d)));
    round(&mut state, message, 16, [5, 9, 14, 20], (1, 5), |b, c, d| (b & d) | (c & !d));
    round(&mut state, message, 32, [4, 11, 16, 23], (5, 3), |b, c, d| b ^ (c ^ d));
    round(&mut state, message, 48, [6, 10, 15, 21], (0, 7), |b, c, d| c ^ (b | !d));
    state
}

#[inline(always)]
fn round(
    [a, b, c, d]: &mut [Words; 4],
    message: &[Words; 16],
    first_step: usize,
    rotations: [u32; 4],
    (first_word, stride): (usize, usize),
    mix: impl Fn(u32, u32, u32) -> u32,
) {
    for four in 0..4 {
        macro_rules! step {
            ($turn:literal: $a:ident, $b:ident, $c:ident, $d:ident) => {
                let step = 4 * four + $turn;
                let (words, sine) =
                    (&message[(first_word + stride * step) % 16], SINES[first_step + step]);
                for lane in 0..LANES {
                    let sum = $a[lane].wrapping_add(words[lane]).wrapping_add(sine);
                    let sum = sum.wrapping_add(mix($b[lane], $c[lane], $d[lane]));
                    $a[lane] = $b[lane].wrapping_add(sum.rotate_left(rotations[$turn]));
                }
            };
        }
        step!(0: a, b, c, d);
        step!(1: d, a, b, c);
        step!(2: c, d, a, b);
        step!(3: b, c, d, a);
    }
}

#[cfg(test)]
mod tests {
    use md5::{Digest, Md5};

    use super::*;

    #[test]
    fn gives_the_digests_that_the_library_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let buffer = Vec::from_iter((0..300).map(|_| random.u8(..)));
        for length in 0..200 {
            let texts = std::array::from_fn(|lane| {
                let start = random.usize(..100);
                Padded::within(&buffer, start..start + (length + 13 * lane) % 200)
            });
            assert_eq!(
                digests(&texts),
                texts.map(|text| <[u8; 16]>::from(Md5::digest(text.bytes())))
            );
        }
    }
}
