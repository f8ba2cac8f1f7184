//! Decimals to and from floating point.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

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
            let (room, unit) =
                (value.unsigned_abs().leading_zeros(), POWERS[usize::from(scale)] as u128);
            // One of 62 or 63 bits takes a single division, and a single conversion.
            let shift = (room + 62).saturating_sub(unit.leading_zeros()).min(room);
            let dividend = value.unsigned_abs() << shift;
            let quotient = dividend / unit;
            let marked = quotient | u128::from(quotient * unit != dividend);
            let rounded = i64::try_from(marked).map_or_else(|_| wide_to_f64(marked), |v| v as f64);
            (rounded * f64::from_bits(u64::from(1023 - shift) << 52))
                .copysign(value.signum() as i8 as f64)
        }
        _ => Digits { digits: value, exponent: -i32::from(scale) }.nearest(),
    }
}

/// Inlined, this call would be made also where it is not needed.
#[inline(never)]
fn wide_to_f64(value: u128) -> f64 {
    value as f64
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
    let Some((kept, rest)) = cut_f64(value.abs(), to.scale) else {
        return from_digits(Digits::of_double(value)?, to);
    };
    let rounded = kept + i64::from(rest.is_ge());
    let signed = select_unpredictable(value < 0.0, -rounded, rounded);
    fits(rounded.into(), to.precision).then_some(signed.into())
}

/// A whole number that is within one of `magnitude` at so many `places`, and how the digits that it
/// prints as compare with that number and a half. `None` if they may be too many to tell so.
///
/// The half is a decimal of few digits. So it is what the nearest double prints as, and every other
/// double prints as a number on its own side.
#[inline(always)]
pub fn cut_f64(magnitude: f64, places: u8) -> Option<(i64, Ordering)> {
    let power = EXACT_POWERS.get(usize::from(places))?;
    let kept = Some(magnitude * power).filter(|&scaled| scaled < 1e12)? as i64;
    let half = (kept as f64 + 0.5) / power;
    Some((kept, magnitude.to_bits().cmp(&half.to_bits())))
}

pub fn from_digits(number: Digits, to: Shape) -> Option<i128> {
    shift(number.digits, number.exponent + i32::from(to.scale))
        .filter(|&value| fits(value, to.precision))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_round_as_their_digits_do_also_beside_a_half() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..20_000 {
            let to = Shape::new(38, random.u8(..=22));
            let digits = i128::from(random.i64(..) >> random.u32(20..64)) * 10 + 5;
            let near = match round % 8 {
                0 => 2f64.powi(random.i32(-80..40)),
                _ => Digits { digits, exponent: -i32::from(to.scale) - 1 }.nearest(),
            };
            for value in [near, near.next_up(), near.next_down()] {
                let expected = from_digits(Digits::of_double(value).unwrap(), to);
                assert_eq!(from_f64(value, to), expected, "{value} to {to:?}");
            }
        }
    }

    #[test]
    fn a_decimal_becomes_the_nearest_double() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (digits, scale) = (random.i128(..) >> random.u32(2..128), random.u8(..=38));
            let expected: f64 = Digits { digits, exponent: -i32::from(scale) }.nearest();
            assert_eq!(to_f64(digits, scale), expected, "{digits} of scale {scale}");
        }
    }
}
