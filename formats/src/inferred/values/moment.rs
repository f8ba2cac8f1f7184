//! Dates and times as people write them: `14.09.2023`, `Sep 14, 2023 9:05 PM`, `2023-09-14T10:00Z`.
//!
//! A text is first taken apart, without a judgement on which number is the day. Only its column
//! can tell that, since `03/04/2023` is a date in either [`Order`].

use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};
use skep_types::time::{self, NANOS_PER_SECOND};
use skep_types::{Error, QueryContext, Result};

use crate::file_options::{FileOptions, literal};
use crate::serdes::joda::JodaPattern;

/// As in Hive's functions, a year of two digits is at most this many years ago.
const YEARS_BACK: i32 = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(clippy::enum_variant_names, reason = "a bare Day would not say what it means")]
pub enum Order {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::DayFirst, Self::MonthFirst, Self::YearFirst];
}

#[derive(Clone, Copy)]
pub enum Day {
    /// Since 1970.
    Certain(i32),
    /// What it is in each of [`Order::ALL`].
    Either { days: [Option<i32>; 3], separator: u8, has_short_year: bool },
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub day: Day,
    /// Nanoseconds after midnight.
    pub clock: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// Without an `order`, it must be the same day in every order that it fits.
    #[inline(always)]
    pub fn days(&self, order: Option<Order>) -> Option<i32> {
        match (self.day, order) {
            (Day::Certain(days), _) => Some(days),
            (Day::Either { days, .. }, Some(order)) => days[order as usize],
            (Day::Either { days, .. }, None) => {
                let mut days = days.into_iter().flatten();
                days.next().filter(|first| days.all(|other| other == *first))
            }
        }
    }
}

/// What a statement knows of dates before it has seen any.
pub struct Calendar {
    /// That of the option `date_format`.
    pub order: Option<Order>,
    pattern: Option<JodaPattern>,
    pattern_has_clock: bool,
    pattern_has_zone: bool,
    /// The pattern reads some text otherwise than it is usually read, as `yyyy-dd-MM` does.
    is_unusual: bool,
    earliest_short_year: i32,
    /// `None` for UTC.
    zone: Option<TimeZone>,
}

impl Calendar {
    pub fn new(options: &FileOptions, context: &QueryContext) -> Result<Self> {
        let this_year = i32::from(Offset::UTC.to_datetime(context.now).year());
        let text = options.date_format.as_deref().unwrap_or_default();
        let unquoted = text.split('\'').step_by(2).collect::<String>();
        let mut letters: Vec<_> = unquoted.bytes().filter(|byte| b"dMy".contains(byte)).collect();
        letters.dedup();
        let order = match &letters[..] {
            b"dMy" => Some(Order::DayFirst),
            b"Mdy" => Some(Order::MonthFirst),
            b"yMd" => Some(Order::YearFirst),
            _ => None,
        };
        let compile = |text: &String| {
            let pattern = JodaPattern::new(&text.replace("XXX", "Z").replace('X', "Z"), this_year);
            let has_month = letters.contains(&b'M') || unquoted.contains('D');
            pattern.filter(|_| !text.contains('%') && letters.contains(&b'y') && has_month).ok_or_else(|| {
                let text = literal(text);
                Error::semantic(format!(
                    "date_format is {text}, but must be a pattern like 'dd/MM/yyyy HH:mm', where MM is the month"
                ))
            })
        };
        let is_utc = context.time_zone.to_fixed_offset().is_ok_and(|offset| offset.is_zero());
        Ok(Self {
            order,
            pattern: options.date_format.as_ref().map(compile).transpose()?,
            pattern_has_clock: unquoted.contains(['H', 'h', 'K', 'k']),
            pattern_has_zone: unquoted.contains(['Z', 'z', 'X']),
            is_unusual: !text.is_empty() && order.is_none(),
            earliest_short_year: this_year - YEARS_BACK,
            zone: (!is_utc).then(|| context.time_zone.clone()),
        })
    }

    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// Only ISO's form, quickly.
    #[inline(always)]
    pub fn read_iso(&self, text: &[u8]) -> Option<Moment> {
        let (&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1], rest) = text.split_first_chunk()?
        else {
            return None;
        };
        let year = pair(y0, y1)? * 100 + pair(y2, y3)?;
        let days = days_of(year, pair(m0, m1)?, pair(d0, d1)?).filter(|_| !self.is_unusual)?;
        let mut moment = Moment { day: Day::Certain(days), clock: None, offset: None };
        if let Some((&[b' ' | b'T', h0, h1, b':', m0, m1, b':', s0, s1], rest)) =
            rest.split_first_chunk()
        {
            let mut rest = Cursor(rest);
            moment.clock =
                Some(clock_of(pair(h0, h1)?, pair(m0, m1)?, pair(s0, s1)?)? + rest.fraction()?);
            if !rest.0.is_empty() {
                moment.offset = Some(rest.offset()?);
            }
            return rest.0.is_empty().then_some(moment);
        }
        rest.is_empty().then_some(moment)
    }

    pub fn read(&self, text: &str) -> Option<Moment> {
        let text = text.as_bytes();
        let usual =
            || self.read_iso(text).or_else(|| Cursor(text).moment(self.earliest_short_year));
        match self.is_unusual {
            true => self.read_by_pattern(text).or_else(usual),
            false => usual().or_else(|| self.read_by_pattern(text)),
        }
    }

    fn read_by_pattern(&self, text: &[u8]) -> Option<Moment> {
        let (days, clock) = time::split_days(self.pattern.as_ref()?.read(text)?.instant()?);
        // Joda-Time takes any number for a year.
        (1000..=9999).contains(&time::Civil::from_days(days).year).then_some(Moment {
            day: Day::Certain(days),
            clock: self.pattern_has_clock.then_some(clock),
            offset: self.pattern_has_zone.then_some(0),
        })
    }

    /// What the session's clocks show at the moment, which is what it says unless it has an offset.
    #[inline(always)]
    pub fn timestamp(&self, moment: Moment, order: Option<Order>) -> Option<i128> {
        let nanos = Self::written_less_offset(moment, order)?;
        Some(match (&self.zone, moment.offset) {
            (Some(zone), Some(_)) => time::to_local(nanos, zone),
            _ => nanos,
        })
    }

    /// In UTC.
    pub fn instant(&self, moment: Moment, order: Option<Order>) -> Option<i128> {
        let nanos = Self::written_less_offset(moment, order)?;
        Some(match (&self.zone, moment.offset) {
            (Some(zone), None) => time::to_utc(nanos, zone),
            _ => nanos,
        })
    }

    #[inline(always)]
    fn written_less_offset(moment: Moment, order: Option<Order>) -> Option<i128> {
        let offset = i64::from(moment.offset.unwrap_or(0)) * NANOS_PER_SECOND;
        Some(time::midnight(moment.days(order)?) + i128::from(moment.clock.unwrap_or(0) - offset))
    }
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<i32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| i32::from(tens) * 10 + i32::from(ones))
}

#[inline(always)]
fn days_of(year: i32, month: i32, day: i32) -> Option<i32> {
    // A table, since a branch on the month would be mispredicted.
    const LONGEST: [u8; 13] = [0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let is_day = (1..=i32::from(*LONGEST.get(month as usize)?)).contains(&day);
    if !is_day
        || !(1..=9999).contains(&year)
        || 100 * month + day == 229 && !time::is_leap_year(year)
    {
        return None;
    }
    time::days_from_civil(year, month, day)
}

#[inline(always)]
fn clock_of(hour: i32, minute: i32, second: i32) -> Option<i64> {
    let seconds = i64::from(hour * 3600 + minute * 60 + second);
    (hour < 24 && minute < 60 && second < 60).then_some(seconds * NANOS_PER_SECOND)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    /// In any letter case.
    #[inline]
    fn skip(&mut self, word: &str) -> bool {
        let found = self
            .0
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn skip_any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.skip(word))
    }

    fn skip_blanks(&mut self) -> bool {
        let before = self.0.len();
        while self.skip_any(&[" ", "\u{a0}", "\u{202f}"]) {}
        self.0.len() < before
    }

    /// Its value, and how many digits it has, which is at most nine.
    #[inline]
    fn number(&mut self) -> Option<(i32, usize)> {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.0.split_off(..length).filter(|_| (1..=9).contains(&length))?;
        Some((digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0')), length))
    }

    #[inline]
    fn small_number(&mut self) -> Option<(i32, usize)> {
        self.number().filter(|(_, digits)| *digits <= 2)
    }

    /// One of `names`, or three or more of its first letters. The first is 1.
    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let is_it = |name: &&str| {
            name.as_bytes()
                .get(..length)
                .is_some_and(|start| start.eq_ignore_ascii_case(&self.0[..length]))
        };
        let place = (length >= 3).then(|| names.iter().position(is_it))??;
        self.0 = &self.0[length..];
        self.skip(".");
        Some(place as i32 + 1)
    }

    fn moment(mut self, earliest_short_year: i32) -> Option<Moment> {
        if self.name(&time::WEEKDAYS).is_some() {
            self.skip(",");
            self.skip_blanks();
        }
        let mut moment = Moment { day: self.day(earliest_short_year)?, clock: None, offset: None };
        if !self.0.is_empty() {
            (self.skip_any(&["T", ":", ",", " at"]) | self.skip_blanks()).then_some(())?;
            moment.clock = Some(self.clock()?);
            self.skip_blanks();
            if !self.0.is_empty() {
                moment.offset = Some(self.offset()?);
            }
        }
        self.0.is_empty().then_some(moment)
    }

    fn day(&mut self, earliest: i32) -> Option<Day> {
        const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];
        let widened = |year: i32| earliest + (year - earliest).rem_euclid(100);
        let year = |cursor: &mut Self| match cursor.number()? {
            (year, 4) => Some((year, false)),
            // `Sep 14 10:00` has no year.
            (year, 2) if !cursor.0.starts_with(b":") => Some((widened(year), true)),
            _ => None,
        };
        let gap =
            |cursor: &mut Self| _ = cursor.skip_any(&["-", "/", ",", "."]) | cursor.skip_blanks();
        if let Some(month) = self.name(&time::MONTHS) {
            gap(self);
            let (day, _) = self.small_number()?;
            self.skip_any(&ORDINALS);
            gap(self);
            return days_of(year(self)?.0, month, day).map(Day::Certain);
        }
        let (first, digits) = self.number()?;
        if digits == 4 {
            return self.after_year(first).map(Day::Certain);
        }
        let separator = *self.0.first().filter(|_| digits <= 2)?;
        if !self.0.get(1).is_some_and(u8::is_ascii_digit) {
            self.skip_any(&ORDINALS);
        }
        gap(self);
        if let Some(month) = self.name(&time::MONTHS) {
            gap(self);
            return days_of(year(self)?.0, month, first).map(Day::Certain);
        }
        let (second, more_digits) = self.small_number()?;
        self.0.first().filter(|next| **next == separator && b"/.-".contains(next))?;
        gap(self);
        let (third, has_short_year) = year(self)?;
        let is_padded = digits + more_digits == 4;
        // `1.2.10` is a version.
        if has_short_year && separator != b'/' && !is_padded {
            return None;
        }
        let year_first =
            (has_short_year && is_padded).then(|| days_of(widened(first), second, third % 100));
        let days =
            [days_of(third, second, first), days_of(third, first, second), year_first.flatten()];
        days.iter().any(Option::is_some).then_some(Day::Either { days, separator, has_short_year })
    }

    fn after_year(&mut self, year: i32) -> Option<i32> {
        let marks = [
            ["-", "-", ""],
            ["/", "/", ""],
            [". ", ". ", "."],
            [".", ".", "."],
            ["年", "月", "日"],
        ];
        let [first, second, last] = marks.into_iter().find(|marks| self.skip(marks[0]))?;
        let (month, digits) =
            self.name(&time::MONTHS).map(|month| (month, 2)).or_else(|| self.small_number())?;
        let (day, more_digits) = self.skip(second).then(|| self.small_number())??;
        self.skip(last);
        // `2023.1.2` is a version.
        days_of(year, month, day).filter(|_| first != "." || digits + more_digits == 4)
    }

    fn clock(&mut self) -> Option<i64> {
        let sixtieths = |cursor: &mut Self| cursor.number().filter(|(_, digits)| *digits == 2);
        let (mut hour, _) = self.small_number()?;
        let (minute, _) = self.skip(":").then(|| sixtieths(self))??;
        let (second, nanos) =
            if self.skip(":") { (sixtieths(self)?.0, self.fraction()?) } else { (0, 0) };
        self.skip_blanks();
        let is_afternoon = self.skip_any(&["pm", "p.m."]);
        if is_afternoon || self.skip_any(&["am", "a.m."]) {
            hour = Some(hour).filter(|hour| *hour <= 12)? % 12 + 12 * i32::from(is_afternoon);
        }
        Some(clock_of(hour, minute, second)? + nanos)
    }

    /// In nanoseconds, and 0 if there is none.
    #[inline]
    fn fraction(&mut self) -> Option<i64> {
        let [b'.' | b',', rest @ ..] = self.0 else { return Some(0) };
        self.0 = rest;
        self.number().map(|(value, digits)| i64::from(value) * 10i64.pow(9 - digits as u32))
    }

    fn offset(&mut self) -> Option<i32> {
        let is_named = self.skip_any(&["Z", "UTC", "GMT"]);
        let sign = match self.0.split_off_first() {
            Some(b'+') => 1,
            Some(b'-') => -1,
            other => return (is_named && other.is_none()).then_some(0),
        };
        let (hours, minutes) = match self.number()? {
            (both, 4) => (both / 100, both % 100),
            (hours, 1 | 2) if self.skip(":") => (hours, self.small_number()?.0),
            (hours, 1 | 2) => (hours, 0),
            _ => return None,
        };
        // Java adds the zone's name.
        if self.0.starts_with(b"[") && self.0.ends_with(b"]") {
            self.0 = b"";
        }
        (hours <= 18 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
    }
}
