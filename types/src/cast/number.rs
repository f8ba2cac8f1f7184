//! Casts among booleans and numbers of every kind.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int8Array};

use super::{decimal, primitive};
use crate::HiveType;
use crate::decimal::Shape;

pub(super) fn cast(array: &ArrayRef, from: &HiveType, to: &HiveType) -> ArrayRef {
    match (from, to) {
        _ if from == to => array.clone(),
        (HiveType::Boolean, _) => {
            let bits: Vec<_> = array.as_boolean().values().iter().map(i8::from).collect();
            let bits: ArrayRef = Arc::new(Int8Array::new(bits.into(), array.nulls().cloned()));
            cast(&bits, &HiveType::TinyInt, to)
        }
        (_, &HiveType::Decimal { precision, scale }) => {
            decimal::to_decimal(array, from, Shape::new(precision, scale))
        }
        (&HiveType::Decimal { scale, .. }, _) => decimal::from_decimal(array, scale, to),
        _ => primitive::cast(array, from, to),
    }
}
