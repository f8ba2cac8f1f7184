//! Appends the text of one value to a buffer.

use jiff::tz::TimeZone;

use super::chunk::Chunk;
use super::digits::Digits;
use super::padded::Padded;
use super::plain_numbers::{POWERS_OF_TEN, ZEROS};
use crate::lanes::Lanes;
use crate::shortcuts::Shortcut;
use crate::time::{self, Civil, NANOS_PER_SECOND};

const EIGHT_DIGITS: u64 = POWERS_OF_TEN[8];

/// The values of the eight digits of a number, the first in the lowest byte. It is halved three
/// times, in all the parts of a word at once: 12345678, then 1234 5678, then 12 34 56 78.
#[inline(always)]
fn digits_of(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((pairs - 10 * tens) << 8)
}

/// The last `count`, from 1 to 8, of what [`digits_of`] gave.
#[inline(always)]
fn write_last(digits: u64, count: usize, out: &mut Vec<u8>) {
    let end = out.len() + count;
    out.extend_from_slice(&((digits | ZEROS) >> (64 - 8 * count)).to_le_bytes());
    out.truncate(end);
}

#[inline(always)]
fn write_natural(number: u64, out: &mut Vec<u8>) {
    #[inline(never)]
    fn write_long(number: u64, out: &mut Vec<u8>) {
        write_natural(number / EIGHT_DIGITS, out);
        write_last(digits_of(number % EIGHT_DIGITS), 8, out);
    }
    if number >= EIGHT_DIGITS {
        return write_long(number, out);
    }
    let digits = digits_of(number);
    write_last(digits, 8 - (digits | 1 << 56).trailing_zeros() as usize / 8, out);
}

#[inline]
pub fn write_integer(value: impl itoa::Integer + TryInto<i64>, out: &mut Vec<u8>) {
    match value.try_into() {
        Ok(narrow) => {
            write_minus(narrow < 0, out);
            write_natural(narrow.unsigned_abs(), out);
        }
        Err(_) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
}

/// A point and nine digits.
fn write_nanos(nanos: u32, out: &mut Vec<u8>) {
    out.extend([b'.', b'0' + (u64::from(nanos) / EIGHT_DIGITS) as u8]);
    write_last(digits_of(u64::from(nanos) % EIGHT_DIGITS), 8, out);
}

/// Signs come at random, so it does not branch.
#[inline(always)]
fn write_minus(negative: bool, out: &mut Vec<u8>) {
    let end = out.len() + usize::from(negative);
    out.push(b'-');
    out.truncate(end);
}

/// Java's `Double.toString`.
pub fn write_double(value: f64, out: &mut Vec<u8>) {
    if !is_plain(value) {
        return write_scientific(value, Digits::of_double(value), out);
    }
    // No other number of so few digits is nearest to the same double.
    let scaled = (value.abs() * 1e6 + 0.5) as i64;
    if scaled as f64 / 1e6 != value.abs() || !Shortcut::PlainNumbers.is_on() {
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    write_minus(value.is_sign_negative(), out);
    write_natural(scaled as u64 / 1_000_000, out);
    let fraction = digits_of(scaled as u64 % 1_000_000) >> 8;
    let end = out.len() + 8 - (fraction | 1 << 8).leading_zeros() as usize / 8;
    out.extend_from_slice(&((fraction | ZEROS) ^ u64::from(b'0' ^ b'.')).to_le_bytes());
    out.truncate(end);
}

/// Java's `Float.toString`.
pub fn write_float(value: f32, out: &mut Vec<u8>) {
    if is_plain(value.into()) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_scientific(value.into(), Digits::of_float(value), out);
    }
}

fn is_plain(value: f64) -> bool {
    value == 0.0 || (1e-3..1e7).contains(&value.abs())
}

fn write_scientific(value: f64, number: Option<Digits>, out: &mut Vec<u8>) {
    write_minus(value < 0.0, out);
    let Some(number) = number else {
        return out.extend_from_slice(if value.is_nan() { b"NaN" } else { b"Infinity" });
    };
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number.digits.unsigned_abs() as u64).as_bytes();
    out.extend_from_slice(&[digits[0], b'.']);
    out.extend_from_slice(if digits.len() > 1 { &digits[1..] } else { b"0" });
    out.push(b'E');
    write_integer(number.exponent + digits.len() as i32 - 1, out);
}

/// With all `scale` digits of the fraction.
pub fn write_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    write_minus(value < 0, out);
    if let (Ok(narrow), ..=8) = (u64::try_from(value.unsigned_abs()), scale) {
        let unit = POWERS_OF_TEN[usize::from(scale)];
        write_natural(narrow / unit, out);
        if scale > 0 {
            out.push(b'.');
            write_last(digits_of(narrow % unit), scale.into(), out);
        }
        return;
    }
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(narrow) => buffer.format(narrow),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale.into()));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// Without zeros at the end of the fraction.
pub fn write_trimmed_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    write_decimal(value, scale, out);
    if scale > 0 {
        trim_fraction(out);
    }
}

fn trim_fraction(out: &mut Vec<u8>) {
    while out.pop_if(|digit| *digit == b'0').is_some() {}
    out.pop_if(|point| *point == b'.');
}

pub fn write_date(days: i32, out: &mut Vec<u8>) {
    write_civil(Civil::from_days(days), out);
}

#[inline(always)]
pub fn write_civil(Civil { year, month, day }: Civil, out: &mut Vec<u8>) {
    // Hive prints the year of the era, and not the era: year 0 is 1 BC.
    let year = if year > 0 { year } else { 1 - year } as u32;
    let digits =
        digits_of(u64::from(year % 10_000 * 10_000 + u32::from(month) * 100 + u32::from(day)));
    if year > 9999 {
        out.push(b'+');
        write_integer(year / 10_000, out);
    }
    let month = digits & 0xFFFF << 32;
    let start = digits & 0xFFFF_FFFF | month << 8 | u64::from_le_bytes(*b"0000-00-");
    out.extend_from_slice(&start.to_le_bytes());
    out.extend_from_slice(&(((digits | ZEROS) >> 48) as u16).to_le_bytes());
}

/// Writes ` HH:mm:ss`, and gives the nanoseconds left.
fn write_clock(nanos_of_day: i64, out: &mut Vec<u8>) -> u32 {
    let seconds = (nanos_of_day / NANOS_PER_SECOND) as u64;
    let digits = digits_of(seconds / 3600 * 1_000_000 + seconds / 60 % 60 * 1000 + seconds % 60);
    out.push(b' ');
    out.extend_from_slice(&(digits | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
    (nanos_of_day % NANOS_PER_SECOND) as u32
}

pub fn write_timestamp(nanos: i128, out: &mut Vec<u8>) {
    let (days, nanos_of_day) = time::split_days(nanos);
    write_date(days, out);
    let fraction = write_clock(nanos_of_day, out);
    if fraction > 0 {
        write_nanos(fraction, out);
        trim_fraction(out);
    }
}

/// The time in `zone`, always with a fraction, and the zone's name.
pub fn write_timestamp_tz(utc: i128, zone: &TimeZone, out: &mut Vec<u8>) {
    write_timestamp(time::to_local(utc, zone), out);
    out.extend_from_slice(if time::split_seconds(utc).1 == 0 { b".0 " } else { b" " });
    out.extend_from_slice(time::zone_name(zone).as_bytes());
}

pub fn write_year_month(months: i32, out: &mut Vec<u8>) {
    write_minus(months < 0, out);
    write_integer(months.unsigned_abs() / 12, out);
    out.push(b'-');
    write_integer(months.unsigned_abs() % 12, out);
}

pub fn write_day_time(nanos: i128, out: &mut Vec<u8>) {
    write_minus(nanos < 0, out);
    let (days, nanos_of_day) = time::split_days(nanos.wrapping_abs());
    write_integer(days as u32, out);
    let fraction = write_clock(nanos_of_day, out);
    write_nanos(fraction, out);
}

/// In quotes, escaped.
pub fn write_json_string(text: &[u8], out: &mut Vec<u8>) {
    Padded::new(text).append_as_json(out);
}

impl Padded<'_> {
    /// As [`write_json_string`], and faster for a string that has bytes after it.
    #[inline]
    pub fn append_as_json(self, out: &mut Vec<u8>) {
        let mut text = self;
        out.push(b'"');
        loop {
            let plain = text.append_until(out, Lanes::special_in_json);
            match text.get(plain) {
                None => return out.push(b'"'),
                Some(byte @ (b'"' | b'\\')) => out.extend_from_slice(&[b'\\', byte]),
                Some(0x08) => out.extend_from_slice(b"\\b"),
                Some(0x0c) => out.extend_from_slice(b"\\f"),
                Some(b'\n') => out.extend_from_slice(b"\\n"),
                Some(b'\r') => out.extend_from_slice(b"\\r"),
                Some(b'\t') => out.extend_from_slice(b"\\t"),
                Some(byte) => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
            }
            text = text.after(plain + 1);
        }
    }

    /// Appends the bytes before the first that passes `test`, and says how many they are.
    #[inline(always)]
    pub fn append_until(self, out: &mut Vec<u8>, test: impl Fn(Lanes) -> Lanes) -> usize {
        let (start, mut at) = (out.len(), 0);
        loop {
            let chunk = self.chunk(at);
            out.extend_from_slice(&chunk.0);
            let passed = chunk.test(&test);
            if passed != 0 || at + Chunk::LEN >= self.len() {
                let length = self.len().min(at + passed.trailing_zeros() as usize);
                out.truncate(start + length);
                return length;
            }
            at += Chunk::LEN;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    proptest! {
        #[test]
        fn short_doubles_have_their_shortest_digits(digits: i32, shift in 0..31, scale in 0..9) {
            let value = f64::from(digits >> shift) / 10f64.powi(scale);
            prop_assume!(is_plain(value));
            for value in [value, -value] {
                prop_assert_eq!(written(|out| write_double(value, out)), format!("{value:?}"));
            }
        }

        #[test]
        fn numbers_have_the_digits_that_the_standard_library_gives(
            bits: i128,
            shift in 1..128u32,
            scale in 1..20u8,
        ) {
            let value = bits >> shift;
            prop_assert_eq!(written(|out| write_integer(value, out)), value.to_string());
            let (unit, sign) = (10i128.pow(scale.into()), if value < 0 { "-" } else { "" });
            let (whole, fraction, width) = (value.abs() / unit, value.abs() % unit, scale.into());
            let full = format!("{sign}{whole}.{fraction:0width$}");
            let trimmed = written(|out| write_trimmed_decimal(value, scale, out));
            prop_assert_eq!(trimmed, full.trim_end_matches('0').trim_end_matches('.'));
            prop_assert_eq!(written(|out| write_decimal(value, scale, out)), full);
        }
    }
}
