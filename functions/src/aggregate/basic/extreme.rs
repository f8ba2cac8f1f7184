//! `min` and `max`.

use std::cmp::Ordering;
use std::marker::PhantomData;

use arrow::array::ArrowNativeTypeOp;
use arrow::compute::SortOptions;
use arrow::datatypes::*;
use skep_types::function::{BoundAggregate, Call};
use skep_types::{HiveType, Result};

use super::extreme_bytes::ExtremeBytes;
use super::extreme_flags::ExtremeFlags;
use super::fold::{Fold, Folding};
use crate::aggregate::packing::Packing;
use crate::arguments::Arguments;

pub fn bind<const MAX: bool>(call: &Call) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    call.require(0, "of a type that has an order", has_order)?;
    let ty = call.ty(0).clone();
    // In Hive, a NULL inside a value loses to both `min` and `max`.
    let options = SortOptions { descending: false, nulls_first: MAX };
    let packing = Packing::ordered(ty.carrier_type(), options)?;
    let better = if MAX { Ordering::Greater } else { Ordering::Less };
    Ok(BoundAggregate::new(call.types(), ty.clone(), move || match ty.carrier_type() {
        ty @ DataType::Int8 => Folding::<Extreme<Int8Type, MAX>>::boxed(ty),
        ty @ DataType::Int16 => Folding::<Extreme<Int16Type, MAX>>::boxed(ty),
        ty @ DataType::Int32 => Folding::<Extreme<Int32Type, MAX>>::boxed(ty),
        ty @ DataType::Int64 => Folding::<Extreme<Int64Type, MAX>>::boxed(ty),
        ty @ DataType::Date32 => Folding::<Extreme<Date32Type, MAX>>::boxed(ty),
        ty @ DataType::Float32 => Folding::<Extreme<Float32Type, MAX>>::boxed(ty),
        ty @ DataType::Float64 => Folding::<Extreme<Float64Type, MAX>>::boxed(ty),
        ty @ DataType::Decimal64(..) => Folding::<Extreme<Decimal64Type, MAX>>::boxed(ty),
        ty @ DataType::Decimal128(..) => Folding::<Extreme<Decimal128Type, MAX>>::boxed(ty),
        DataType::Boolean => Box::new(ExtremeFlags::new(MAX)),
        _ => Box::new(ExtremeBytes::new(packing.clone(), better)),
    }))
}

fn has_order(ty: &HiveType) -> bool {
    match ty {
        HiveType::Map(..) => false,
        HiveType::Array(element) => has_order(element),
        HiveType::Struct(fields) => fields.iter().all(|field| has_order(&field.ty)),
        HiveType::Union(variants) => variants.iter().all(has_order),
        _ => true,
    }
}

struct Extreme<T, const MAX: bool>(PhantomData<T>);

impl<T: ArrowPrimitiveType, const MAX: bool> Fold for Extreme<T, MAX> {
    type Input = T::Native;
    type State = T;
    const NEUTRAL: T::Native =
        if MAX { T::Native::MIN_TOTAL_ORDER } else { T::Native::MAX_TOTAL_ORDER };

    fn combine(best: T::Native, value: T::Native) -> T::Native {
        // Hive orders every NaN last, whatever its sign.
        let is_nan = value.partial_cmp(&value).is_none() && !value.is_eq(Self::NEUTRAL);
        let value = if is_nan { T::Native::MAX_TOTAL_ORDER } else { value };
        if if MAX { value.is_gt(best) } else { value.is_lt(best) } { value } else { best }
    }
}
