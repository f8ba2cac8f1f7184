//! Version 1: the `hashCode` of the Java object that holds each value.

use arrow::array::Array;
use arrow::datatypes::*;
use jiff::tz::TimeZone;

use super::rows::{each, each_bytes, each_decimal, fold};
use crate::HiveType;
use crate::time::{self, NANOS_PER_SECOND};

pub(super) fn hashes(array: &dyn Array, ty: &HiveType, zone: &TimeZone) -> Vec<i32> {
    match *ty {
        HiveType::SmallInt => each::<Int16Type>(array, i32::from),
        HiveType::Int | HiveType::IntervalYearMonth => each::<Int32Type>(array, |value| value),
        HiveType::BigInt => each::<Int64Type>(array, long),
        HiveType::Float => each::<Float32Type>(array, float_bits),
        HiveType::Double => each::<Float64Type>(array, |value| long(double_bits(value))),
        HiveType::Decimal { scale, .. } => each_decimal(array, scale, big_decimal),
        HiveType::Date => each::<Date32Type>(array, |days| days),
        HiveType::Timestamp => {
            // Hive hashes the instant that the timestamp is in the machine's zone.
            each::<Decimal128Type>(array, |local| {
                let (seconds, nanos) = time::split_seconds(time::to_later_utc(local, zone));
                long(seconds << 30 | i64::from(nanos))
            })
        }
        HiveType::TimestampLocalTz => each::<Decimal128Type>(array, |utc| {
            let (seconds, nanos) = time::split_seconds(utc);
            long(seconds).wrapping_add((nanos as i32).wrapping_mul(51))
        }),
        HiveType::IntervalDayTime => each::<Decimal128Type>(array, day_time),
        HiveType::String => each_bytes(array, |text| bytes(0, text)),
        _ => each_bytes(array, |text| bytes(1, text)),
    }
}

/// Each step waits for the one before, so four are taken as one.
fn bytes(start: i32, bytes: &[u8]) -> i32 {
    let folded = |start, bytes: &[u8]| bytes.iter().fold(start, |h, &b| fold(h, (b as i8).into()));
    let (fours, rest) = bytes.as_chunks::<4>();
    let step =
        |hash: i32, four: &[u8; 4]| hash.wrapping_mul(31i32.pow(4)).wrapping_add(folded(0, four));
    folded(fours.iter().fold(start, step), rest)
}

fn long(value: i64) -> i32 {
    (value ^ (value >> 32)) as i32
}

pub(super) fn float_bits(value: f32) -> i32 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() as i32 }
}

pub(super) fn double_bits(value: f64) -> i64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() as i64 }
}

fn big_decimal(digits: i128, scale: u8) -> i32 {
    let words = [96, 64, 32, 0].map(|shift| (digits.unsigned_abs() >> shift) as i32);
    fold(words.into_iter().fold(0, fold).wrapping_mul(digits.signum() as i32), scale.into())
}

pub(super) fn day_time(nanos: i128) -> i32 {
    let unit = i128::from(NANOS_PER_SECOND);
    let parts = [long((nanos / unit) as i64), (nanos % unit) as i32];
    parts.into_iter().fold(17, |hash: i32, part| hash.wrapping_mul(37).wrapping_add(part))
}
