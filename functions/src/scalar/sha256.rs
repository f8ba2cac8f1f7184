//! SHA-256 (FIPS 180-4) of many strings, by the library's compression of whole blocks.
//!
//! The library pads each string just before it reads the block, and that read waits for the small
//! writes to finish. For a short string this takes as long as the digest. Here all are padded first.

use sha2::block_api::compress256;
use skep_types::lanes::padded;
use skep_types::text::Padded;

const BLOCK_BYTES: usize = 64;

/// The first 32 bits of the fractions of the square roots of the first eight primes.
#[rustfmt::skip]
const START: [u32; 8] = [
    0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19,
];

pub fn digests<const N: usize>(texts: &[Padded; N]) -> [[u8; 32]; N] {
    // A string is followed by a byte 0x80, by zeros, and by its length in eight bytes.
    let last_blocks = |text: &Padded| (text.len() % BLOCK_BYTES + 8) / BLOCK_BYTES + 1;
    let mut ends = [[[0; BLOCK_BYTES]; 2]; N];
    for (end, text) in ends.iter_mut().zip(texts) {
        let rest = text.len() % BLOCK_BYTES;
        end[0] = padded(text.room(), text.len() - rest);
        let bytes = end.as_flattened_mut();
        bytes[rest..rest + BLOCK_BYTES].fill(0);
        bytes[rest] = 0x80;
        let bits = (8 * text.len() as u64).to_be_bytes();
        end[last_blocks(text) - 1][BLOCK_BYTES - 8..].copy_from_slice(&bits);
    }
    let mut states = [START; N];
    for (state, text) in states.iter_mut().zip(texts).filter(|(_, text)| text.len() >= BLOCK_BYTES)
    {
        compress256(state, text.bytes().as_chunks().0);
    }
    for ((state, text), end) in states.iter_mut().zip(texts).zip(&ends) {
        compress256(state, &end[..last_blocks(text)]);
    }
    let mut digests = [[0; 32]; N];
    for (bytes, word) in
        digests.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(states.as_flattened())
    {
        *bytes = word.to_be_bytes();
    }
    digests
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn gives_the_digests_that_the_library_gives() {
        let buffer = Vec::from_iter((0..220).map(|at: u32| (at * at) as u8));
        let texts: [_; 200] = std::array::from_fn(|length| Padded::within(&buffer, 9..9 + length));
        for (digest, text) in digests(&texts).into_iter().zip(texts) {
            assert_eq!(digest, <[u8; 32]>::from(Sha256::digest(text.bytes())), "{}", text.len());
        }
    }
}
