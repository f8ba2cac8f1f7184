//! `count`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::Int64Type;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::gather::null_rows;
use skep_types::{HiveType, Result};

use super::fold::{fold_in_lanes, has_few_groups};
use crate::arguments::Arguments;

pub fn bind(call: &Call) -> Result<BoundAggregate> {
    Ok(BoundAggregate::new(call.types(), HiveType::BigInt, || Box::new(Count::default())))
}

#[derive(Default)]
pub struct Count(Vec<i64>);

pub fn any_null(args: &[ArrayRef]) -> Option<NullBuffer> {
    args.iter().fold(None, |nulls, arg| NullBuffer::union(nulls.as_ref(), arg.nulls()))
}

impl Accumulator for Count {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.0.resize(count, 0);
        let counts = &mut self.0[..];
        if has_few_groups(count, groups.len()) {
            let lanes = fold_in_lanes(groups, groups, count, 0, |rows: u32, _| rows + 1);
            for (count, lanes) in counts.iter_mut().zip(lanes) {
                *count += i64::from(lanes.iter().sum::<u32>());
            }
        } else {
            groups.iter().for_each(|&group| counts[group as usize] += 1);
        }
        if let Some(nulls) = any_null(args) {
            null_rows(&nulls).for_each(|row| counts[groups[row] as usize] -= 1);
        }
        Ok(())
    }

    fn update_only_group(&mut self, args: &[ArrayRef], rows: usize) -> Result<()> {
        self.0.resize(1, 0);
        self.0[0] += (rows - any_null(args).map_or(0, |nulls| nulls.null_count())) as i64;
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.0.resize(count, 0);
        for (more, &group) in state[0].as_primitive::<Int64Type>().values().iter().zip(groups) {
            self.0[group as usize] += more;
        }
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        self.0.resize(count, 0);
        Ok(Arc::new(Int64Array::from(std::mem::take(&mut self.0))))
    }

    fn memory(&self) -> usize {
        8 * self.0.capacity()
    }
}
