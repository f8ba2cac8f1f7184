//! `min` and `max`.

use std::marker::PhantomData;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::*;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{HiveType, Result, Value};

use super::fold::{Fold, Folding};
use crate::arguments::Arguments;

pub fn bind<const MAX: bool>(call: &Call) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    call.require(0, "of a type that has an order", has_order)?;
    let ty = call.ty(0).clone();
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
        _ => Box::new(ExtremeValues { ty: ty.clone(), greatest: MAX, best: Vec::new(), bytes: 0 }),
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

/// For text, binary, booleans and complex values.
struct ExtremeValues {
    ty: HiveType,
    greatest: bool,
    best: Vec<Value>,
    bytes: usize,
}

impl Accumulator for ExtremeValues {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.best.resize(count, Value::Null);
        let (array, text) = (&args[0], args[0].as_binary_view_opt());
        let better =
            if self.greatest { std::cmp::Ordering::Greater } else { std::cmp::Ordering::Less };
        for (row, &group) in groups.iter().enumerate().filter(|(row, _)| array.is_valid(*row)) {
            let best = &mut self.best[group as usize];
            if let (Some(text), Value::String(best)) = (text, &mut *best) {
                if text.value(row).cmp(best.as_slice()) == better {
                    text.value(row).clone_into(best);
                }
                continue;
            }
            let value = Value::from_array(array, row, &self.ty);
            if best.is_null() {
                self.bytes += value.as_bytes().map_or(size_of::<Value>(), <[u8]>::len);
            }
            if best.is_null() || is_better(&value, best, self.greatest) {
                *best = value;
            }
        }
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.update(state, groups, count)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        self.best.resize(count, Value::Null);
        self.bytes = 0;
        Ok(Value::all_to_array(&std::mem::take(&mut self.best), &self.ty))
    }

    fn memory(&self) -> usize {
        self.best.capacity() * size_of::<Value>() + self.bytes
    }
}

/// In Hive, a NULL inside a value loses to both `min` and `max`.
fn is_better(value: &Value, best: &Value, greatest: bool) -> bool {
    if greatest { value > best } else { with_nulls_last(value, best).is_lt() }
}

fn with_nulls_last(left: &Value, right: &Value) -> std::cmp::Ordering {
    match (left, right) {
        (Value::Array(left), Value::Array(right)) | (Value::Struct(left), Value::Struct(right)) => {
            let mut orderings =
                left.iter().zip(right).map(|(left, right)| with_nulls_last(left, right));
            orderings.find(|ordering| ordering.is_ne()).unwrap_or(left.len().cmp(&right.len()))
        }
        _ => (left.is_null(), left).cmp(&(right.is_null(), right)),
    }
}
