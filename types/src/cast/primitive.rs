//! Casts of integers and floating-point numbers to their like. They follow Java's: an integer wraps,
//! and a double saturates at the limits of an int or a long.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::datatypes::*;

use crate::HiveType;

pub(super) fn cast(array: &ArrayRef, from: &HiveType, to: &HiveType) -> ArrayRef {
    macro_rules! convert {
        ($source:ty) => {{
            let values = array.as_primitive::<$source>();
            #[allow(clippy::unnecessary_cast)]
            match to {
                HiveType::Boolean => {
                    Arc::new(BooleanArray::from_unary(values, |v| v as f64 != 0.0))
                }
                HiveType::TinyInt => Arc::new(values.unary::<_, Int8Type>(|v| v as i32 as i8)),
                HiveType::SmallInt => Arc::new(values.unary::<_, Int16Type>(|v| v as i32 as _)),
                HiveType::Int => Arc::new(values.unary::<_, Int32Type>(|v| v as i32)),
                HiveType::BigInt => Arc::new(values.unary::<_, Int64Type>(|v| v as i64)),
                HiveType::Float => Arc::new(values.unary::<_, Float32Type>(|v| v as f32)),
                _ => Arc::new(values.unary::<_, Float64Type>(|v| v as f64)),
            }
        }};
    }
    match (from, to) {
        _ if from == to => array.clone(),
        (HiveType::TinyInt, _) => convert!(Int8Type),
        (HiveType::SmallInt, _) => convert!(Int16Type),
        (HiveType::Int, _) => convert!(Int32Type),
        (HiveType::BigInt, _) => convert!(Int64Type),
        (HiveType::Float, _) => convert!(Float32Type),
        _ => convert!(Float64Type),
    }
}

/// An integer array of type `to`, with NULL for what is out of its range.
pub(super) fn narrow_checked(values: &Int64Array, to: &HiveType) -> ArrayRef {
    match to {
        HiveType::TinyInt => Arc::new(values.unary_opt::<_, Int8Type>(|v| v.try_into().ok())),
        HiveType::SmallInt => Arc::new(values.unary_opt::<_, Int16Type>(|v| v.try_into().ok())),
        HiveType::Int => Arc::new(values.unary_opt::<_, Int32Type>(|v| v.try_into().ok())),
        _ => Arc::new(values.clone()),
    }
}
