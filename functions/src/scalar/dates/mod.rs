//! Functions of dates and times, all in the proleptic Gregorian calendar.

pub mod arithmetic;
pub mod convert;
mod java_parse;
mod java_pattern;
mod java_zone;
mod layout;
mod moment;
pub mod parts;
mod sql_pattern;

use std::sync::Arc;

use arrow::array::{Array, Date32Array};
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Dialect, Texts, parse_date};
use skep_types::{HiveType, NullRows, Result};

use crate::kernel::converting_text;

/// Some of Hive's functions read a date more strictly than a cast does: only a blank may follow
/// it, so `2024-02-29T12:00:00` gives NULL.
fn strict_dates(call: &Call, function: Result<BoundScalar>) -> Result<BoundScalar> {
    Ok(converting_text(call, function?, HiveType::Date, |texts| {
        // A field of a file is no date if it is as short as `21-1-1`, but an argument is.
        let dialect = |text: &[u8]| if text.len() < 8 { Dialect::Cast } else { Dialect::Stored };
        let (rows, texts) = (texts.len(), Texts::of(texts));
        let dates = (0..rows).map(|row| {
            texts.get(row).and_then(|text| parse_date(text.bytes(), dialect(text.bytes())))
        });
        let (dates, nulls) = NullRows::split(dates);
        Arc::new(Date32Array::new(dates.into(), nulls))
    }))
}
