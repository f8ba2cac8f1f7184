//! Reads plain numbers eight digits at a time. Whatever is refused here goes to the full parsers.
//!
//! A number is given as its place in a buffer, so that a word can be loaded that ends where it does.

use std::ops::Range;

use crate::decimal::{self, Shape};

pub const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);
const ONES: u64 = u64::from_ne_bytes([1; 8]);

pub const POWERS_OF_TEN: [u64; 19] = {
    let (mut powers, mut index) = ([1; 19], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The last `length` (1 to 8) bytes before `end`, each less `'0'`, in the top of a word.
#[inline(always)]
fn load(bytes: &[u8], end: usize, length: usize) -> Option<u64> {
    let word = u64::from_le_bytes(*bytes.get(..end)?.last_chunk()?);
    Some((word ^ ZEROS) & (u64::MAX << (64 - 8 * length)))
}

/// The value of eight digits, of which the lowest byte is the first, and a word that is zero if
/// they are digits.
#[inline(always)]
pub fn value_and_flaws(word: u64) -> (u64, u64) {
    let pairs = (word.wrapping_mul(10).wrapping_add(word >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = pairs * 100 + (pairs >> 16);
    let value = (fours & 0xFFFF) * 10_000 + (fours >> 32 & 0xFFFF);
    (value, (word | word.wrapping_add(ONES * 0x76)) & (ONES * 0x80))
}

#[inline(always)]
fn combine(word: u64) -> Option<u64> {
    let (value, flaws) = value_and_flaws(word);
    (flaws == 0).then_some(value)
}

/// The value of 1 to 16 digits.
#[inline(always)]
fn digits(bytes: &[u8], start: usize, end: usize) -> Option<u64> {
    match end.wrapping_sub(start) {
        length @ 1..=8 => combine(load(bytes, end, length)?),
        length @ 9..=16 => {
            let low = combine(load(bytes, end, 8)?)?;
            Some(combine(load(bytes, end - 8, length - 8)?)? * POWERS_OF_TEN[8] + low)
        }
        _ => None,
    }
}

/// Whether a number starts with a minus, and where its digits start and end.
#[inline(always)]
fn sign(bytes: &[u8], span: Range<usize>) -> Option<(bool, usize, usize)> {
    let negative = *bytes.get(span.start)? == b'-';
    Some((negative, span.start + usize::from(negative), span.end))
}

#[inline(always)]
pub fn integer(bytes: &[u8], span: Range<usize>) -> Option<i64> {
    let (negative, start, end) = sign(bytes, span)?;
    let magnitude = digits(bytes, start, end)? as i64;
    Some(if negative { -magnitude } else { magnitude })
}

/// A number of at most 15 digits, which a double holds exactly.
pub struct Fixed {
    pub negative: bool,
    pub digits: u64,
    /// How many of them, at most 7, follow the point.
    pub scale: usize,
}

#[inline(always)]
pub fn fixed(bytes: &[u8], span: Range<usize>) -> Option<Fixed> {
    let (negative, start, end) = sign(bytes, span)?;
    let length = Some(end.wrapping_sub(start)).filter(|length| (1..=15).contains(length))?;
    let word = load(bytes, end, length.min(8))?;
    let others = word ^ (ONES * u64::from(b'.' ^ b'0'));
    let points = others.wrapping_sub(ONES) & !others & (ONES * 0x80);
    if points == 0 {
        return Some(Fixed { negative, digits: digits(bytes, start, end)?, scale: 0 });
    }
    // The bytes before the point move up to cover it.
    let point = points.trailing_zeros() as usize / 8;
    let before = (1u64 << (8 * point)) - 1;
    let mut value = combine((word & before) << 8 | word & (!before << 8))?;
    match length {
        1 => return None,
        9.. => value += digits(bytes, start, end - 8)? * POWERS_OF_TEN[7],
        _ => {}
    }
    Some(Fixed { negative, digits: value, scale: 7 - point })
}

/// Both operands are exact, so the quotient is the nearest double.
#[inline(always)]
pub fn double(bytes: &[u8], span: Range<usize>) -> Option<f64> {
    let Fixed { negative, digits, scale } = fixed(bytes, span)?;
    let magnitude = digits as i64 as f64 / POWERS_OF_TEN[scale] as i64 as f64;
    Some(if negative { -magnitude } else { magnitude })
}

/// For a shape of at most 18 digits. A number that would have to be rounded is refused.
#[inline(always)]
pub fn narrow_decimal(bytes: &[u8], span: Range<usize>, shape: Shape) -> Option<i64> {
    let Fixed { negative, digits, scale } = fixed(bytes, span)?;
    let padding = POWERS_OF_TEN.get(usize::from(shape.scale).wrapping_sub(scale))?;
    let limit = decimal::pow10(shape.precision) as u64;
    let magnitude = digits.checked_mul(*padding).filter(|value| *value < limit)? as i64;
    Some(if negative { -magnitude } else { magnitude })
}
