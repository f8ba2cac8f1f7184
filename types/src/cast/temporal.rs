//! Casts among dates and timestamps, and between timestamps and numbers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array};
use arrow::datatypes::{Date32Type, Decimal128Type, Float64Type, Int64Type};
use jiff::tz::TimeZone;

use super::{number, primitive};
use crate::HiveType;
use crate::decimal::{self, Decimals};
use crate::text::Digits;
use crate::time::{self, NANOS_PER_SECOND, Shift, nanos_array};

pub(super) fn between(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    zone: &TimeZone,
) -> ArrayRef {
    let nanos = || array.as_primitive::<Decimal128Type>();
    let shifted = |times: &Decimal128Array, shift: Shift| {
        Decimal128Array::new(shift.each(times.values(), zone).into(), times.nulls().cloned())
    };
    let local: Decimal128Array = match from {
        HiveType::Date => array.as_primitive::<Date32Type>().unary(time::midnight),
        HiveType::Timestamp => nanos().clone(),
        _ => shifted(nanos(), Shift::ToLocal),
    };
    match to {
        HiveType::Date => Arc::new(local.unary::<_, Date32Type>(|t| time::split_days(t).0)),
        HiveType::Timestamp => nanos_array(local),
        _ => nanos_array(shifted(&local, Shift::ToUtc)),
    }
}

/// The number is the seconds since 1970.
pub(super) fn to_number(array: &ArrayRef, to: &HiveType) -> ArrayRef {
    let nanos = array.as_primitive::<Decimal128Type>();
    if *to == HiveType::Boolean {
        return Arc::new(BooleanArray::from_unary(nanos, |nanos| nanos != 0));
    }
    if to.is_integer() {
        return primitive::narrow_checked(&nanos.unary(|nanos| time::split_seconds(nanos).0), to);
    }
    // Hive goes through a double even to a decimal.
    let seconds: ArrayRef = Arc::new(nanos.unary::<_, Float64Type>(|nanos| {
        let (seconds, fraction) = time::split_seconds(nanos);
        seconds as f64 + f64::from(fraction) / 1e9
    }));
    number::cast(&seconds, &HiveType::Double, to)
}

/// A number with a fraction counts seconds. Hive takes an integer as milliseconds by default.
pub(super) fn from_number(array: &ArrayRef, from: &HiveType, whole_seconds: bool) -> ArrayRef {
    let nanos: Decimal128Array = match *from {
        HiveType::Decimal { scale, .. } => {
            let exponent = -i32::from(scale);
            let convert = |digits| from_seconds(Digits { digits, exponent });
            Decimals::each(array).map(|digits| convert(digits?)).collect()
        }
        HiveType::Float | HiveType::Double => number::cast(array, from, &HiveType::Double)
            .as_primitive::<Float64Type>()
            .unary_opt(|seconds| {
                // No other number of up to 15 digits is nearest to the same double.
                let millis = (seconds * 1e3 + 0.5f64.copysign(seconds)) as i64;
                if seconds.abs() < 1e11 && millis as f64 / 1e3 == seconds {
                    return Some(i128::from(millis) * 1_000_000);
                }
                // In Hive the seconds saturate to a BIGINT, and the least one's milliseconds wrap to 0.
                let saturates = seconds.is_finite() && seconds as i64 == i64::MIN;
                if saturates { Some(0) } else { from_seconds(Digits::of_double(seconds)?) }
            }),
        _ => {
            let unit = i128::from(if whole_seconds { NANOS_PER_SECOND } else { 1_000_000 });
            number::cast(array, from, &HiveType::BigInt)
                .as_primitive::<Int64Type>()
                .unary_opt(|count| Some(i128::from(count) * unit))
        }
    };
    // Hive's timestamps have years of four digits.
    let years = time::midnight(-719_528)..time::midnight(2_932_897);
    nanos_array(nanos.unary_opt(|nanos| years.contains(&nanos).then_some(nanos)))
}

/// What is finer than a nanosecond is dropped.
fn from_seconds(seconds: Digits) -> Option<i128> {
    time::checked(match seconds.exponent + 9 {
        exponent @ 0.. => decimal::shift(seconds.digits, exponent)?,
        exponent => seconds.digits / decimal::pow10(exponent.unsigned_abs().min(38) as u8),
    })
}
