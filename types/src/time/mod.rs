//! Dates as days, and timestamps as nanoseconds, since 1970 in the proleptic Gregorian calendar.
//!
//! Every `i32` is a date, and a timestamp is any time on one: some five million years either way.

mod julian;
mod zone;

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array};

pub use self::julian::{from_julian, to_julian};
pub use self::zone::{Shift, to_later_utc, to_local, to_utc, zone, zone_name};
use crate::HiveType;

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The calendar repeats after 400 years, which have this many days.
const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Counting from March puts the leap day last.
const EPOCH_DAYS: i64 = 719_468;
/// Counted from so many eras earlier, no date is negative, and dividing is cheaper.
const ERAS_BEFORE: i64 = 1 << 23;

/// The month and day of each day from 1 March on.
static FROM_MARCH: [[u8; 2]; 366] = {
    let (mut dates, mut day) = ([[0; 2]; 366], 0);
    while day < dates.len() {
        let month = (5 * day + 2) / 153;
        dates[day] = [((month + 2) % 12 + 1) as u8, (day - (153 * month + 2) / 5 + 1) as u8];
        day += 1;
    }
    dates
};

/// A date on the calendar. Months and days count from one, and there is a year zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u8,
    pub day: u8,
}

impl Civil {
    #[inline]
    pub fn from_days(days: i32) -> Self {
        let quarters = 4 * (i64::from(days) + EPOCH_DAYS + ERAS_BEFORE * DAYS_PER_ERA) as u64 + 3;
        let century = ((quarters / DAYS_PER_ERA as u64) as i64 - 4 * ERAS_BEFORE) as i32;
        let in_century = (quarters % DAYS_PER_ERA as u64) as u32 | 3;
        let (year, in_year) = (century * 100 + (in_century / 1461) as i32, in_century % 1461 / 4);
        let [month, day] = FROM_MARCH[in_year as usize];
        Self { year: year + i32::from(month <= 2), month, day }
    }

    /// So many months later, on the same day or on the last of a month that is too short.
    #[inline(always)]
    pub fn plus_months(self, months: i32) -> Self {
        let total = i64::from(self.year) * 12 + i64::from(self.month) - 1 + i64::from(months);
        let (year, month) = (total.div_euclid(12) as i32, total.rem_euclid(12) as u8 + 1);
        Self { year, month, day: self.day.min(days_in_month(year, month)) }
    }

    #[inline(always)]
    pub fn to_days(self) -> Option<i32> {
        days_from_civil(self.year, self.month.into(), self.day.into())
    }
}

/// A month or day out of range rolls over, so February 30 is in March.
#[inline(always)]
pub fn days_from_civil(year: i32, month: i32, day: i32) -> Option<i32> {
    let months = ((i64::from(year) + 400 * ERAS_BEFORE) * 12 + i64::from(month) - 3) as u64;
    let (year, from_march) = (months / 12, months % 12);
    let leap_days = year / 4 - year / 100 + year / 100 / 4;
    let days = (year * 365 + leap_days + (153 * from_march + 2) / 5) as i64 + i64::from(day) - 1;
    i32::try_from(days - EPOCH_DAYS - ERAS_BEFORE * DAYS_PER_ERA).ok()
}

#[inline]
pub fn is_leap_year(year: i32) -> bool {
    (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
}

/// It has no branch, which random dates would mislead.
#[inline]
pub fn days_in_month(year: i32, month: u8) -> u8 {
    const USUAL: [u8; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let usual = USUAL.get(usize::from(month).wrapping_sub(1)).unwrap_or(&31);
    usual + u8::from((month == 2) & is_leap_year(year))
}

/// From 1 for Monday to 7 for Sunday.
#[inline]
pub fn weekday(days: i32) -> u8 {
    (i64::from(days) + 3).rem_euclid(7) as u8 + 1
}

/// Keeps the day of the month, or takes the last day of a month that is too short.
#[inline]
pub fn add_months(days: i32, months: i32) -> Option<i32> {
    Civil::from_days(days).plus_months(months).to_days()
}

/// The first moment of a date.
#[inline]
pub fn midnight(days: i32) -> i128 {
    i128::from(days) * i128::from(NANOS_PER_DAY)
}

/// A timestamp's date, and the nanoseconds since its midnight.
#[inline(always)]
pub fn split_days(nanos: i128) -> (i32, i64) {
    let (days, rest) = floor_divide(nanos, NANOS_PER_DAY);
    (days as i32, rest)
}

/// A timestamp's seconds since 1970, rounded down, and the nanoseconds left.
#[inline(always)]
pub fn split_seconds(nanos: i128) -> (i64, u32) {
    let (seconds, rest) = floor_divide(nanos, NANOS_PER_SECOND);
    (seconds, rest as u32)
}

#[inline(always)]
fn floor_divide(nanos: i128, unit: i64) -> (i64, i64) {
    #[cold]
    fn far(nanos: i128, unit: i64) -> (i64, i64) {
        (nanos.div_euclid(unit.into()) as i64, nanos.rem_euclid(unit.into()) as i64)
    }
    // Counted from some three centuries before 1970, it is not negative, and dividing is cheaper.
    let earlier = i64::MAX / unit;
    match u64::try_from(nanos.wrapping_add((earlier * unit).into())) {
        Ok(nanos) => ((nanos / unit as u64) as i64 - earlier, (nanos % unit as u64) as i64),
        Err(_) => far(nanos, unit),
    }
}

/// The timestamp, if it is in range.
#[inline]
pub fn checked(nanos: i128) -> Option<i128> {
    (midnight(i32::MIN)..midnight(i32::MAX)).contains(&nanos).then_some(nanos)
}

/// Gives nanoseconds the Arrow type of timestamps and day-time intervals.
pub fn nanos_array(nanos: Decimal128Array) -> ArrayRef {
    Arc::new(nanos.with_data_type(HiveType::Timestamp.carrier_type()))
}
