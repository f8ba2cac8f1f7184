//! MD5 (RFC 1321) of many strings at once.
//!
//! Each of MD5's 64 steps needs the result of the one before, so one digest leaves most of a
//! processor idle. Here the steps are the body of a loop over strings, which the compiler turns
//! into vector instructions that take eight at a time.

use skep_types::lanes::padded;
use skep_types::simd::vectorized;
use skep_types::text::Padded;

pub const LANES: usize = 64;
const BLOCK_BYTES: usize = 64;

/// One word of each string.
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

/// The digests of some strings.
pub struct Digests([Words; 4]);

impl Digests {
    pub fn of(texts: &[Padded; LANES]) -> Self {
        let mut state = START.map(|word| [word; LANES]);
        vectorized(
            #[inline(always)]
            || {
                let mut lengths = [0; LANES];
                lengths
                    .iter_mut()
                    .zip(texts)
                    .for_each(|(length, text)| *length = text.len() as i32);
                let longest = lengths.into_iter().fold(0, i32::max) as usize;
                let mut message = [[0; LANES]; 16];
                // A string is followed by a byte 0x80, by zeros, and by its length in eight bytes.
                for start in (0..=longest + 8).step_by(BLOCK_BYTES) {
                    load(texts, start, &mut message);
                    compress(&mut state, &message, &lengths, start as i32);
                }
            },
        );
        Self(state)
    }

    pub fn bytes(&self) -> [[u8; 16]; LANES] {
        let mut digests = [[0; 16]; LANES];
        for (lane, digest) in digests.iter_mut().enumerate() {
            for (bytes, words) in digest.as_chunks_mut().0.iter_mut().zip(&self.0) {
                *bytes = words[lane].to_le_bytes();
            }
        }
        digests
    }
}

#[inline(never)]
fn load(texts: &[Padded; LANES], start: usize, message: &mut [Words; 16]) {
    for (lane, text) in texts.iter().enumerate() {
        let mut scatter = |bytes: &[u8; BLOCK_BYTES]| {
            for (words, word) in message.iter_mut().zip(bytes.as_chunks().0) {
                words[lane] = u32::from_le_bytes(*word);
            }
        };
        match text.room().get(start..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => scatter(bytes),
            None => scatter(&padded(text.room(), start)),
        }
    }
}

/// Adds the block at `start` to the state of each string that has one there.
#[inline(always)]
fn compress(state: &mut [Words; 4], message: &[Words; 16], lengths: &[i32; LANES], start: i32) {
    for lane in 0..LANES {
        let left = lengths[lane] - start;
        let word = |number: usize| {
            let bits = 8 * (left - 4 * number as i32);
            let kept = message[number][lane] & !u32::MAX.unbounded_shl(bits.max(0) as u32);
            let length = if number == 14 && left < 56 { 8 * lengths[lane] as u32 } else { 0 };
            kept | 0x80u32.unbounded_shl(bits as u32) | length
        };
        macro_rules! words {
            ($($number:literal)*) => { [$(word($number)),*] };
        }
        let words = words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        let mut sums = [state[0][lane], state[1][lane], state[2][lane], state[3][lane]];
        macro_rules! steps {
            ($($number:literal)*) => { $(sums = step($number, sums, &words);)* };
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        steps!(16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        steps!(32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47);
        steps!(48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63);
        let counts = if left >= -8 { u32::MAX } else { 0 };
        for (words, sum) in state.iter_mut().zip(sums) {
            words[lane] = words[lane].wrapping_add(sum & counts);
        }
    }
}

#[inline(always)]
fn step(number: usize, [a, b, c, d]: [u32; 4], words: &[u32; 16]) -> [u32; 4] {
    // Each round has its mixing function, its way through the message, and its rotations.
    let (mixed, word, rotations) = match number / 16 {
        0 => (d ^ (b & (c ^ d)), number, [7, 12, 17, 22]),
        1 => (c ^ (d & (b ^ c)), 5 * number + 1, [5, 9, 14, 20]),
        2 => (b ^ (c ^ d), 3 * number + 5, [4, 11, 16, 23]),
        _ => (c ^ (b | !d), 7 * number, [6, 10, 15, 21]),
    };
    let sum = a.wrapping_add(words[word % 16]).wrapping_add(SINES[number]).wrapping_add(mixed);
    [d, b.wrapping_add(sum.rotate_left(rotations[number % 4])), b, c]
}

#[cfg(test)]
mod tests {
    use md5::{Digest, Md5};

    use super::*;

    #[test]
    fn gives_the_digests_that_the_library_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let buffer = Vec::from_iter((0..300).map(|_| random.u8(..)));
        for length in 0..13 {
            let texts = std::array::from_fn(|lane| {
                let start = random.usize(..100);
                Padded::within(&buffer, start..start + (length + 13 * lane) % 200)
            });
            let digests = Digests::of(&texts).bytes();
            for (lane, text) in texts.iter().enumerate() {
                assert_eq!(digests[lane], <[u8; 16]>::from(Md5::digest(text.bytes())));
            }
        }
    }
}
