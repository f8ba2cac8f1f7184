//! Reads a column of texts as values of one type.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::*;
use jiff::tz::TimeZone;

use super::number::*;
use super::temporal::*;
use super::texts::Texts;
use super::{Dialect, fit, plain_numbers};
use crate::decimal::Shape;
use crate::shortcuts::Shortcut;
use crate::{HiveType, NullRows};

/// A text that is absent or does not parse gives NULL, as does any for a complex type. A string
/// or a binary takes the bytes as they are.
pub fn parse_column<'a>(
    texts: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    ty: &HiveType,
    dialect: Dialect,
    zone: &TimeZone,
) -> ArrayRef {
    let integer = |text: &[u8]| parse_integer(text, dialect);
    match *ty {
        HiveType::Boolean => {
            Arc::new(texts.map(|text| parse_boolean(text?, dialect)).collect::<BooleanArray>())
        }
        HiveType::TinyInt => collect::<Int8Type>(texts, ty, |t| integer(t)?.try_into().ok()),
        HiveType::SmallInt => collect::<Int16Type>(texts, ty, |t| integer(t)?.try_into().ok()),
        HiveType::Int => collect::<Int32Type>(texts, ty, |t| integer(t)?.try_into().ok()),
        HiveType::BigInt => collect::<Int64Type>(texts, ty, integer),
        HiveType::Float => collect::<Float32Type>(texts, ty, parse_float),
        HiveType::Double => collect::<Float64Type>(texts, ty, parse_double),
        HiveType::Decimal { precision, scale } => {
            let shape = Shape::new(precision, scale);
            let decimal = |text: &[u8]| parse_decimal(text, shape, dialect);
            if shape.is_narrow() {
                collect::<Decimal64Type>(texts, ty, |text| decimal(text).map(|value| value as i64))
            } else {
                collect::<Decimal128Type>(texts, ty, decimal)
            }
        }
        HiveType::String | HiveType::Char(_) | HiveType::Varchar(_) | HiveType::Binary => {
            Arc::new(texts.map(|text| Some(fit(text?, ty))).collect::<BinaryViewArray>())
        }
        HiveType::Date => collect::<Date32Type>(texts, ty, |text| parse_date(text, dialect)),
        HiveType::Timestamp => {
            collect::<Decimal128Type>(texts, ty, |text| parse_timestamp(text, dialect))
        }
        HiveType::TimestampLocalTz => {
            collect::<Decimal128Type>(texts, ty, |text| parse_timestamp_tz(text, zone))
        }
        HiveType::IntervalYearMonth => collect::<Int32Type>(texts, ty, parse_year_month),
        HiveType::IntervalDayTime => collect::<Decimal128Type>(texts, ty, parse_day_time),
        _ => new_null_array(&ty.carrier_type(), texts.len()),
    }
}

/// [`parse_column`] for the strings of an array.
pub fn parse_array(
    array: &BinaryViewArray,
    ty: &HiveType,
    dialect: Dialect,
    zone: &TimeZone,
) -> ArrayRef {
    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(
        array: &BinaryViewArray,
        ty: &HiveType,
        dialect: Dialect,
    ) -> ArrayRef {
        plain_or_full::<T>(
            array,
            ty,
            #[inline(always)]
            |bytes, span| plain_numbers::integer(bytes, span)?.try_into().ok(),
            &|text| parse_integer(text, dialect)?.try_into().ok(),
        )
    }
    match *ty {
        _ if !Shortcut::PlainNumbers.is_on() => parse_column(array.iter(), ty, dialect, zone),
        HiveType::TinyInt => integers::<Int8Type>(array, ty, dialect),
        HiveType::SmallInt => integers::<Int16Type>(array, ty, dialect),
        HiveType::Int => integers::<Int32Type>(array, ty, dialect),
        HiveType::BigInt => integers::<Int64Type>(array, ty, dialect),
        HiveType::Double => {
            plain_or_full::<Float64Type>(array, ty, plain_numbers::double, &parse_double)
        }
        HiveType::Decimal { precision, scale } if precision <= HiveType::NARROW_PRECISION => {
            let shape = Shape::new(precision, scale);
            plain_or_full::<Decimal64Type>(
                array,
                ty,
                #[inline(always)]
                |bytes, span| plain_numbers::narrow_decimal(bytes, span, shape),
                &|text| parse_decimal(text, shape, dialect).map(|value| value as i64),
            )
        }
        _ => parse_column(array.iter(), ty, dialect, zone),
    }
}

/// Reads each string with `plain`, and those that it refuses with `full`.
fn plain_or_full<T: ArrowPrimitiveType>(
    array: &BinaryViewArray,
    ty: &HiveType,
    plain: impl Fn(&[u8], Range<usize>) -> Option<T::Native>,
    full: &dyn Fn(&[u8]) -> Option<T::Native>,
) -> ArrayRef {
    let texts = Texts::of(array);
    let values = (0..array.len()).map(|row| {
        let (bytes, span) = Some(texts.surroundings(row)).filter(|_| !texts.is_null(row))?;
        plain(bytes, span.clone()).or_else(|| full(&bytes[span]))
    });
    array_of::<T>(values, ty)
}

fn collect<'a, T: ArrowPrimitiveType>(
    texts: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    ty: &HiveType,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> ArrayRef {
    array_of::<T>(texts.map(|text| parse(text?)), ty)
}

fn array_of<T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<T::Native>>,
    ty: &HiveType,
) -> ArrayRef {
    let (values, nulls) = NullRows::split(values);
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(ty.carrier_type()))
}
