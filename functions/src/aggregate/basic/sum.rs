//! `sum`.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{ArrowNativeTypeOp, DataType, Decimal128Type, Float64Type, Int64Type};
use skep_types::decimal::{self, Shape};
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::text::parse_double;
use skep_types::{HiveType, Result};

use super::fold::{Fold, Folding};
use crate::arguments::Arguments;

pub fn bind(call: &Call) -> Result<BoundAggregate> {
    let ty = addend_type(call)?;
    let parameters = vec![ty.clone()];
    Ok(match ty {
        HiveType::Int => BoundAggregate::new(parameters, HiveType::BigInt, || {
            Folding::<Wrapping<i32>>::boxed(DataType::Int64)
        }),
        HiveType::BigInt => {
            BoundAggregate::new(parameters, ty, || Folding::<Wrapping<i64>>::boxed(DataType::Int64))
        }
        HiveType::Decimal { precision, scale } => {
            let shape = Shape::new(precision, scale).for_sum();
            BoundAggregate::new(parameters, shape.into(), move || {
                Box::new(DecimalSum { totals: totals(&ty), shape })
            })
        }
        _ => BoundAggregate::new(parameters, HiveType::Double, move || totals(&ty)),
    })
}

/// What the argument of `sum` or `avg` is converted to.
pub fn addend_type(call: &Call) -> Result<HiveType> {
    call.count(1..=1)?;
    let accepts = |ty: &HiveType| ty.is_numeric() || ty.is_text() || *ty == HiveType::Timestamp;
    call.require(0, "a number or text", accepts)?;
    Ok(match call.ty(0) {
        HiveType::TinyInt | HiveType::SmallInt => HiveType::Int,
        ty if ty.is_integer() || ty.is_decimal() => ty.clone(),
        ty if ty.is_text() => HiveType::String,
        _ => HiveType::Double,
    })
}

/// Sums that do not wrap: of doubles, or else as the digits of a 128-bit decimal.
pub fn totals(addend: &HiveType) -> Box<dyn Accumulator> {
    let digits = DataType::Decimal128(38, 0);
    match addend.carrier_type() {
        DataType::Float64 => Folding::<Doubles>::boxed(DataType::Float64),
        DataType::BinaryView => Box::new(TextSum(totals(&HiveType::Double))),
        DataType::Int32 => Folding::<Widening<i32>>::boxed(digits),
        DataType::Decimal128(..) => Folding::<Checked>::boxed(digits),
        _ => Folding::<Widening<i64>>::boxed(digits),
    }
}

struct Wrapping<T>(PhantomData<T>);

impl<T: ArrowNativeTypeOp + Into<i64>> Fold for Wrapping<T> {
    type Input = T;
    type State = Int64Type;
    const NEUTRAL: T = T::ZERO;

    fn combine(total: i64, value: i64) -> i64 {
        total.wrapping_add(value)
    }
}

/// No table has enough rows of 64 bits to overflow 128.
struct Widening<T>(PhantomData<T>);

impl<T: ArrowNativeTypeOp + Into<i128>> Fold for Widening<T> {
    type Input = T;
    type State = Decimal128Type;
    const NEUTRAL: T = T::ZERO;

    fn combine(total: i128, value: i128) -> i128 {
        total.wrapping_add(value)
    }
}

struct Checked;

/// No decimal has this value. A total that has overflowed keeps it.
const OVERFLOWED: i128 = i128::MIN;

impl Fold for Checked {
    type Input = i128;
    type State = Decimal128Type;
    const NEUTRAL: i128 = 0;

    fn combine(total: i128, value: i128) -> i128 {
        // Below 2^126 in size, neither is the marker and their sum cannot overflow.
        let is_small = |number: i128| ((number >> 64) as u64).wrapping_add(1 << 62) >> 63 == 0;
        if is_small(total) & is_small(value) {
            return total + value;
        }
        std::hint::cold_path();
        total
            .checked_add(value)
            .filter(|_| total != OVERFLOWED && value != OVERFLOWED)
            .unwrap_or(OVERFLOWED)
    }
}

/// Adds as `sum` does, for totals that will be merged into its state.
pub fn add_decimals(total: i128, value: i128) -> i128 {
    Checked::combine(total, value)
}

struct Doubles;

impl Fold for Doubles {
    type Input = f64;
    type State = Float64Type;
    const NEUTRAL: f64 = 0.0;
    const REORDERS: bool = false;

    fn combine(total: f64, value: f64) -> f64 {
        total + value
    }
}

struct DecimalSum {
    totals: Box<dyn Accumulator>,
    shape: Shape,
}

impl Accumulator for DecimalSum {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.totals.update(args, groups, count)
    }

    fn update_only_group(&mut self, args: &[ArrayRef], rows: usize) -> Result<()> {
        self.totals.update_only_group(args, rows)
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        self.totals.take_state(count)
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.totals.merge(state, groups, count)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let totals = self.totals.finish(count)?;
        let totals = totals.as_primitive::<Decimal128Type>();
        let limit = decimal::pow10(self.shape.precision).unsigned_abs();
        let fits = |total: &i128| total.unsigned_abs() < limit;
        if !self.shape.is_narrow() && totals.values().iter().all(fits) {
            let ty = HiveType::from(self.shape).carrier_type();
            return Ok(Arc::new(totals.clone().with_data_type(ty)));
        }
        Ok(decimal::array(totals.iter().map(|total| total.filter(fits)), self.shape))
    }

    fn memory(&self) -> usize {
        self.totals.memory()
    }
}

/// Hive's `sum` and `avg` take text that is not a number for zero, where a cast would give NULL.
struct TextSum(Box<dyn Accumulator>);

impl Accumulator for TextSum {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        let number = |text: &[u8]| parse_double(text).unwrap_or(0.0);
        let numbers: Float64Array =
            args[0].as_binary_view().iter().map(|text| text.map(number)).collect();
        self.0.update(&[Arc::new(numbers)], groups, count)
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        self.0.take_state(count)
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.0.merge(state, groups, count)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        self.0.finish(count)
    }

    fn memory(&self) -> usize {
        self.0.memory()
    }
}
