//! Reads dates, timestamps and intervals.

use jiff::tz::TimeZone;

use super::{Dialect, fold_digits, split_digits, split_sign, trim};
use crate::decimal::pow10;
use crate::shortcuts::Shortcut;
use crate::time::{self, NANOS_PER_SECOND};

/// Takes `y-M-d`, and ignores whatever follows a blank. As in Hive, February 30 is in March.
#[inline]
pub fn parse_date(text: &[u8], dialect: Dialect) -> Option<i32> {
    match usual_date(text) {
        Some((days, [] | [b' ', ..])) => Some(days),
        _ => any_date(text, dialect),
    }
}

fn any_date(text: &[u8], dialect: Dialect) -> Option<i32> {
    let mut cursor = Cursor::start(text, dialect)?;
    let days = cursor.date()?;
    match cursor.0 {
        [] | [b' ', ..] => Some(days),
        _ if dialect == Dialect::Cast => parse_timestamp(text, dialect).map(|_| days),
        _ => None,
    }
}

/// Takes `y-M-d[ H:m:s[.fraction]]` and ISO's form with a `T`. After the first, a cast ignores a
/// zone, and takes the date alone if the time is malformed.
#[inline]
pub fn parse_timestamp(text: &[u8], dialect: Dialect) -> Option<i128> {
    usual_timestamp(text).or_else(|| any_timestamp(text, dialect))
}

fn any_timestamp(text: &[u8], dialect: Dialect) -> Option<i128> {
    let mut cursor = Cursor::start(text, dialect)?;
    let midnight = time::midnight(cursor.date()?);
    let after_date = cursor;
    let nanos = cursor.time(dialect);
    let timestamp = time::checked(midnight + i128::from(nanos.unwrap_or(0)));
    match dialect {
        _ if cursor.0.is_empty() => timestamp,
        Dialect::Cast if after_date.0.starts_with(b"T") => None,
        Dialect::Cast if cursor.zone().is_some() => timestamp,
        Dialect::Cast => after_date.0.starts_with(b" ").then_some(midnight),
        Dialect::Stored => None,
    }
}

/// If eight bytes look like `form`, in which a zero is any digit: for each, the number that it
/// makes with the next.
#[inline(always)]
fn digit_pairs(bytes: &[u8; 8], form: [u8; 8]) -> Option<[u8; 8]> {
    let word = u64::from_le_bytes(*bytes) ^ u64::from_le_bytes(form);
    // Adding this carries into a byte's top bit if it is above 9, or above 0 for a separator.
    let headroom = u64::from_le_bytes(form.map(|byte| if byte == b'0' { 0x76 } else { 0x7F }));
    let flaws = (word | word.wrapping_add(headroom)) & u64::from_ne_bytes([0x80; 8]);
    (flaws == 0).then(|| (word.wrapping_mul(10) + (word >> 8)).to_le_bytes())
}

/// A date written as `2024-02-29`, and what follows it.
#[inline(always)]
fn usual_date(text: &[u8]) -> Option<(i32, &[u8])> {
    let (date, rest) = text.split_first_chunk::<10>().filter(|_| Shortcut::FixedDates.is_on())?;
    let [century, _, year, _, _, month, _, _] = digit_pairs(date.first_chunk()?, *b"0000-00-")?;
    let [.., day, _] = digit_pairs(date.last_chunk()?, *b"00-00-00")?;
    let year = i32::from(century) * 100 + i32::from(year);
    Some((time::days_from_civil(year, month.into(), day.into())?, rest))
}

/// A timestamp written as `2024-02-29 13:45:07`, perhaps with a `T` or a fraction, or as a date.
#[inline(always)]
fn usual_timestamp(text: &[u8]) -> Option<i128> {
    let (days, clock) = match usual_date(text)? {
        (days, []) => return Some(time::midnight(days)),
        (days, [b' ' | b'T', clock @ ..]) => (days, clock),
        _ => return None,
    };
    let (clock, rest) = clock.split_first_chunk()?;
    let [hour @ ..24, _, _, minute @ ..60, _, _, second @ ..60, _] =
        digit_pairs(clock, *b"00:00:00")?
    else {
        return None;
    };
    let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
    let mut rest = Cursor(rest);
    let nanos = seconds * NANOS_PER_SECOND + if rest.0.is_empty() { 0 } else { rest.fraction(9) };
    rest.0.is_empty().then(|| time::midnight(days) + i128::from(nanos))
}

/// Takes a timestamp and a zone, or else assumes `default`. The result is in UTC.
pub fn parse_timestamp_tz(text: &[u8], default: &TimeZone) -> Option<i128> {
    let mut cursor = Cursor(trim(text));
    let midnight = time::midnight(cursor.date()?);
    let local = midnight + i128::from(cursor.time(Dialect::Cast).unwrap_or(0));
    let zone = if cursor.0.is_empty() { default } else { &cursor.zone()? };
    time::checked(time::to_utc(local, zone))
}

/// Takes `[-]years-months`, and gives months.
pub fn parse_year_month(text: &[u8]) -> Option<i32> {
    let (negative, text) = split_sign(trim(text));
    let mut cursor = Cursor(text);
    let years = cursor.number_before(10, b'-')?;
    let months = cursor.number(10).filter(|&months| months < 12 && cursor.0.is_empty())?;
    let total = i32::try_from(years * 12 + months).ok()?;
    Some(if negative { -total } else { total })
}

/// Takes `[-]days H:m:s[.fraction]`, and gives nanoseconds.
pub fn parse_day_time(text: &[u8]) -> Option<i128> {
    let (negative, text) = split_sign(trim(text));
    let mut cursor = Cursor(text);
    let days = i32::try_from(cursor.number_before(10, b' ')?).ok()?;
    let hours = cursor.number_before(10, b':').filter(|&hours| hours < 24)?;
    let minutes = cursor.number_before(10, b':').filter(|&minutes| minutes < 60)?;
    let seconds = i128::from(hours * 3600 + minutes * 60 + cursor.number(10)?);
    let fraction = i128::from(cursor.fraction(usize::MAX));
    let total = time::midnight(days) + seconds * i128::from(NANOS_PER_SECOND) + fraction;
    cursor.0.is_empty().then_some(if negative { -total } else { total })
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn start(text: &'a [u8], dialect: Dialect) -> Option<Self> {
        // Hive does not try to read a shorter field.
        (dialect == Dialect::Cast || text.len() >= 8).then(|| Self(trim(text)))
    }

    #[inline]
    fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    #[inline]
    fn number(&mut self, most_digits: usize) -> Option<i64> {
        let (digits, rest) = split_digits(self.0);
        self.0 = rest;
        (1..=most_digits).contains(&digits.len()).then(|| fold_digits(0, digits) as i64)
    }

    #[inline]
    fn number_before(&mut self, most_digits: usize, separator: u8) -> Option<i64> {
        self.number(most_digits).filter(|_| self.skip(separator))
    }

    #[inline]
    fn date(&mut self) -> Option<i32> {
        let sign = if self.skip(b'-') { -1 } else { 1 };
        // Years past 9999 are printed with a plus.
        if self.0.get(5).is_some_and(u8::is_ascii_digit) {
            self.skip(b'+');
        }
        let year = sign * self.number_before(9, b'-')?;
        let (month, day) = (self.number_before(2, b'-')?, self.number(2)?);
        time::days_from_civil(year as i32, month as i32, day as i32)
    }

    /// Nanoseconds after midnight. If there is no time, nothing is read.
    #[inline]
    fn time(&mut self, dialect: Dialect) -> Option<i64> {
        let mut next = *self;
        let iso = next.skip(b'T');
        if !iso && !next.skip(b' ') {
            return None;
        }
        let (hour, minute) = (next.number_before(2, b':')?, next.number(2)?);
        let (second, nanos) = if next.skip(b':') {
            (next.number(2)?, next.fraction(if dialect == Dialect::Cast { usize::MAX } else { 9 }))
        } else {
            iso.then_some((0, 0))?
        };
        // Only the ISO form is strict. In the other, 25:00:00 is on the next day.
        if iso && (hour > 23 || minute > 59 || second > 59) {
            return None;
        }
        *self = next;
        Some((hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND + nanos)
    }

    /// The nanoseconds of a point and its digits. If they are not there, nothing is read.
    #[inline]
    fn fraction(&mut self, most_digits: usize) -> i64 {
        let (digits, rest) = split_digits(self.0.strip_prefix(b".").unwrap_or_default());
        if !(1..=most_digits).contains(&digits.len()) {
            return 0;
        }
        self.0 = rest;
        let digits = &digits[..digits.len().min(9)];
        fold_digits(0, digits) as i64 * pow10(9 - digits.len() as u8) as i64
    }

    fn zone(mut self) -> Option<TimeZone> {
        self.skip(b' ');
        time::zone(str::from_utf8(self.0).ok()?)
    }
}
