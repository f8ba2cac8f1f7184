//! Moves, truncates and subtracts dates.

use arrow::array::{AsArray, Decimal128Array};
use arrow::datatypes::{Date32Type, Decimal128Type, Int32Type};
use skep_types::decimal::{self, Shape};
use skep_types::function::{BoundScalar, Call};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{self, Dialect, write_civil, write_date};
use skep_types::time::{self, Civil, NANOS_PER_SECOND, Shift, WEEKDAYS};
use skep_types::{Error, HiveType, Result};

use super::layout::{DatePattern, millis_of};
use super::moment::Moment;
use super::strict_dates;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, Date, Input, Timestamp, collect, strict};
use crate::scalar::math::rounding;
use crate::scalar::operators::elementwise::binary;
use crate::{row_function, writing_function};

macro_rules! floor {
    ($unit:literal, $result:literal, $floor:expr) => {
        scalar(
            &[concat!("floor_", $unit)],
            concat!("floor_", $unit, "(timestamp)"),
            concat!("The start of the ", $unit, ". `FLOOR(timestamp TO ", $unit, ")` is the same."),
            (concat!("floor_", $unit, "(timestamp '2024-08-15 13:45:07.5')"), $result),
            |call| floor(call, $floor),
        )
    };
}

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["date_add"],
        "date_add(date, days)",
        "The DATE so many days later.",
        ("date_add('2024-02-28', 2)", "2024-03-01"),
        |call| strict_dates(call, add_days(call, 1)),
    ),
    scalar(
        &["date_sub"],
        "date_sub(date, days)",
        "The DATE so many days earlier.",
        ("date_sub('2024-03-01', 1)", "2024-02-29"),
        |call| strict_dates(call, add_days(call, -1)),
    ),
    scalar(
        &["datediff"],
        "datediff(end, start)",
        "The days from one date to another.",
        ("datediff('2024-03-01', '2024-02-01 23:00:00')", "29"),
        |call| {
            let dates = [HiveType::Date, HiveType::Date];
            call.takes(&dates, 2)?;
            binary::<Date32Type, Date32Type, Int32Type>(dates, HiveType::Int, i32::wrapping_sub)
        },
    ),
    scalar(
        &["add_months"],
        "add_months(date, months [, pattern])",
        "The date so many months later, as text. The last day of a month stays the last.",
        ("add_months('2024-02-29', 1)", "2024-03-31"),
        add_months,
    ),
    scalar(
        &["months_between"],
        "months_between(end, start [, rounded])",
        "The months from one time to another, with a fraction in months of 31 days, to 8 places.",
        ("months_between('2024-03-17', '2024-01-01 12:00:00')", "2.5"),
        |call| {
            row_function!(call, |end: Timestamp,
                                 start: Timestamp,
                                 rounded: Option<bool>|
             -> Option<f64> {
                let months = months_between(&Moment::new(end.0), &Moment::new(start.0));
                match rounded {
                    Some(false) => Some(months),
                    _ => {
                        decimal::from_f64(months, Shape::new(38, 8)).map(|v| decimal::to_f64(v, 8))
                    }
                }
            })
        },
    ),
    scalar(
        &["last_day"],
        "last_day(date)",
        "The last day of the month, as text.",
        ("last_day('2024-02-10')", "2024-02-29"),
        |call| {
            strict_dates(
                call,
                writing_function!(call, String, |out, date: Date| -> Option<()> {
                    last_day(date.0).map(|last| write_date(last, out))
                }),
            )
        },
    ),
    scalar(
        &["next_day"],
        "next_day(date, weekday)",
        "The next later day with a name such as `MO`, `MON` or `Monday`, as text.",
        ("next_day('2024-02-29', 'TH')", "2024-03-07"),
        |call| strict_dates(call, next_day(call)),
    ),
    scalar(
        &["trunc"],
        "trunc(date, unit), trunc(number [, places])",
        "The first day, as text, of the `MONTH` (`MON`, `MM`), `QUARTER` (`Q`) or `YEAR` (`YYYY`, \
         `YY`). Or a number cut toward zero.",
        ("trunc('2024-08-15', 'Q')", "2024-07-01"),
        |call| strict_dates(call, trunc(call)),
    ),
    floor!("year", "2024-01-01 00:00:00", |time| floor_to_months(time, 12)),
    floor!("quarter", "2024-07-01 00:00:00", |time| floor_to_months(time, 3)),
    floor!("month", "2024-08-01 00:00:00", |time| floor_to_months(time, 1)),
    floor!("week", "2024-08-12 00:00:00", |time| {
        let (days, _) = time::split_days(time);
        time::midnight(days.saturating_sub(i32::from(time::weekday(days)) - 1))
    }),
    floor!("day", "2024-08-15 00:00:00", |time| floor_to_seconds(time, 86_400)),
    floor!("hour", "2024-08-15 13:00:00", |time| floor_to_seconds(time, 3600)),
    floor!("minute", "2024-08-15 13:45:00", |time| floor_to_seconds(time, 60)),
    floor!("second", "2024-08-15 13:45:07", |time| floor_to_seconds(time, 1)),
    scalar(
        &["internal_interval"],
        "INTERVAL (n) unit",
        "An interval of so many years, months, days, hours, minutes or seconds.",
        ("date '2024-01-31' + INTERVAL (2 - 1) month", "2024-02-29"),
        interval,
    ),
];

fn add_days(call: &Call, sign: i32) -> Result<BoundScalar> {
    let parameters = [HiveType::Date, HiveType::Int];
    call.takes(&parameters, 2)?;
    binary::<Date32Type, Int32Type, Date32Type>(parameters, HiveType::Date, move |date, days| {
        date.wrapping_add(days.wrapping_mul(sign))
    })
}

fn last_day(days: i32) -> Option<i32> {
    let date = Civil::from_days(days);
    days.checked_add(i32::from(time::days_in_month(date.year, date.month) - date.day))
}

fn next_day(call: &Call) -> Result<BoundScalar> {
    call.require(1, "text", HiveType::is_text)?;
    writing_function!(call, String, |out, date: Date, name: &str| -> Option<()> {
        let is_named = |day: &&str| {
            day[..if matches!(name.len(), 2 | 3) { name.len() } else { day.len() }]
                .eq_ignore_ascii_case(name)
        };
        let wanted = WEEKDAYS.iter().position(is_named)? as i32;
        let next = date.0.checked_add((wanted + 7 - i32::from(time::weekday(date.0))) % 7 + 1);
        next.map(|next| write_date(next, out))
    })
}

fn add_months(call: &Call) -> Result<BoundScalar> {
    let mut patterns = Compiled::or(call, 2, "yyyy-MM-dd", DatePattern::new)?;
    writing_function!(call, String, |out,
                                     start: Timestamp,
                                     months: i32,
                                     pattern: Option<&str>|
     -> Result<Option<()>> {
        let (days, time_of_day) = time::split_days(start.0);
        let date = Civil::from_days(days);
        let is_last = date.day == time::days_in_month(date.year, date.month);
        let moved = Civil { day: if is_last { 31 } else { date.day }, ..date }.plus_months(months);
        if pattern.is_none() && (1..=9999).contains(&moved.year) && Shortcut::FixedDates.is_on() {
            write_civil(moved, out);
            return Ok(Some(()));
        }
        let Some(moved) = moved.to_days() else { return Ok(None) };
        let millis = millis_of(time::midnight(moved) + i128::from(time_of_day));
        patterns.of(pattern.unwrap_or_default())?.write(millis, out);
        Ok(Some(()))
    })
}

fn months_between(end: &Moment, start: &Moment) -> f64 {
    let months = f64::from((end.year - start.year) * 12 + end.month - start.month);
    if end.day == start.day || [end, start].iter().all(|at| last_day(at.days) == Some(at.days)) {
        return months;
    }
    let seconds = (end.day - start.day) * 86_400 + end.second_of_day - start.second_of_day;
    months + f64::from(seconds) / (31.0 * 86_400.0)
}

/// The first day of the period of so many `months`, of which the year is made.
#[inline(always)]
fn first_day(days: i32, months: u8) -> Option<i32> {
    let date = Civil::from_days(days);
    time::days_from_civil(date.year, ((date.month - 1) / months * months + 1).into(), 1)
}

fn trunc(call: &Call) -> Result<BoundScalar> {
    call.count(1..=2)?;
    if call.ty(0).is_numeric()
        || (*call.ty(0) == HiveType::Void && !call.types().iter().any(HiveType::is_text))
    {
        return rounding::truncate(call);
    }
    call.require(1, "text", HiveType::is_text)?;
    writing_function!(call, String, |out, date: Date, unit: &str| -> Option<()> {
        let months = match unit {
            "MONTH" | "MON" | "MM" => 1,
            "QUARTER" | "Q" => 3,
            "YEAR" | "YYYY" | "YY" => 12,
            _ => return None,
        };
        first_day(date.0, months).map(|first| write_date(first, out))
    })
}

#[inline(always)]
fn floor_to_months(time: i128, months: u8) -> i128 {
    time::midnight(first_day(time::split_days(time).0, months).unwrap_or(i32::MIN))
}

#[inline(always)]
fn floor_to_seconds(time: i128, seconds: i64) -> i128 {
    time.wrapping_sub((time::split_days(time).1 % (seconds * NANOS_PER_SECOND)).into())
}

fn floor(
    call: &Call,
    floor: impl Fn(i128) -> i128 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let zone =
        (call.types() == [HiveType::TimestampLocalTz]).then(|| call.context.time_zone.clone());
    let ty = if zone.is_some() { HiveType::TimestampLocalTz } else { HiveType::Timestamp };
    strict(call.takes(std::slice::from_ref(&ty), 1)?, ty, move |args, rows| {
        let times = args[0].to_array(rows)?;
        let values = times.as_primitive::<Decimal128Type>().values();
        let local = zone.as_ref().map(|zone| Shift::ToLocal.each(values, zone));
        let floors =
            local.as_deref().unwrap_or(values).iter().map(|&time| floor(time)).collect::<Vec<_>>();
        let floors = zone.as_ref().map(|zone| Shift::ToUtc.each(&floors, zone)).unwrap_or(floors);
        Ok(time::nanos_array(Decimal128Array::new(floors.into(), times.nulls().cloned())))
    })
}

fn interval(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    call.require(1, "an exact number or text", |ty| {
        ty.is_integer() || ty.is_decimal() || ty.is_text()
    })?;
    let unit = call.constant_text(0)?;
    let (ty, size): (_, i128) = match unit.as_str() {
        "year" => (HiveType::IntervalYearMonth, 12),
        "month" => (HiveType::IntervalYearMonth, 1),
        "week" => (HiveType::IntervalDayTime, 7 * 86_400),
        "day" => (HiveType::IntervalDayTime, 86_400),
        "hour" => (HiveType::IntervalDayTime, 3600),
        "minute" => (HiveType::IntervalDayTime, 60),
        "second" => (HiveType::IntervalDayTime, 1),
        _ => return Err(call.invalid(format!("unknown unit {unit}"))),
    };
    // Each of these is a valid amount.
    let is_count = matches!(call.ty(1), HiveType::TinyInt | HiveType::SmallInt | HiveType::Int);
    let parameters =
        vec![HiveType::String, if is_count { HiveType::Int } else { HiveType::String }];
    strict(parameters, ty.clone(), move |args, rows| {
        if is_count {
            let counts = i32::column(args.get(1));
            let total = |row| i128::from(i64::from(counts.value(row)) * size as i64);
            return match ty {
                HiveType::IntervalDayTime => {
                    collect(args, rows, |row| Timestamp(total(row) * i128::from(NANOS_PER_SECOND)))
                }
                _ => collect(args, rows, |row| i32::try_from(total(row)).ok()),
            };
        }
        let amounts = <&str>::column(args.get(1));
        let billionths = |row| {
            let amount = amounts.value(row);
            let whole =
                |&parts: &i128| unit == "second" || parts % i128::from(NANOS_PER_SECOND) == 0;
            let parts = text::parse_decimal(amount.as_bytes(), Shape::new(19, 9), Dialect::Cast);
            let invalid = || Error::execution(format!("'{amount:.40}' is no interval of {unit}s"));
            parts.filter(whole).map(|parts| parts * size).ok_or_else(invalid)
        };
        match ty {
            HiveType::IntervalDayTime => collect(args, rows, |row| billionths(row).map(Timestamp)),
            _ => collect(args, rows, |row| {
                billionths(row)
                    .map(|parts| i32::try_from(parts / i128::from(NANOS_PER_SECOND)).ok())
            }),
        }
    })
}
