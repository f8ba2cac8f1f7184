//! A number as its decimal digits, to be rounded and laid out.

use std::cmp::Ordering;

use skep_types::decimal::pow10;
use skep_types::text::Digits;

#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    Up,
    ToEven,
    /// The digits are those of a double that is a little less than they say.
    Down,
}

/// Of 128 bits.
const MOST_DIGITS: usize = 39;

/// A number without its sign.
#[derive(Clone)]
pub struct Numeral {
    /// The digits are `room[start..end]`. They neither start nor end with zero.
    room: [u8; MOST_DIGITS],
    start: usize,
    end: usize,
    /// How many of them come before the point. It may lie outside them.
    pub point: i32,
}

impl From<Digits> for Numeral {
    #[inline]
    fn from(number: Digits) -> Self {
        let (mut room, mut start, mut wide) = ([0; _], MOST_DIGITS, number.digits.unsigned_abs());
        let mut prepend = |digit: u8| {
            start -= 1;
            room[start] = b'0' + digit;
        };
        while wide > u64::MAX.into() {
            prepend((wide % 10) as u8);
            wide /= 10;
        }
        let mut narrow = wide as u64;
        while narrow > 0 {
            prepend((narrow % 10) as u8);
            narrow /= 10;
        }
        let count = (MOST_DIGITS - start) as i32;
        let point = if count == 0 { 0 } else { count + number.exponent };
        let mut numeral = Self { room, start, end: MOST_DIGITS, point };
        numeral.drop_trailing(b'0');
        numeral
    }
}

impl Numeral {
    #[inline]
    fn digits(&self) -> &[u8] {
        &self.room[self.start..self.end]
    }

    #[inline]
    fn drop_trailing(&mut self, digit: u8) {
        while self.digits().last() == Some(&digit) {
            self.end -= 1;
        }
    }

    pub fn is_zero(&self) -> bool {
        self.start == self.end
    }

    /// How `DecimalFormat` rounds these digits of a double: by its exact value.
    pub fn tie_of_double(&self, value: f64) -> Tie {
        let digits = self.digits();
        let order = match (digits.len(), digits.len() as i32 - self.point) {
            // Both the power and the whole number are exact, and the difference is rounded once.
            (..=15, places @ 0..=22) => {
                let whole = digits.iter().fold(0, |all, digit| all * 10 + i64::from(digit - b'0'));
                let excess = value.abs().mul_add(pow10(places as u8) as f64, -whole as f64);
                excess.partial_cmp(&0.0).unwrap_or(Ordering::Equal)
            }
            _ => {
                let exact = format!("{:.60e}", value.abs()).replace('.', "");
                exact[..61].trim_end_matches('0').as_bytes().cmp(digits)
            }
        };
        match order {
            Ordering::Less => Tie::Down,
            Ordering::Equal => Tie::ToEven,
            Ordering::Greater => Tie::Up,
        }
    }

    /// Rounds to so many `places` after the point.
    #[inline]
    pub fn round(&mut self, places: i32, tie: impl FnOnce(&Self) -> Tie) {
        let Ok(kept) = usize::try_from(self.point + places) else {
            self.end = self.start;
            return;
        };
        let up = match self.digits().get(kept..).unwrap_or_default() {
            [] => return,
            b"5" => match tie(self) {
                Tie::ToEven => self.digits()[..kept].last().is_some_and(|digit| digit % 2 == 1),
                tie => tie == Tie::Up,
            },
            [first, ..] => *first >= b'5',
        };
        self.end = self.start + kept;
        self.drop_trailing(if up { b'9' } else { b'0' });
        if up && self.is_zero() {
            (self.room[self.start], self.end, self.point) = (b'1', self.start + 1, self.point + 1);
        } else if up {
            self.room[self.end - 1] += 1;
        }
    }

    #[inline]
    fn digit(&self, at: i32) -> u8 {
        *self.digits().get(at as usize).unwrap_or(&b'0')
    }

    /// At least `least` digits before the point, with a comma between each `group` of them.
    #[inline]
    pub fn write_whole(&self, least: usize, group: Option<usize>, out: &mut Vec<u8>) {
        let count = least.max(if self.is_zero() { 0 } else { self.point.max(0) as usize });
        let mut in_group = group.map_or(usize::MAX, |group| count.saturating_sub(1) % group + 1);
        for left in (1..=count).rev() {
            if in_group == 0 {
                out.push(b',');
                in_group = group.unwrap_or_default();
            }
            out.push(self.digit(self.point - left as i32));
            in_group -= 1;
        }
    }

    /// How many digits follow the point.
    #[inline]
    pub fn places(&self) -> usize {
        if self.is_zero() { 0 } else { (self.digits().len() as i32 - self.point).max(0) as usize }
    }

    #[inline]
    pub fn write_fraction(&self, places: usize, out: &mut Vec<u8>) {
        out.extend((self.point..self.point + places as i32).map(|at| self.digit(at)));
    }
}
