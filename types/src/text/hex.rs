//! Writes bytes in hexadecimal.

use super::padded::Padded;
use crate::lanes::padded;

/// Appends two digits for each byte. `ten` is `a` or `A`.
#[inline(always)]
pub fn write_hex(bytes: Padded, ten: u8, out: &mut Vec<u8>) {
    const STEP: usize = 16;
    let end = out.len() + 2 * bytes.len();
    for at in (0..bytes.len()).step_by(STEP) {
        let (words, mut digits) = (padded::<STEP>(bytes.room(), at), [[0; 8]; STEP / 4]);
        for (digits, word) in digits.iter_mut().zip(words.as_chunks().0) {
            *digits = eight_digits(*word, ten);
        }
        out.extend_from_slice(digits.as_flattened());
    }
    out.truncate(end);
}

#[inline(always)]
fn eight_digits(bytes: [u8; 4], ten: u8) -> [u8; 8] {
    const EACH: u64 = u64::MAX / 0xFF;
    const EVERY_SECOND: u64 = u64::MAX / 0xFFFF;
    let word = u64::from(u32::from_le_bytes(bytes));
    let word = (word | word << 16) & 0x0000_FFFF_0000_FFFF;
    let word = (word | word << 8) & (0xFF * EVERY_SECOND);
    let halves = (word >> 4 | word << 8) & (0x0F * EACH);
    let letters = (halves + 6 * EACH) >> 4 & EACH;
    (halves + u64::from(b'0') * EACH + u64::from(ten - b'0' - 10) * letters).to_le_bytes()
}
