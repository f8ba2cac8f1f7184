//! Divides many numbers by one, with a multiplication for each.
//!
//! `n / d` is the top half of `n` times `2^64 / d`, or one more: the reciprocal was rounded down by
//! at most one, and the product is therefore short by less than `2^64`.

#[derive(Clone, Copy)]
pub struct Divisor {
    divisor: u64,
    reciprocal: u64,
}

impl Divisor {
    /// `divisor` is not zero.
    pub fn new(divisor: u64) -> Self {
        Self { divisor, reciprocal: u64::MAX / divisor }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn divide(self, dividend: u64) -> (u64, u64) {
        let estimate = ((u128::from(dividend) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = dividend - estimate * self.divisor;
        let is_short = u64::from(rest >= self.divisor);
        (estimate + is_short, rest - is_short * self.divisor)
    }
}
