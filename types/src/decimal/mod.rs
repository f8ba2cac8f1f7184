//! Decimals: whole numbers of digits, with a scale that their type carries.
//!
//! Rounding is half up, and a value with too many digits is `None`. Every value of an array fits
//! the array's precision, except that the slot of a NULL may hold anything.

mod array;
mod divisor;
mod float;
mod shape;

use arrow::datatypes::i256;

pub use self::array::{Decimals, array, narrow_array, wide_array};
pub use self::divisor::Divisor;
pub use self::float::{cut_f64, from_digits, from_f64, to_f32, to_f64};
pub use self::shape::Shape;
use crate::HiveType;

const POWERS: [i128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// `exponent` is at most 38.
#[inline]
pub fn pow10(exponent: u8) -> i128 {
    POWERS[usize::from(exponent)]
}

/// `exponent` is at most 76.
pub fn pow10_i256(exponent: u8) -> i256 {
    let half = exponent / 2;
    i256::from_i128(pow10(half)).wrapping_mul(i256::from_i128(pow10(exponent - half)))
}

#[inline]
pub fn fits(value: i128, precision: u8) -> bool {
    value.unsigned_abs() < pow10(precision) as u128
}

/// How many digits the value has. Zero has one.
pub fn digit_count(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1
}

/// The rounded quotient. `divisor` is not zero.
#[inline]
pub fn divide(dividend: i128, divisor: i128) -> i128 {
    let (n, d) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let quotient = match (u64::try_from(n), u64::try_from(d)) {
        (Ok(n), Ok(d)) => u128::from(n / d),
        _ => n / d,
    };
    let rest = n - quotient * d;
    let rounded = (quotient + u128::from(rest >= d - rest)) as i128;
    if (dividend < 0) == (divisor < 0) { rounded } else { rounded.wrapping_neg() }
}

/// The rounded quotient, if it fits 128 bits and the divisor is not zero.
pub fn divide_i256(dividend: i256, divisor: i256) -> Option<i128> {
    let quotient = dividend.checked_div(divisor)?;
    let rest = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let round = rest >= divisor.wrapping_abs().wrapping_sub(rest);
    let away = if dividend.is_negative() == divisor.is_negative() { 1 } else { -1 };
    quotient.to_i128()?.checked_add(away * i128::from(round))
}

/// `value` times ten to the `exponent`, which may be negative.
#[inline]
pub fn shift(value: i128, exponent: i32) -> Option<i128> {
    match POWERS.get(exponent.unsigned_abs() as usize) {
        _ if exponent == 0 => Some(value),
        Some(&power) if exponent > 0 => value.checked_mul(power),
        Some(&power) => Some(divide(value, power)),
        None => (exponent < 0 || value == 0).then_some(0),
    }
}

/// A value of scale `from` as one of shape `to`.
#[inline]
pub fn rescale(value: i128, from: u8, to: Shape) -> Option<i128> {
    shift(value, i32::from(to.scale) - i32::from(from)).filter(|&value| fits(value, to.precision))
}

/// The same number, and its scale, without zeros at the end of the fraction.
pub fn strip_zeros(mut value: i128, mut scale: u8) -> (i128, u8) {
    if let Ok(mut narrow) = i64::try_from(value) {
        while scale > 0 && narrow % 10 == 0 {
            (narrow, scale) = (narrow / 10, scale - 1);
        }
        return (narrow.into(), scale);
    }
    while scale > 0 && value % 10 == 0 {
        (value, scale) = (value / 10, scale - 1);
    }
    (value, scale)
}

/// The number in the narrowest type that holds it, which is the type of a literal.
pub fn narrowest(value: i128, scale: u8) -> (i128, HiveType) {
    let (value, scale) = strip_zeros(value, scale);
    (value, HiveType::decimal(digit_count(value).max(scale), scale))
}
