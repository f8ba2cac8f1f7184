//! The decimal digits that Java 8 prints for a double or a float.
//!
//! They are the shortest that identify the value, except that Java gives more for whole numbers
//! too large to be exact, and keeps to a narrower interval around a power of two.

use std::hint::select_unpredictable;
use std::io::Write;
use std::str::FromStr;

use num_bigint::BigUint;

use super::{fold_digits, split_digits};
use crate::decimal;
use crate::shortcuts::Shortcut;

/// The number `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    pub digits: i128,
    pub exponent: i32,
}

impl Digits {
    /// `None` for NaN and the infinities. The digits do not end in zero, unless they are zero.
    #[inline]
    pub fn of_double(value: f64) -> Option<Self> {
        Self::of_short_double(value).or_else(|| Self::of_any_double(value))
    }

    /// Prices and measurements have few places. No two numbers of 15 digits are the same double, so
    /// if one of them gives `value`, its digits are the shortest.
    #[inline]
    fn of_short_double(value: f64) -> Option<Self> {
        let (unit, exponent) = if value.abs() < 1e9 { (1e6, -6) } else { (1e3, -3) };
        let digits = (value.abs() * unit + 0.5) as i64;
        let is_short = digits < 10i64.pow(15) && digits as f64 / unit == value.abs();
        (is_short && digits != 0 && Shortcut::PlainNumbers.is_on())
            .then(|| Self { digits: digits.into(), exponent }.finish(value < 0.0))
    }

    fn of_any_double(value: f64) -> Option<Self> {
        let bits = value.abs().to_bits();
        let binary = Binary::new(bits & ((1 << 52) - 1), (bits >> 52) as i32, 53, -1074);
        value.is_finite().then(|| binary.digits(value.abs()).finish(value < 0.0))
    }

    pub fn of_float(value: f32) -> Option<Self> {
        let bits = u64::from(value.abs().to_bits());
        let binary = Binary::new(bits & ((1 << 23) - 1), (bits >> 23) as i32, 24, -149);
        value.is_finite().then(|| binary.digits(value.abs()).finish(value < 0.0))
    }

    /// The nearest double or float.
    pub fn nearest<T: FromStr + Default>(self) -> T {
        const ROOM: usize = 56;
        let mut buffer = [0; ROOM];
        let mut free = &mut buffer[..];
        let _always_fits = write!(free, "{}e{}", self.digits, self.exponent);
        let length = ROOM - free.len();
        let text = str::from_utf8(&buffer[..length]).unwrap_or_default();
        text.parse().unwrap_or_default()
    }

    fn shortest(value: impl zmij::Float) -> Self {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(value);
        let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, rest) = split_digits(number.as_bytes());
        let fraction = rest.get(1..).unwrap_or_default();
        Self {
            digits: fold_digits(fold_digits(0, whole), fraction).into(),
            exponent: exponent.parse::<i32>().unwrap_or_default() - fraction.len() as i32,
        }
    }

    #[inline]
    fn finish(self, negative: bool) -> Self {
        let (mut digits, mut exponent) = (self.digits as i64, self.exponent);
        for zeros in [16, 8, 4, 2, 1] {
            let unit = 10i64.pow(zeros);
            let has_them = (digits != 0) & (digits % unit == 0);
            let without = (digits / unit, exponent + zeros as i32);
            (digits, exponent) = select_unpredictable(has_them, without, (digits, exponent));
        }
        Self { digits: if negative { -digits } else { digits }.into(), exponent }
    }
}

/// The number `mantissa` times two to the `exponent`.
struct Binary {
    mantissa: u64,
    exponent: i32,
    /// How many bits the mantissa of a normal number has.
    width: i32,
}

impl Binary {
    fn new(fraction: u64, biased_exponent: i32, width: i32, least_exponent: i32) -> Self {
        let hidden_bit = u64::from(biased_exponent > 0) << (width - 1);
        let exponent = least_exponent + (biased_exponent - 1).max(0);
        Self { mantissa: fraction | hidden_bit, exponent, width }
    }

    fn digits(&self, value: impl zmij::Float) -> Digits {
        if self.mantissa == 0 {
            return Digits { digits: 0, exponent: 0 };
        }
        let bits = self.exponent + self.width;
        if self.exponent > 0 && bits < 64 {
            let dropped = (1u64 << (self.exponent - 2).max(0)).ilog10() as u8;
            let whole = i128::from(self.mantissa << self.exponent);
            let digits = decimal::divide(whole, decimal::pow10(dropped));
            return Digits { digits, exponent: dropped.into() };
        }
        let shortest = Digits::shortest(value);
        let subnormal = self.mantissa >> (self.width - 1) == 0;
        if self.exponent > 0 || subnormal || (self.mantissa.is_power_of_two() && bits < -8) {
            self.generate(shortest.exponent + i32::from(decimal::digit_count(shortest.digits)))
        } else {
            shortest
        }
    }

    /// Steele and White's method: adds digits from the `10^above` place down, until the value or
    /// the next one up lies within the margin.
    fn generate(&self, above: i32) -> Digits {
        let power = |base: u32, exponent: i32| BigUint::from(base).pow(exponent.max(0) as u32);
        let quarter_step = power(2, self.exponent - 2) * power(10, -above);
        let unit = power(2, 2 - self.exponent) * power(10, above);
        let mut rest = &quarter_step * self.mantissa * 4u32;
        let mut margin = quarter_step * if self.mantissa.is_power_of_two() { 1u32 } else { 2 };
        let mut number = Digits { digits: 0, exponent: above };
        for count in 1.. {
            rest *= 10u32;
            margin *= 10u32;
            number.digits = number.digits * 10 + i128::try_from(&rest / &unit).unwrap_or_default();
            number.exponent -= 1;
            rest %= &unit;
            let (down, up) = (rest < margin, &rest + &margin > unit);
            // Scientific notation has a second digit, so Java finds it.
            if (down || up) && count > 1 {
                let nearer_up = (&rest * 2u32, number.digits % 2) > (unit, 0);
                number.digits += i128::from(up && (!down || nearer_up));
                break;
            }
        }
        number
    }
}
