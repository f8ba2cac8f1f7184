//! Reads and writes times by a pattern whose fields have fixed widths.
//!
//! `dd/MM/yyyy` is the template `00/00/0000`, with pairs of digits at 0, 3, 6 and 8. Writing copies
//! the template and fills in the pairs. Reading tests all bytes against it at once, and then picks
//! the pairs out. Whatever does not fit goes to the [`JavaPattern`].

use skep_types::Result;
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Chunk, Padded};
use skep_types::time::{self, Civil, MONTHS, WEEKDAYS};

use super::java_pattern::{JavaPattern, Token};

const MILLIS_PER_DAY: i64 = 1000 * time::SECONDS_PER_DAY;

/// What two digits can stand for.
#[derive(Clone, Copy)]
enum Pair {
    Century,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    ClockHour,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Other {
    Millis,
    MonthName,
    WeekdayName,
    Meridiem,
    /// As in `+0530`.
    Zone,
}

#[derive(Clone, Default)]
pub struct Layout {
    template: [u8; Chunk::LEN],
    length: usize,
    pairs: Vec<(usize, Pair)>,
    others: Vec<(usize, Other)>,
    /// A bit for each byte that must be a digit, and for each that must be the template's.
    digits: u32,
    literals: u32,
    /// Java reads what fits it just as `read` does.
    is_readable: bool,
}

impl Layout {
    pub fn new(tokens: &[Token]) -> Option<Self> {
        if !Shortcut::FixedDates.is_on() {
            return None;
        }
        let mut layout = Self { is_readable: !tokens.is_empty(), ..Self::default() };
        for token in tokens {
            let at = layout.length;
            let (text, pairs, other): (&[u8], &[Pair], _) = match *token {
                Token::Literal(c) => (&[u8::try_from(c).ok().filter(u8::is_ascii)?], &[], None),
                Token::Field('y', 4) => (b"0000", &[Pair::Century, Pair::Year], None),
                Token::Field('y', 2) => (b"00", &[Pair::Year], None),
                Token::Field('M', 2) => (b"00", &[Pair::Month], None),
                Token::Field('d', 2) => (b"00", &[Pair::Day], None),
                Token::Field('H', 2) => (b"00", &[Pair::Hour], None),
                Token::Field('h', 2) => (b"00", &[Pair::ClockHour], None),
                Token::Field('m', 2) => (b"00", &[Pair::Minute], None),
                Token::Field('s', 2) => (b"00", &[Pair::Second], None),
                Token::Field('S', 3) => (b"000", &[], Some(Other::Millis)),
                Token::Field('M', 3) => (b"Jan", &[], Some(Other::MonthName)),
                Token::Field('E', ..4) => (b"Mon", &[], Some(Other::WeekdayName)),
                Token::Field('a', _) => (b"AM", &[], Some(Other::Meridiem)),
                Token::Field('Z', _) => (b"+0000", &[], Some(Other::Zone)),
                Token::Field(..) => return None,
            };
            layout.length += text.len();
            layout.template.get_mut(at..layout.length)?.copy_from_slice(text);
            layout.pairs.extend((at..).step_by(2).zip(pairs.iter().copied()));
            match token {
                Token::Literal(_) => {
                    layout.literals |= 1 << at;
                    layout.is_readable &= at == 0 || layout.is_ended_by(at, text[0]);
                }
                Token::Field(letter, count) => {
                    let digits = (0..text.len()).filter(|&index| text[index] == b'0');
                    digits.for_each(|index| layout.digits |= 1 << (at + index));
                    layout.is_readable &=
                        !matches!((letter, count), ('y', 2) | ('h' | 'E' | 'a', _));
                    layout.is_readable &= text[0] == b'0' || !layout.name_ends_at(at);
                }
            }
            layout.others.extend(other.map(|other| (at, other)));
        }
        Some(layout)
    }

    fn name_ends_at(&self, end: usize) -> bool {
        self.others.iter().any(|&(at, other)| other == Other::MonthName && at + 3 == end)
    }

    /// Whether Java would not take `byte` as more of a field that ends at `end`.
    #[inline(always)]
    fn is_ended_by(&self, end: usize, byte: u8) -> bool {
        match byte {
            // An `E` may start an exponent, and other scripts have digits too.
            b'0'..=b'9' | b'E' | 0x80.. => false,
            _ => !byte.is_ascii_alphabetic() || !self.name_ends_at(end),
        }
    }

    /// Gives nothing unless the year has four digits.
    #[inline(always)]
    pub fn write(&self, millis: i64, out: &mut Vec<u8>) -> Option<()> {
        let (days, rest) =
            (millis.div_euclid(MILLIS_PER_DAY) as i32, millis.rem_euclid(MILLIS_PER_DAY) as u32);
        let Civil { year: year @ 1..=9999, month, day } = Civil::from_days(days) else {
            return None;
        };
        let (year, seconds) = (year as u32, rest / 1000);
        let (hour, minute) = (seconds / 3600, seconds / 60 % 60);
        let clock_hour = (hour + 11) % 12 + 1;
        let values = [
            year / 100,
            year % 100,
            month.into(),
            day.into(),
            hour,
            minute,
            seconds % 60,
            clock_hour,
        ];
        let start = out.len();
        out.extend_from_slice(&self.template);
        let text = &mut out[start..];
        for &(at, pair) in &self.pairs {
            text[at..at + 2].copy_from_slice(&two_digits(values[pair as usize]));
        }
        for &(at, other) in &self.others {
            let [tens, ones] = two_digits(rest % 100);
            let three: &[u8] = match other {
                Other::Millis => &[b'0' + (rest / 100 % 10) as u8, tens, ones],
                Other::MonthName => MONTHS[usize::from(month) - 1].as_bytes(),
                Other::WeekdayName => WEEKDAYS[usize::from(time::weekday(days)) - 1].as_bytes(),
                Other::Meridiem => {
                    text[at] = if hour < 12 { b'A' } else { b'P' };
                    continue;
                }
                Other::Zone => continue,
            };
            text[at..at + 3].copy_from_slice(&three[..3]);
        }
        out.truncate(start + self.length);
        Some(())
    }

    /// Gives nothing if the text does not fit, though Java may still read it.
    #[inline(always)]
    fn read(&self, text: Padded) -> Option<i64> {
        let chunk = text.chunk(0);
        let fitting = chunk.between(b'0', b'9') & self.digits
            | chunk.same(Chunk(self.template)) & self.literals;
        let is_whole = match text.get(self.length) {
            Some(next) => self.is_ended_by(self.length, next),
            None => text.len() == self.length,
        };
        if !self.is_readable || fitting != self.digits | self.literals || !is_whole {
            return None;
        }
        let bytes = text.bytes();
        let pair_at = |at: usize| i32::from(bytes[at] & 15) * 10 + i32::from(bytes[at + 1] & 15);
        let (mut values, mut millis, mut zone) = ([19, 70, 1, 1, 0, 0, 0, 0], 0, 0);
        for &(at, pair) in &self.pairs {
            values[pair as usize] = pair_at(at);
        }
        for &(at, other) in &self.others {
            match other {
                Other::Millis => millis = pair_at(at) * 10 + i32::from(bytes[at + 2] & 15),
                Other::MonthName => {
                    let is_named = |name: &&str| name.as_bytes()[..3] == bytes[at..at + 3];
                    values[Pair::Month as usize] = MONTHS.iter().position(is_named)? as i32 + 1;
                }
                _ => {
                    let (sign @ (b'+' | b'-'), hours @ ..24, minutes @ ..60) =
                        (bytes[at], pair_at(at + 1), pair_at(at + 3))
                    else {
                        return None;
                    };
                    zone = (hours * 60 + minutes) * if sign == b'+' { 1 } else { -1 };
                }
            }
        }
        let [century, year, month, day, hour, minute, second, _] = values;
        let days = time::days_from_civil(century * 100 + year, month, day)?;
        let millis = ((hour * 60 + minute - zone) * 60 + second) * 1000 + millis;
        Some(i64::from(days) * MILLIS_PER_DAY + i64::from(millis))
    }
}

#[inline(always)]
fn two_digits(number: u32) -> [u8; 2] {
    static PAIRS: [[u8; 2]; 128] = {
        let (mut pairs, mut number) = ([[0; 2]; 128], 0);
        while number < 100 {
            pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
            number += 1;
        }
        pairs
    };
    PAIRS[number as usize % PAIRS.len()]
}

/// A pattern of Java's, with its layout if it has one. Times are in milliseconds since 1970.
#[derive(Clone)]
pub struct DatePattern {
    java: JavaPattern,
    layout: Option<Layout>,
    /// The text only changes at the multiples of so many milliseconds.
    pub resolution: i64,
    buffer: String,
}

impl DatePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let java = JavaPattern::new(pattern)?;
        let mut layout = Layout::new(&java.0);
        let months = java.0.iter().filter(|token| matches!(token, Token::Field('M', _))).count();
        // Of two months, Java takes the later.
        layout.iter_mut().for_each(|layout| layout.is_readable &= months < 2);
        let units = java.0.iter().map(|token| match token {
            Token::Field('S', _) => 1,
            Token::Field('s', _) => 1000,
            Token::Field('m', _) => 60_000,
            Token::Field('H' | 'k' | 'K' | 'h' | 'a', _) => 3_600_000,
            _ => MILLIS_PER_DAY,
        });
        let resolution = units.min().filter(|_| Shortcut::NearbyTimes.is_on()).unwrap_or(1);
        Ok(Self { java, layout, resolution, buffer: String::new() })
    }

    #[inline(always)]
    pub fn write(&mut self, millis: i64, out: &mut Vec<u8>) {
        if self.layout.as_ref().and_then(|layout| layout.write(millis, out)).is_none() {
            self.buffer.clear();
            self.java.write(i128::from(millis) * 1_000_000, &mut self.buffer);
            out.extend_from_slice(self.buffer.as_bytes());
        }
    }

    /// `today` places a year of two digits.
    #[inline(always)]
    pub fn read(&self, text: Padded, today: i32) -> Option<i64> {
        let fixed = self.layout.as_ref().and_then(|layout| layout.read(text));
        fixed.or_else(|| self.java.parse(&String::from_utf8_lossy(text.bytes()), today))
    }
}

/// A timestamp's milliseconds since 1970, rounded down.
#[inline(always)]
pub fn millis_of(timestamp: i128) -> i64 {
    let (seconds, nanos) = time::split_seconds(timestamp);
    seconds.wrapping_mul(1000).wrapping_add((nanos / 1_000_000).into())
}
