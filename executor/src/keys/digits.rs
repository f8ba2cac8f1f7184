//! The start of a row's sort keys as one wide number, for ruling rows out without looking at them.

use std::cmp::Ordering;

use super::order::{DIGIT_BYTES, SortKeys, bytes_digit, ordinals};
use super::{Values, view_bytes};

/// Four digits hold a timestamp as text and a number after it.
const DIGITS: usize = 4;

/// A row with a smaller one sorts strictly earlier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Leading(u128, u128);

impl Leading {
    pub const MAX: Self = Self(u128::MAX, u128::MAX);

    /// What [`ordinals`] gives for the row's first key.
    #[inline(always)]
    pub fn ordinal(self) -> i64 {
        (self.0 >> 64) as i64 ^ i64::MIN
    }
}

impl Ord for Leading {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0, self.1).cmp(&(other.0, other.1))
    }
}

/// The tests have no branch, which would be mispredicted half of the time.
impl PartialOrd for Leading {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        (self.0 < other.0) | ((self.0 == other.0) & (self.1 < other.1))
    }

    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        !other.lt(self)
    }
}

pub fn leading_digits(keys: &SortKeys, rows: usize) -> Vec<Leading> {
    let mut all = vec![([0u64; DIGITS], 0); rows];
    for (key, &direction) in keys.keys.iter().zip(keys.directions).take(DIGITS) {
        // The extreme digits also stand for NULL, and the outer ones of 128 bits for many values.
        let margin = if let Values::Wide(_) = key.values { (1 << 62) + 1 } else { 1 };
        let push = |(digits, filled): &mut ([u64; DIGITS], usize), digit: u64| {
            if let Some(place) = digits.get_mut(*filled) {
                *place = digit;
                *filled += if (margin..=!margin).contains(&digit) { 1 } else { DIGITS };
            }
        };
        let Values::Bytes(views, data) = &key.values else {
            let numbers = ordinals(key, direction).into_iter();
            all.iter_mut().zip(numbers).for_each(|(own, n)| push(own, (n ^ i64::MIN) as u64));
            continue;
        };
        let ones = |is_set: bool| if is_set { u64::MAX } else { 0 };
        key.for_each_null(|row| push(&mut all[row], ones(direction.nulls_last)));
        for (own, view) in all.iter_mut().zip(&views[..]) {
            let (bytes, mut depth) = (view_bytes(view, data), 0);
            while own.1 < DIGITS && (depth == 0 || depth * DIGIT_BYTES < bytes.len()) {
                push(own, bytes_digit(bytes, depth) ^ ones(direction.descending));
                depth += 1;
            }
        }
    }
    let wide = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
    all.into_iter().map(|([a, b, c, d], _)| Leading(wide(a, b), wide(c, d))).collect()
}
