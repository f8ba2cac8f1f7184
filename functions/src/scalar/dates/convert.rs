//! The clock, and conversions between times, text, epochs and zones.

use std::sync::{Arc, Once};

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Decimal128Type, Int64Type};
use jiff::tz::TimeZone;
use skep_types::function::{BoundScalar, Call};
use skep_types::simd::test_each;
use skep_types::text::{Strings, TextBuilder};
use skep_types::time::{self, Shift};
use skep_types::{Error, HiveType, Result, Value, text};

use super::layout::{DatePattern, Layout, millis_of};
use super::sql_pattern::SqlPattern;
use super::strict_dates;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, VARIES, scalar};
use crate::kernel::{
    Column, Compiled, Date, Input, Text, Timestamp, collect, constant, nulls, strict, write_each,
};
use crate::{row_function, typed_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["current_timestamp"],
        "current_timestamp",
        "When the statement started, to the millisecond, in the session's time zone.",
        ("current_timestamp", VARIES),
        |call| constant(call.takes(&[], 0)?, Value::Timestamp(now(call)), HiveType::Timestamp),
    ),
    scalar(
        &["current_date"],
        "current_date",
        "The date of current_timestamp.",
        ("current_date", VARIES),
        |call| constant(call.takes(&[], 0)?, Value::Date(today(call)), HiveType::Date),
    ),
    scalar(
        &["to_date"],
        "to_date(timestamp)",
        "The DATE of a timestamp or a text.",
        ("to_date('2024-02-29 13:45:07')", "2024-02-29"),
        |call| {
            let parameters = call.takes(&[HiveType::Date], 1)?;
            strict_dates(
                call,
                strict(parameters, HiveType::Date, |args, rows| args[0].to_array(rows)),
            )
        },
    ),
    scalar(
        &["date_format"],
        "date_format(timestamp, pattern)",
        "As text, by a pattern of Java's SimpleDateFormat. NULL if the pattern is invalid.",
        ("date_format('2024-02-29 13:45:07', 'EEE d MMM yy, h:mm a')", "Thu 29 Feb 24, 1:45 PM"),
        date_format,
    ),
    scalar(
        &["from_unixtime"],
        "from_unixtime(seconds [, pattern])",
        "Seconds since 1970 as text, in UTC. The pattern is by default `yyyy-MM-dd HH:mm:ss`.",
        ("from_unixtime(86400)", "1970-01-02 00:00:00"),
        |call| {
            print(call, call.takes(&[HiveType::BigInt, HiveType::String], 1)?, |seconds| {
                let seconds = seconds.as_primitive::<Int64Type>().values();
                seconds.iter().map(|seconds| seconds.saturating_mul(1000)).collect()
            })
        },
    ),
    scalar(
        &["unix_timestamp", "to_unix_timestamp"],
        "unix_timestamp([time [, pattern]])",
        "Seconds since 1970 of a time in UTC, or of now. Text is read by the pattern, by default \
         `yyyy-MM-dd HH:mm:ss`, and gives NULL if it does not fit.",
        ("unix_timestamp('02/01/1970', 'dd/MM/yyyy')", "86400"),
        unix_timestamp,
    ),
    scalar(
        &["to_epoch_milli"],
        "to_epoch_milli(timestamp)",
        "Milliseconds since 1970.",
        ("to_epoch_milli(timestamp '1970-01-01 00:00:01.5')", "1500"),
        |call| since_epoch(call, 1, millis_of),
    ),
    scalar(
        &["from_utc_timestamp"],
        "from_utc_timestamp(timestamp, zone)",
        "What the clocks of a zone show at a time in UTC. An unknown zone counts as UTC, with a \
         warning.",
        ("from_utc_timestamp('2024-07-01 12:00:00', 'Asia/Tokyo')", "2024-07-01 21:00:00"),
        |call| shift(call, Shift::ToLocal),
    ),
    scalar(
        &["to_utc_timestamp"],
        "to_utc_timestamp(timestamp, zone)",
        "The time in UTC at which the clocks of a zone show a timestamp.",
        ("to_utc_timestamp('2024-07-01 12:00:00', 'PST')", "2024-07-01 19:00:00"),
        |call| shift(call, Shift::ToUtc),
    ),
    scalar(
        &["cast_format"],
        "CAST(a AS type FORMAT pattern)",
        "A date or timestamp as text, or the reverse, by a SQL:2016 pattern. Text that does not \
         fit fails the statement.",
        ("CAST('29 feb 2024' AS date FORMAT 'DD MON YYYY')", "2024-02-29"),
        cast_format,
    ),
    scalar(
        &["datetime_legacy_hybrid_calendar"],
        "datetime_legacy_hybrid_calendar(date)",
        "A date or timestamp as the Julian calendar names it, if it is before 15 October 1582.",
        ("datetime_legacy_hybrid_calendar(date '1582-10-14')", "1582-10-04"),
        |call| match call.types()[..] {
            [HiveType::Date] => {
                row_function!(call, |date: Date| -> Option<Date> {
                    time::to_julian(date.0).map(Date)
                })
            }
            _ => row_function!(call, |time: Timestamp| -> Option<Timestamp> {
                let (days, nanos) = time::split_days(time.0);
                Some(Timestamp(time::midnight(time::to_julian(days)?) + i128::from(nanos)))
            }),
        },
    ),
];

const USUAL_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

fn now(call: &Call) -> i128 {
    time::to_local(
        i128::from(call.context.now.as_millisecond()) * 1_000_000,
        &call.context.time_zone,
    )
}

fn today(call: &Call) -> i32 {
    time::split_days(now(call)).0
}

/// Prints argument 1, of which `millis` gives the milliseconds, by the pattern in argument 2.
fn print(
    call: &Call,
    parameters: Vec<HiveType>,
    millis: fn(&ArrayRef) -> Vec<i64>,
) -> Result<BoundScalar> {
    let mut patterns = Compiled::or(call, 1, USUAL_PATTERN, DatePattern::new)?;
    let dates = millis_of(time::midnight(i32::MIN))..millis_of(time::midnight(i32::MAX));
    strict(parameters, HiveType::String, move |args, rows| {
        let times = millis(&args[0].to_array(rows)?);
        let Some(pattern) = patterns.constant() else {
            let sources = Strings::new(&args[1]);
            return write_each(args, rows, |row, out| -> Result<Option<()>> {
                let pattern = patterns.of(sources.value(row))?;
                Ok(dates.contains(&times[row]).then(|| pattern.write(times[row], out)))
            });
        };
        // The times that have the text of the last row.
        let (mut texts, mut alike) = (TextBuilder::new(rows), 0..0);
        for time in times {
            if (time.wrapping_sub(alike.start) as u64) < (alike.end - alike.start) as u64 {
                texts.repeat_last();
            } else if dates.contains(&time) {
                texts.write(|out| pattern.write(time, out))?;
                if pattern.resolution > 1000 {
                    let start = time - time.rem_euclid(pattern.resolution);
                    alike = start..start + pattern.resolution;
                }
            } else {
                texts.push_null();
                alike = 0..0;
            }
        }
        Ok(texts.finish_with(nulls(args, rows)))
    })
}

fn date_format(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::Timestamp, HiveType::String], 2)?;
    let millis = |times: &ArrayRef| {
        times
            .as_primitive::<Decimal128Type>()
            .values()
            .iter()
            .map(|&time| millis_of(time))
            .collect()
    };
    print(call, parameters.clone(), millis).or_else(|invalid| {
        call.context.warnings.add(format!("date_format gives NULL: {invalid}"));
        constant(parameters, Value::Null, HiveType::String)
    })
}

fn unix_timestamp(call: &Call) -> Result<BoundScalar> {
    if call.args.is_empty() && call.name == "unix_timestamp" {
        return constant(vec![], Value::Int(call.context.now.as_second()), HiveType::BigInt);
    }
    call.count(1..=2)?;
    if !call.ty(0).is_text() {
        return since_epoch(call, 2, |time| time::split_seconds(time).0);
    }
    let (mut patterns, today) =
        (Compiled::or(call, 1, USUAL_PATTERN, DatePattern::new)?, today(call));
    typed_function!(call, HiveType::BigInt, |args, rows, texts: Text, sources: Option<&str>| {
        let read = |pattern: &DatePattern, row| Some(pattern.read(texts.value(row), today)? / 1000);
        if let Some(pattern) = patterns.constant() {
            return collect(args, rows, |row| read(pattern, row));
        }
        collect(args, rows, |row| {
            let source = sources.as_ref().map_or(USUAL_PATTERN, |sources| sources.value(row));
            patterns.with(source, |pattern| read(pattern, row))
        })
    })
}

/// Hive ignores a pattern after a time.
fn since_epoch(
    call: &Call,
    most_arguments: usize,
    count: impl Fn(i128) -> i64 + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let mut parameters =
        call.takes(&[HiveType::Timestamp, HiveType::String][..most_arguments], 1)?;
    if *call.ty(0) == HiveType::TimestampLocalTz {
        parameters[0] = HiveType::TimestampLocalTz;
    }
    let function = strict(parameters, HiveType::BigInt, move |args, rows| {
        let times = Column::<Decimal128Array>::new(&args[0]);
        collect(&args[..1], rows, |row| count(times.value(row)))
    });
    Ok(BoundScalar { strict: call.args.len() == 1, ..function? })
}

/// The zone that Java's `TimeZone.getTimeZone` finds: it minds letter case, and an offset needs
/// `GMT` before it.
fn java_zone(name: &str) -> Option<TimeZone> {
    time::zone(name).filter(|zone| match zone.iana_name() {
        Some(known) => known == name || !known.eq_ignore_ascii_case(name),
        None => name.starts_with("GMT"),
    })
}

fn shift(call: &Call, shift: Shift) -> Result<BoundScalar> {
    call.count(2..=2)?;
    call.require(0, "a time, a number or text", |ty| {
        ty.is_temporal() || ty.is_numeric() || ty.is_text()
    })?;
    call.require(1, "text", HiveType::is_text)?;
    let mut zones = Compiled::new(call, 1, |name| Ok(java_zone(name)))?;
    let (warnings, warned) = (call.context.warnings.clone(), Arc::new(Once::new()));
    strict(vec![HiveType::Timestamp, HiveType::String], HiveType::Timestamp, move |args, rows| {
        if let Some(Some(zone)) = zones.constant() {
            let times = args[0].to_array(rows)?;
            let shifted = shift.each(times.as_primitive::<Decimal128Type>().values(), zone);
            let in_range = test_each(&shifted, |time| time::checked(time).is_some());
            let nulls = NullBuffer::union(times.nulls(), Some(&in_range.into()));
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            return Ok(time::nanos_array(Decimal128Array::new(shifted.into(), nulls)));
        }
        let (times, names) = (Timestamp::column(args.first()), <&str>::column(args.get(1)));
        collect(args, rows, |row| {
            let (time, name) = (times.value(row), names.value(row));
            zones.with(name, |zone| {
                if zone.is_none() {
                    warned.call_once(|| {
                        warnings.add(format!("unknown time zone '{name:.40}' counts as UTC"))
                    });
                }
                time::checked(zone.as_ref().map_or(time, |zone| shift.one(time, zone)))
                    .map(Timestamp)
            })
        })
    })
}

fn cast_format(call: &Call) -> Result<BoundScalar> {
    use HiveType as Type;
    call.count(3..=3)?;
    let (from, to, source) =
        (call.ty(0), call.constant_text(1)?.parse::<Type>()?, call.constant_text(2)?);
    let is_time = |ty: &Type| matches!(ty, Type::Date | Type::Timestamp);
    let reads = is_time(&to);
    if !(reads && from.is_text()
        || to.is_text() && is_time(from)
        || *from == Type::Void && (reads || to.is_text()))
    {
        let problem = "CAST ... FORMAT converts between text and dates or timestamps";
        return Err(Error::semantic(format!("{problem}, not from {from} to {to}")));
    }
    let pattern = SqlPattern::new(&source, reads)
        .map_err(|problem| Error::semantic(format!("invalid FORMAT '{source:.80}': {problem}")))?;
    let parameters =
        vec![if reads { Type::String } else { Type::Timestamp }, Type::String, Type::String];
    let today = today(call);
    let layout =
        pattern.as_java().filter(|_| to == Type::String).and_then(|java| Layout::new(&java));
    strict(parameters, to.clone(), move |args, rows| {
        if !reads {
            let times = Timestamp::column(args.first());
            let mut printed = String::new();
            return write_each(args, rows, |row, out| {
                let time = times.value(row);
                if let Some(layout) = &layout
                    && layout.write(millis_of(time), out).is_some()
                {
                    return;
                }
                printed.clear();
                pattern.write(time, &mut printed);
                out.extend_from_slice(text::fit(printed.as_bytes(), &to));
            });
        }
        let texts = <&str>::column(args.first());
        let read = |row| {
            let text = texts.value(row);
            let misfit =
                || Error::execution(format!("'{text:.60}' does not fit FORMAT '{source:.80}'"));
            pattern.parse(text, today).ok_or_else(misfit)
        };
        match to {
            Type::Date => {
                collect(args, rows, |row| read(row).map(|time| Date(time::split_days(time).0)))
            }
            _ => collect(args, rows, |row| read(row).map(Timestamp)),
        }
    })
}
