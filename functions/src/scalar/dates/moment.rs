//! A timestamp as the fields that patterns print.

use std::fmt::Write;

use skep_types::time::{self, Civil, MONTHS, NANOS_PER_SECOND, WEEKDAYS};

pub struct Moment {
    pub days: i32,
    pub year: i32,
    pub month: i32,
    pub day: i32,
    pub second_of_day: i32,
    pub nanos: i32,
}

impl Moment {
    #[inline]
    pub fn new(timestamp: i128) -> Self {
        let (days, nanos) = time::split_days(timestamp);
        let Civil { year, month, day } = Civil::from_days(days);
        Self {
            days,
            year,
            month: month.into(),
            day: day.into(),
            second_of_day: (nanos / NANOS_PER_SECOND) as i32,
            nanos: (nanos % NANOS_PER_SECOND) as i32,
        }
    }

    pub fn hour(&self) -> i32 {
        self.second_of_day / 3600
    }

    /// From 1 to 12.
    pub fn clock_hour(&self) -> i32 {
        (self.hour() + 11) % 12 + 1
    }

    pub fn month_name(&self) -> &'static str {
        MONTHS[self.month as usize - 1]
    }

    pub fn weekday_name(&self) -> &'static str {
        WEEKDAYS[usize::from(time::weekday(self.days)) - 1]
    }
}

/// From 0 for Sunday to 6 for Saturday.
#[inline]
pub fn days_since_sunday(days: i32) -> i32 {
    i32::from(time::weekday(days) % 7)
}

/// A date's year, and its number in that year from 1.
pub fn ordinal(days: i32) -> (i32, i32) {
    let year = Civil::from_days(days).year;
    (year, days - time::days_from_civil(year, 1, 1).unwrap_or(days) + 1)
}

/// The year and number of the week whose year is decided by the day `decisive`.
fn week_of(decisive: i32) -> (i32, i32) {
    let (year, day) = ordinal(decisive);
    (year, (day - 1) / 7 + 1)
}

/// ISO's weeks start on Monday, and belong to the year of their Thursday.
pub fn iso_week(days: i32) -> (i32, i32) {
    week_of(days.saturating_add(4 - i32::from(time::weekday(days))))
}

/// America's weeks start on Sunday, and belong to the year of their Saturday.
pub fn american_week(days: i32) -> (i32, i32) {
    week_of(days.saturating_add(6 - days_since_sunday(days)))
}

/// Appends a number, with zeros before it up to `width` digits.
#[inline]
pub fn push_padded(out: &mut String, number: i32, width: usize) {
    match (width, number) {
        (2, 0..100) => {
            let digit = |value: i32| char::from(b'0' | value as u8 & 15);
            out.push(digit(number / 10));
            out.push(digit(number % 10));
        }
        (4, 0..10_000) => {
            [number / 100, number % 100].into_iter().for_each(|half| push_padded(out, half, 2))
        }
        _ => write!(out, "{number:00$}", width.min(u16::MAX.into())).unwrap_or_default(),
    }
}

/// Takes the first of `names` that `text` starts with, in any letter case, and gives its position.
pub fn take_name<'a>(text: &mut &str, names: impl IntoIterator<Item = &'a str>) -> Option<i32> {
    let starts =
        |name: &&str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    let (position, name) = (0..).zip(names).find(|(_, name)| starts(name))?;
    *text = &text[name.len()..];
    Some(position)
}

/// Takes up to `most` digits.
pub fn take_digits<'a>(text: &mut &'a str, most: usize) -> &'a str {
    let digits;
    (digits, *text) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
    digits
}
