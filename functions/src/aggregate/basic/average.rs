//! `avg`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type, i256};
use skep_types::decimal::{self, Shape};
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{HiveType, Result};

use super::count::Count;
use super::sum::{addend_type, totals};

pub fn bind(call: &Call) -> Result<BoundAggregate> {
    let ty = addend_type(call)?;
    let shape = Shape::of(&ty).filter(|_| ty.is_decimal());
    let returns = shape.map_or(HiveType::Double, |shape| shape.for_average().into());
    Ok(BoundAggregate::new(vec![ty.clone()], returns, move || {
        Box::new(Average { totals: totals(&ty), counts: Count::default(), shape })
    }))
}

struct Average {
    totals: Box<dyn Accumulator>,
    counts: Count,
    /// Of a decimal argument.
    shape: Option<Shape>,
}

impl Accumulator for Average {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.totals.update(args, groups, count)?;
        self.counts.update(args, groups, count)
    }

    fn update_only_group(&mut self, args: &[ArrayRef], rows: usize) -> Result<()> {
        self.totals.update_only_group(args, rows)?;
        self.counts.update_only_group(args, rows)
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.totals.finish(count)?, self.counts.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.totals.merge(&state[..1], groups, count)?;
        self.counts.merge(&state[1..], groups, count)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let (totals, counts) = (self.totals.finish(count)?, self.counts.finish(count)?);
        let counts = counts.as_primitive::<Int64Type>().values();
        let Some(exact) = totals.as_primitive_opt::<Decimal128Type>() else {
            let pairs = totals.as_primitive::<Float64Type>().values().iter().zip(counts);
            let means = pairs.map(|(total, &count)| total / count as f64);
            return Ok(Arc::new(Float64Array::new(means.collect(), totals.nulls().cloned())));
        };
        let pairs = exact.iter().zip(counts);
        Ok(match self.shape {
            Some(shape) => decimal::array(
                pairs.map(|(total, &count)| decimal_mean(total?, count, shape)),
                shape.for_average(),
            ),
            None => Arc::new(Float64Array::from_iter(
                pairs.map(|(total, &count)| Some(total? as f64 / count as f64)),
            )),
        })
    }

    fn memory(&self) -> usize {
        self.totals.memory() + self.counts.memory()
    }
}

fn decimal_mean(total: i128, count: i64, input: Shape) -> Option<i128> {
    // In Hive, the sum has to fit its own type first.
    if total.unsigned_abs() >= decimal::pow10(input.for_sum().precision).unsigned_abs() {
        return None;
    }
    let output = input.for_average();
    let factor = decimal::pow10(output.scale - input.scale);
    let mean = match total.checked_mul(factor) {
        Some(scaled) => decimal::divide(scaled, count.into()),
        None => {
            decimal::divide_i256(i256::from_i128(total) * i256::from_i128(factor), count.into())?
        }
    };
    decimal::fits(mean, output.precision).then_some(mean)
}
