//! Casts between decimals and other numbers.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::*;

use super::primitive;
use crate::HiveType;
use crate::decimal::{self, Decimals, Divisor, Shape, narrow_array, pow10, wide_array};
use crate::simd::fill;
use crate::text::Digits;

pub(super) fn to_decimal(array: &ArrayRef, from: &HiveType, to: Shape) -> ArrayRef {
    let Some(shape) = Shape::of(from) else {
        if let Some(floats) = array.as_primitive_opt::<Float32Type>() {
            let convert = |value| decimal::from_digits(Digits::of_float(value)?, to);
            return decimal::array(floats.iter().map(|value| convert(value?)), to);
        }
        let (doubles, nulls) = (&array.as_primitive::<Float64Type>().values()[..], array.nulls());
        let convert = |(row, &value)| match nulls {
            Some(nulls) if nulls.is_null(row) => None,
            _ => decimal::from_f64(value, to),
        };
        return decimal::array(doubles.iter().enumerate().map(convert), to);
    };
    match array.data_type() {
        DataType::Decimal128(..) => {
            let values = array.as_primitive::<Decimal128Type>();
            from_wide(values, shape, to).unwrap_or_else(|| match Decimals::of(array).narrowed() {
                Some(narrow) => {
                    let nulls = array.nulls().cloned();
                    from_narrow(&Int64Array::new(narrow.into_owned().into(), nulls), shape, to)
                }
                None => rescale_each(values, shape, to),
            })
        }
        DataType::Decimal64(..) => {
            from_narrow(&array.as_primitive::<Decimal64Type>().reinterpret_cast(), shape, to)
        }
        _ => from_narrow(primitive::cast(array, from, &HiveType::BigInt).as_primitive(), shape, to),
    }
}

/// The factor that takes each value to the scale of `to`, if none needs rounding or overflows.
fn exact_factor(from: Shape, to: Shape, all_fit: impl FnOnce(u8) -> bool) -> Option<i128> {
    let added = to.scale.checked_sub(from.scale)?;
    (to.covers(from) || all_fit(to.precision - added)).then(|| pow10(added))
}

fn from_narrow(array: &Int64Array, from: Shape, to: Shape) -> ArrayRef {
    let (values, nulls) = (array.values(), array.nulls().cloned());
    let largest = || values.iter().fold(0, |largest, value| value.unsigned_abs().max(largest));
    match exact_factor(from, to, |precision| decimal::fits(largest().into(), precision)) {
        Some(1) if to.is_narrow() => narrow_array(values.clone(), nulls, to),
        Some(factor) if to.is_narrow() => {
            narrow_array(map(values, |value| value.wrapping_mul(factor as i64)), nulls, to)
        }
        Some(1) => wide_array(map(values, i128::from), nulls, to),
        Some(factor) => wide_array(map(values, |v| i128::from(v).wrapping_mul(factor)), nulls, to),
        None if (1..=18).contains(&from.scale.saturating_sub(to.scale)) => {
            let unit = pow10(from.scale - to.scale) as u64;
            let divisor = Divisor::new(unit);
            let round = |value: i64| {
                divisor.divide(value.unsigned_abs() + unit / 2).0 as i64 * value.signum()
            };
            let rounded = Int64Array::new(map(values, round), nulls);
            from_narrow(&rounded, Shape::new(from.precision, to.scale), to)
        }
        None => rescale_each(array, from, to),
    }
}

fn from_wide(array: &Decimal128Array, from: Shape, to: Shape) -> Option<ArrayRef> {
    let (values, nulls) = (array.values(), array.nulls().cloned());
    let all_fit = |precision| values.iter().all(|&value| decimal::fits(value, precision));
    Some(match exact_factor(from, to, all_fit)? {
        factor if to.is_narrow() => {
            narrow_array(map(values, |value| (value as i64).wrapping_mul(factor as i64)), nulls, to)
        }
        1 => wide_array(values.clone(), nulls, to),
        factor => wide_array(map(values, |value| value.wrapping_mul(factor)), nulls, to),
    })
}

fn rescale_each<T>(array: &PrimitiveArray<T>, from: Shape, to: Shape) -> ArrayRef
where
    T: ArrowPrimitiveType<Native: Into<i128>>,
{
    decimal::array(array.iter().map(|value| decimal::rescale(value?.into(), from.scale, to)), to)
}

fn map<T: Copy, R: ArrowNativeType>(values: &[T], convert: impl Fn(T) -> R) -> ScalarBuffer<R> {
    fill(values.iter().map(|&value| convert(value))).into()
}

/// An integer drops the fraction, and is NULL if out of range.
pub(super) fn from_decimal(array: &ArrayRef, scale: u8, to: &HiveType) -> ArrayRef {
    let (values, nulls, rows) = (Decimals::of(array), array.nulls().cloned(), array.len());
    match to {
        HiveType::Boolean => {
            let bits = BooleanBuffer::collect_bool(rows, |row| values.get(row) != 0);
            Arc::new(BooleanArray::new(bits, nulls))
        }
        HiveType::Float => {
            let floats = (0..rows).map(|row| decimal::to_f32(values.get(row), scale));
            Arc::new(Float32Array::new(floats.collect(), nulls))
        }
        HiveType::Double => Arc::new(Float64Array::new(doubles(values, scale), nulls)),
        _ => {
            let unit = pow10(scale);
            let whole = match values.narrowed().filter(|_| scale <= HiveType::NARROW_PRECISION) {
                Some(values) => {
                    let divisor = Divisor::new(unit as u64);
                    let cut = |v: i64| {
                        (divisor.divide(v.unsigned_abs()).0 as i64).wrapping_mul(v.signum())
                    };
                    Int64Array::new(map(&values, cut), nulls)
                }
                None => {
                    array.as_primitive::<Decimal128Type>().unary_opt(|v| (v / unit).try_into().ok())
                }
            };
            primitive::narrow_checked(&whole, to)
        }
    }
}

fn doubles(values: Decimals, scale: u8) -> ScalarBuffer<f64> {
    match values {
        Decimals::Narrow(values)
            if values.iter().fold(0, |all, v| all | v.unsigned_abs()) < 1 << 53 =>
        {
            let unit = pow10(scale) as f64;
            map(values, |value| value as f64 / unit)
        }
        Decimals::Narrow(values) => map(values, |value| decimal::to_f64(value.into(), scale)),
        Decimals::Wide(values) => map(values, |value| decimal::to_f64(value, scale)),
    }
}
