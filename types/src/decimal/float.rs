//! Decimals to and from floating point.

use super::shape::Shape;
use super::{POWERS, fits, shift};
use crate::text::Digits;

/// The powers of ten that a double holds exactly.
const EXACT_POWERS: [f64; 23] = {
    let (mut powers, mut index) = ([1.0; 23], 1);
    while index < powers.len() {
        powers[index] = POWERS[index] as f64;
        index += 1;
    }
    powers
};

/// The nearest double.
#[inline]
pub fn to_f64(value: i128, scale: u8) -> f64 {
    match EXACT_POWERS.get(usize::from(scale)) {
        // Both operands are exact, so the quotient is rounded once.
        Some(power) if value.unsigned_abs() < 1 << 53 => value as i64 as f64 / power,
        // The quotient has over 54 bits, so one more for a remainder makes it round rightly.
        _ if scale <= 21 && value != 0 => {
            let (shift, unit) =
                (value.unsigned_abs().leading_zeros(), POWERS[usize::from(scale)] as u128);
            let dividend = value.unsigned_abs() << shift;
            let quotient = dividend / unit;
            let rounded = (quotient | u128::from(quotient * unit != dividend)) as f64;
            (rounded * f64::from_bits(u64::from(1023 - shift) << 52))
                .copysign(value.signum() as i8 as f64)
        }
        _ => Digits { digits: value, exponent: -i32::from(scale) }.nearest(),
    }
}

/// The nearest float.
pub fn to_f32(value: i128, scale: u8) -> f32 {
    if value.unsigned_abs() < 1 << 24 && scale <= 10 {
        value as i32 as f32 / EXACT_POWERS[usize::from(scale)] as f32
    } else {
        Digits { digits: value, exponent: -i32::from(scale) }.nearest()
    }
}

/// Rounds the digits that the double prints as, so `0.285` gives `0.29`.
#[inline]
pub fn from_f64(value: f64, to: Shape) -> Option<i128> {
    if let Some(power) = EXACT_POWERS.get(usize::from(to.scale)) {
        // Away from a tie, the printed digits round as the binary value does.
        let scaled = value * power;
        let nearest = (scaled + 0.5f64.copysign(scaled)) as i64;
        if scaled.abs() < 1e12 && (scaled - nearest as f64).abs() < 0.499 {
            return Some(i128::from(nearest)).filter(|&value| fits(value, to.precision));
        }
    }
    from_digits(Digits::of_double(value)?, to)
}

pub fn from_digits(number: Digits, to: Shape) -> Option<i128> {
    shift(number.digits, number.exponent + i32::from(to.scale))
        .filter(|&value| fits(value, to.precision))
}
