//! Reads and builds decimal arrays of either width.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal64Array, Decimal128Array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Decimal64Type, Decimal128Type};

use super::{Shape, pow10};
use crate::shortcuts::Shortcut;
use crate::{HiveType, NullRows};

/// The slots of a decimal array, those of NULLs included.
#[derive(Clone, Copy, Debug)]
pub enum Decimals<'a> {
    Narrow(&'a [i64]),
    Wide(&'a [i128]),
}

impl<'a> Decimals<'a> {
    pub fn of(array: &'a dyn Array) -> Self {
        match array.as_primitive_opt::<Decimal64Type>() {
            Some(narrow) => Self::Narrow(narrow.values()),
            None => Self::Wide(array.as_primitive::<Decimal128Type>().values()),
        }
    }

    #[inline]
    pub fn get(self, row: usize) -> i128 {
        match self {
            Self::Narrow(values) => values[row].into(),
            Self::Wide(values) => values[row],
        }
    }

    /// The slots in 64 bits, if none has over 18 digits. Most values of a wide type are so small.
    pub fn narrowed(self) -> Option<Cow<'a, [i64]>> {
        let wide = match self {
            Self::Narrow(values) => return Some(values.into()),
            Self::Wide(values) => Some(values).filter(|_| Shortcut::UncheckedDecimals.is_on())?,
        };
        let limit = pow10(HiveType::NARROW_PRECISION);
        let is_small =
            |value: i128| (value.wrapping_add(limit - 1) as u128) < 2 * limit as u128 - 1;
        let all_are_small = wide.iter().fold(true, |all, &value| all & is_small(value));
        all_are_small.then(|| wide.iter().map(|&value| value as i64).collect())
    }

    /// The values of `array`, with `None` for NULL.
    pub fn each(array: &'a dyn Array) -> impl ExactSizeIterator<Item = Option<i128>> + 'a {
        let (values, nulls) = (Self::of(array), array.nulls());
        let valid = move |row| nulls.is_none_or(|nulls| nulls.is_valid(row));
        (0..array.len()).map(move |row| valid(row).then(|| values.get(row)))
    }
}

/// An array of the width that `shape` has. The values fit its precision.
pub fn array(values: impl Iterator<Item = Option<i128>>, shape: Shape) -> ArrayRef {
    if shape.is_narrow() {
        let (values, nulls) = NullRows::split(values.map(|value| value.map(|v| v as i64)));
        narrow_array(values, nulls, shape)
    } else {
        let (values, nulls) = NullRows::split(values);
        wide_array(values, nulls, shape)
    }
}

/// For a shape of at most 18 digits.
pub fn narrow_array(
    values: impl Into<ScalarBuffer<i64>>,
    nulls: Option<NullBuffer>,
    shape: Shape,
) -> ArrayRef {
    debug_assert!(shape.is_narrow());
    let data_type = DataType::Decimal64(shape.precision, shape.scale as i8);
    Arc::new(Decimal64Array::new(values.into(), nulls).with_data_type(data_type))
}

/// For a shape of more than 18 digits.
pub fn wide_array(
    values: impl Into<ScalarBuffer<i128>>,
    nulls: Option<NullBuffer>,
    shape: Shape,
) -> ArrayRef {
    debug_assert!(!shape.is_narrow());
    let data_type = DataType::Decimal128(shape.precision, shape.scale as i8);
    Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(data_type))
}
