//! Casts to and from STRING, CHAR and VARCHAR.

use arrow::array::{Array, ArrayRef, AsArray};
use jiff::tz::TimeZone;

use super::rules::is_lossless;
use crate::text::{Dialect, TextBuilder, Texts, fit, formatter, parse_array};
use crate::{HiveType, Result};

pub(super) fn to_text(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    zone: &TimeZone,
) -> Result<ArrayRef> {
    let texts = match array.as_binary_view_opt() {
        Some(_) if is_lossless(from, to) => return Ok(array.clone()),
        Some(_) => array.clone(),
        None => written(array, from, Dialect::Cast, zone)?,
    };
    if *to == HiveType::String {
        return Ok(texts);
    }
    let texts = Texts::of(texts.as_binary_view());
    let mut fitted = TextBuilder::sharing(&texts, array.len());
    for row in 0..array.len() {
        fitted.push_part(row, 0..fit(texts.value(row).bytes(), to).len());
    }
    Ok(fitted.finish_with(array.nulls().cloned()))
}

pub(super) fn from_text(
    array: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    zone: &TimeZone,
) -> Result<ArrayRef> {
    match (from, to) {
        // Hive keeps the padding of a CHAR only here.
        (HiveType::Char(_), HiveType::Binary) => written(array, from, Dialect::Stored, zone),
        (_, HiveType::Binary) => Ok(array.clone()),
        _ => Ok(parse_array(array.as_binary_view(), to, Dialect::Cast, zone)),
    }
}

fn written(array: &ArrayRef, ty: &HiveType, dialect: Dialect, zone: &TimeZone) -> Result<ArrayRef> {
    let (format, nulls) = (formatter(array, ty, dialect, zone), array.nulls());
    let mut texts = TextBuilder::new(array.len());
    for row in 0..array.len() {
        let is_null = nulls.is_some_and(|nulls| nulls.is_null(row));
        texts.write(|out| {
            if !is_null {
                format(row, out)
            }
        })?;
    }
    Ok(texts.finish_with(nulls.cloned()))
}
