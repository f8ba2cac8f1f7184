//! Writes bytes in hexadecimal.

use super::padded::Padded;
use crate::lanes::padded;

const STEP: usize = 16;

/// Appends two digits for each byte. `ten` is `a` or `A`.
#[inline(always)]
pub fn write_hex(bytes: Padded, ten: u8, out: &mut Vec<u8>) {
    let end = out.len() + 2 * bytes.len();
    for at in (0..bytes.len()).step_by(STEP) {
        out.extend_from_slice(hex_digits(padded(bytes.room(), at), ten).as_flattened());
    }
    out.truncate(end);
}

#[inline(always)]
pub fn hex_digits(bytes: [u8; STEP], ten: u8) -> [[u8; 2]; STEP] {
    let mut digits = [[0; 2]; STEP];
    digits.iter_mut().zip(bytes).for_each(|(digits, byte)| *digits = two_digits(byte, ten));
    digits
}

/// It has no branch or table, so that the compiler takes eight bytes at a time.
#[inline(always)]
fn two_digits(byte: u8, ten: u8) -> [u8; 2] {
    const BOTH: u16 = 0x0101;
    let halves = (u16::from(byte) >> 4 | u16::from(byte) << 8) & (0x0F * BOTH);
    let letters = (halves + 6 * BOTH) >> 4 & BOTH;
    (halves + u16::from(b'0') * BOTH + u16::from(ten - b'0' - 10) * letters).to_le_bytes()
}
