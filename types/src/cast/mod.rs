//! Hive's casts. A value that does not convert becomes NULL.

mod complex;
mod decimal;
mod number;
mod primitive;
mod rules;
mod string;
mod temporal;

use arrow::array::{ArrayRef, new_null_array};

pub use self::rules::{can_cast, is_lossless};
use crate::settings::{Kind, Setting};
use crate::{Error, HiveType, QueryContext, Result, Value};

pub(crate) const INTEGERS_ARE_SECONDS: Setting = Setting::new(
    "hive.int.timestamp.conversion.in.seconds",
    Kind::Boolean,
    "false",
    "Whether an integer cast to a timestamp counts seconds instead of milliseconds.",
);

pub fn cast(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    context: &QueryContext,
) -> Result<ArrayRef> {
    use HiveType::*;
    if from == to {
        return Ok(array.clone());
    }
    if !can_cast(from, to) {
        return Err(Error::semantic(format!("cannot convert {from} to {to}")));
    }
    Ok(match (from, to) {
        (Void, _) => new_null_array(&to.carrier_type(), array.len()),
        _ if from.is_complex() => {
            complex::cast(array, from, to, &|members, from, to| cast(members, from, to, context))?
        }
        _ if to.is_text() => string::to_text(array, from, to, &context.time_zone)?,
        _ if from.is_text() => string::from_text(array, from, to, &context.time_zone)?,
        _ if from.is_temporal() && to.is_temporal() => {
            temporal::between(array, from, to, &context.time_zone)
        }
        // Hive allows a date to be cast to a number, and gives NULL.
        (Date, _) => new_null_array(&to.carrier_type(), array.len()),
        (Timestamp, _) => temporal::to_number(array, to),
        (_, Timestamp) => {
            temporal::from_number(array, from, context.settings.boolean(&INTEGERS_ARE_SECONDS))
        }
        _ => number::cast(array, from, to),
    })
}

pub fn cast_value(
    value: &Value,
    from: &HiveType,
    to: &HiveType,
    context: &QueryContext,
) -> Result<Value> {
    Ok(Value::from_array(&cast(&value.to_array(from), from, to, context)?, 0, to))
}
