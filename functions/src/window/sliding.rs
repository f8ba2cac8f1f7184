//! `count`, `sum`, `avg`, `min` and `max` over frames that overlap, in linear time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, make_comparator,
};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use skep_types::decimal::Decimals;
use skep_types::function::BoundAggregate;
use skep_types::{HiveType, Result};

use super::rows::rows_of;
use crate::aggregate::basic::{add_decimals, any_null};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Count,
    Sum,
    Average,
    Extreme(std::cmp::Ordering),
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "count" => Self::Count,
            "sum" => Self::Sum,
            "avg" => Self::Average,
            "min" => Self::Extreme(std::cmp::Ordering::Less),
            "max" => Self::Extreme(std::cmp::Ordering::Greater),
            _ => return None,
        })
    }

    /// The aggregate's state for each frame.
    pub fn states(
        self,
        aggregate: &BoundAggregate,
        args: &[ArrayRef],
        frames: &[Range<u32>],
    ) -> Result<Vec<ArrayRef>> {
        let nulls = any_null(args);
        let is_valid = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        if let Self::Extreme(better) = self {
            return Ok(vec![rows_of(&args[0], extreme_rows(&args[0], frames, better)?)?]);
        }
        let counts = Int64Array::from(slide(frames, 0, |row| is_valid(row).into(), |a, b| a + b));
        if self == Self::Count {
            return Ok(vec![Arc::new(counts)]);
        }
        let some = Some(counts.values().iter().map(|count| *count > 0).collect());
        let totals: ArrayRef = if let Some(doubles) = args[0].as_primitive_opt::<Float64Type>() {
            let value = |row| if is_valid(row) { doubles.value(row) } else { 0.0 };
            Arc::new(Float64Array::new(slide(frames, 0.0, value, |a, b| a + b).into(), some))
        } else {
            let totals = exact_totals(&args[0], frames)?;
            if aggregate.returns == HiveType::BigInt {
                Arc::new(Int64Array::new(
                    totals.into_iter().map(|total| total as i64).collect(),
                    some,
                ))
            } else {
                Arc::new(Decimal128Array::new(totals.into(), some))
            }
        };
        Ok(if self == Self::Sum { vec![totals] } else { vec![totals, Arc::new(counts)] })
    }
}

/// For each frame, the row of its least or greatest value.
pub fn extreme_rows(
    values: &ArrayRef,
    frames: &[Range<u32>],
    better: std::cmp::Ordering,
) -> Result<Vec<Option<u32>>> {
    let compare = make_comparator(values, values, Default::default())?;
    let pick = |a: Option<u32>, b: Option<u32>| match a.zip(b) {
        Some((a, b)) => Some(if compare(b as usize, a as usize) == better { b } else { a }),
        None => a.or(b),
    };
    let nulls = values.nulls();
    let row = |row| nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(row as u32);
    Ok(slide(frames, None, row, pick))
}

fn exact_totals(values: &ArrayRef, frames: &[Range<u32>]) -> Result<Vec<i128>> {
    let numbers: Vec<i128> = if values.data_type().is_integer() {
        let longs = arrow::compute::cast(values, &DataType::Int64)?;
        longs.as_primitive::<Int64Type>().iter().map(|value| value.unwrap_or(0).into()).collect()
    } else {
        Decimals::each(values).map(|value| value.unwrap_or(0)).collect()
    };
    Ok(slide(frames, 0, |row| numbers[row], add_decimals))
}

/// Combines each frame's values. A frame is split at a pivot: what lies before it was combined
/// backwards once, and what lies after it is combined as it enters. Nothing is ever subtracted.
fn slide<T: Copy>(
    frames: &[Range<u32>],
    nothing: T,
    value: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
) -> Vec<T> {
    // `suffixes[n]` is of the last `n` rows before the pivot, and `after` of those from it to `end`.
    let (mut pivot, mut end, mut suffixes, mut after) = (0, 0, vec![nothing], nothing);
    let results = frames.iter().map(|frame| {
        let (start, stop) = (frame.start as usize, frame.end as usize);
        if start >= end {
            (pivot, end, after) = (start, start, nothing);
        } else if start > pivot {
            suffixes.truncate(1);
            for row in (start..end).rev() {
                suffixes.push(combine(value(row), suffixes[suffixes.len() - 1]));
            }
            (pivot, after) = (end, nothing);
        }
        after = (end..stop).fold(after, |after, row| combine(after, value(row)));
        end = stop;
        if start == pivot { after } else { combine(suffixes[pivot - start], after) }
    });
    results.collect()
}
