//! Writes bytes in hexadecimal.

use super::padded::Padded;
use crate::lanes::padded;

/// Appends two digits for each byte. `ten` is `a` or `A`.
#[inline(always)]
pub fn write_hex(bytes: Padded, ten: u8, out: &mut Vec<u8>) {
    const STEP: usize = 16;
    let digit = |half: u8| half + if half < 10 { b'0' } else { ten - 10 };
    let end = out.len() + 2 * bytes.len();
    for at in (0..bytes.len()).step_by(STEP) {
        let mut pairs = [0u16; STEP];
        for (pair, byte) in pairs.iter_mut().zip(padded::<STEP>(bytes.room(), at)) {
            *pair = u16::from(byte >> 4) | u16::from(byte & 15) << 8;
        }
        let mut digits = [0; 2 * STEP];
        digits.copy_from_slice(pairs.map(u16::to_le_bytes).as_flattened());
        digits.iter_mut().for_each(|half| *half = digit(*half));
        out.extend_from_slice(&digits);
    }
    out.truncate(end);
}
