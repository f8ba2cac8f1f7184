//! Java's old calendar, which is the Julian one before 15 October 1582.

use super::{Civil, days_from_civil};

const FIRST_GREGORIAN_DAY: i32 = -141_427;
const JULIAN_YEAR_0_MARCH_1: i32 = -719_470;
/// Julian years repeat after four. Gregorian ones do too, around this year.
const LEAP_YEAR: i32 = 1968;
const FOUR_YEARS: i32 = 1461;

/// The date with the year, month and day that `days` has in the old calendar.
pub fn to_julian(days: i32) -> Option<i32> {
    if days >= FIRST_GREGORIAN_DAY {
        return Some(days);
    }
    let since = days - JULIAN_YEAR_0_MARCH_1;
    let like = Civil::from_days(days_from_civil(LEAP_YEAR, 3, 1 + since.rem_euclid(FOUR_YEARS))?);
    let year = like.year - LEAP_YEAR + 4 * since.div_euclid(FOUR_YEARS);
    days_from_civil(year, like.month.into(), like.day.into())
}

/// The day that the old calendar means by the year, month and day of `days`.
pub fn from_julian(days: i32) -> Option<i32> {
    if days >= FIRST_GREGORIAN_DAY {
        return Some(days);
    }
    let Civil { year, month, day } = Civil::from_days(days);
    let like = days_from_civil(LEAP_YEAR + year.rem_euclid(4), month.into(), day.into())?;
    let within = like - days_from_civil(LEAP_YEAR, 3, 1)?;
    year.div_euclid(4).checked_mul(FOUR_YEARS)?.checked_add(JULIAN_YEAR_0_MARCH_1 + within)
}
