//! The fields of dates, timestamps and intervals.

use std::sync::Arc;

use arrow::array::{Array, AsArray, Int32Array};
use arrow::datatypes::{Date32Type, Decimal128Type, Int32Type};
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::simd::vectorized;
use skep_types::time::{self, Civil, NANOS_PER_SECOND};
use skep_types::{HiveType, Result};

use super::moment::{days_since_sunday, iso_week};
use super::strict_dates;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::strict;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["year"],
        "year(date)",
        "The year of a date, a timestamp or a text, or the years of an interval.",
        ("year('2024-02-29')", "2024"),
        |call| match call.types()[..] {
            [HiveType::IntervalYearMonth] => of_months(call, |months| months / 12),
            _ => of_date(call, |days| Civil::from_days(days).year),
        },
    ),
    scalar(&["quarter"], "quarter(date)", "From 1 to 4.", ("quarter('2024-04-01')", "2"), |call| {
        of_date(call, |days| (i32::from(Civil::from_days(days).month) + 2) / 3)
    }),
    scalar(
        &["month"],
        "month(date)",
        "From 1 to 12, or the months of an interval beyond its years.",
        ("month('2024-02-29')", "2"),
        |call| match call.types()[..] {
            [HiveType::IntervalYearMonth] => of_months(call, |months| months % 12),
            _ => of_date(call, |days| Civil::from_days(days).month.into()),
        },
    ),
    scalar(
        &["weekofyear"],
        "weekofyear(date)",
        "The ISO week. `EXTRACT(week FROM date)` is the same.",
        ("weekofyear('2021-01-03')", "53"),
        |call| of_date(call, |days| iso_week(days).1),
    ),
    scalar(
        &["day", "dayofmonth"],
        "day(date)",
        "The day of the month, or the days of an interval.",
        ("day('2024-02-29')", "29"),
        |call| match call.types()[..] {
            [HiveType::IntervalDayTime] => of_time(call, |seconds| seconds / 86_400),
            _ => of_date(call, |days| Civil::from_days(days).day.into()),
        },
    ),
    scalar(
        &["dayofweek"],
        "dayofweek(date)",
        "From 1 for Sunday to 7 for Saturday.",
        ("dayofweek('2024-02-29')", "5"),
        |call| strict_dates(call, of_date(call, |days| days_since_sunday(days) + 1)),
    ),
    scalar(
        &["hour"],
        "hour(timestamp)",
        "The hour of a timestamp or an interval.",
        ("hour('2024-02-29 13:45:07')", "13"),
        |call| of_time(call, |seconds| seconds / 3600 % 24),
    ),
    scalar(
        &["minute"],
        "minute(timestamp)",
        "The minute of a timestamp or an interval.",
        ("minute('2024-02-29 13:45:07')", "45"),
        |call| of_time(call, |seconds| seconds / 60 % 60),
    ),
    scalar(
        &["second"],
        "second(timestamp)",
        "The whole second of a timestamp or an interval.",
        ("second('2024-02-29 13:45:07.9')", "7"),
        |call| of_time(call, |seconds| seconds % 60),
    ),
];

fn of_date(
    call: &Call,
    part: impl Fn(i32) -> i32 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    strict(call.takes(&[HiveType::Date], 1)?, HiveType::Int, move |args, rows| {
        let dates = args[0].to_array(rows)?;
        let dates = dates.as_primitive::<Date32Type>();
        let values = dates.values();
        let (first, last) = vectorized(
            #[inline(always)]
            || values.iter().fold((i32::MAX, i32::MIN), |(a, z), &days| (a.min(days), z.max(days))),
        );
        // The rows of a batch mostly fall on a few days.
        let parts =
            match (first.abs_diff(last) as usize) < rows / 2 && Shortcut::NearbyTimes.is_on() {
                true => {
                    let table = Vec::from_iter((first..=last).map(&part));
                    Vec::from_iter(values.iter().map(|&days| table[(days - first) as usize]))
                }
                false => Vec::from_iter(values.iter().map(|&days| part(days))),
            };
        Ok(Arc::new(Int32Array::new(parts.into(), dates.nulls().cloned())))
    })
}

fn of_months(call: &Call, part: fn(i32) -> i32) -> Result<BoundScalar> {
    strict(call.types(), HiveType::Int, move |args, rows| {
        Ok(Arc::new(
            args[0].to_array(rows)?.as_primitive::<Int32Type>().unary::<_, Int32Type>(part),
        ))
    })
}

/// `part` is given the seconds of an interval, or those since a timestamp's midnight.
fn of_time(
    call: &Call,
    part: impl Fn(i64) -> i64 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let is_interval = call.types() == [HiveType::IntervalDayTime];
    let parameters =
        if is_interval { call.types() } else { call.takes(&[HiveType::Timestamp], 1)? };
    strict(parameters, HiveType::Int, move |args, rows| {
        let times = args[0].to_array(rows)?;
        Ok(Arc::new(times.as_primitive::<Decimal128Type>().unary::<_, Int32Type>(|nanos| {
            part(match is_interval {
                true => (nanos / i128::from(NANOS_PER_SECOND)) as i64,
                false => time::split_days(nanos).1 / NANOS_PER_SECOND,
            }) as i32
        })))
    })
}
