//! Makes an accumulator of a state for one group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{Float64Type, Int64Type};
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::simd::prefetch;
use skep_types::{HiveType, Result, Value};

use crate::arguments::Arguments;

/// A batch of arguments.
pub struct Rows<'a> {
    pub args: &'a [ArrayRef],
    /// The first of them, if it is a number.
    pub numbers: ScalarBuffer<f64>,
}

impl<'a> Rows<'a> {
    pub fn new(args: &'a [ArrayRef]) -> Self {
        let doubles = args[0].as_primitive_opt::<Float64Type>().map(|all| all.values().clone());
        let numbers = match args[0].as_primitive_opt::<Int64Type>() {
            Some(integers) => integers.values().iter().map(|&value| value as f64).collect(),
            None => doubles.unwrap_or_default(),
        };
        Self { args, numbers }
    }
}

/// One group's state.
pub trait Summary: Clone + Send + Sync + 'static {
    /// Takes a row whose first argument is not NULL.
    fn add(&mut self, rows: &Rows, row: usize) -> Result<()>;
    fn save(self) -> Result<Vec<u8>>;
    fn merge(&mut self, saved: &[u8]) -> Result<()>;
    /// There is at least one row.
    fn result(self) -> Value;
    /// The bytes held, known in constant time.
    fn memory(&self) -> usize;
}

pub fn bound(parameters: Vec<HiveType>, returns: HiveType, empty: impl Summary) -> BoundAggregate {
    let ty = returns.clone();
    let accumulator = Arc::new(move || {
        Box::new(Groups { empty: empty.clone(), groups: Vec::new(), bytes: 0, returns: ty.clone() })
            as _
    });
    BoundAggregate { parameters, returns, order_sensitive: false, accumulator }
}

const LOOKAHEAD: usize = 16;
const RESULTS_AT_ONCE: usize = 256;

struct Groups<S> {
    empty: S,
    groups: Vec<Option<S>>,
    bytes: usize,
    returns: HiveType,
}

impl<S: Summary> Groups<S> {
    /// Applies `change` to the group of each row in which `present` is not NULL.
    fn change(
        &mut self,
        present: &ArrayRef,
        groups: &[u32],
        count: usize,
        change: impl Fn(&mut S, usize) -> Result<()>,
    ) -> Result<()> {
        self.groups.resize(count, None);
        let (nulls, mut bytes) = (present.nulls(), self.bytes);
        for (row, &group) in groups.iter().enumerate() {
            prefetch(&self.groups, groups.get(row + LOOKAHEAD).map_or(0, |&later| later as usize));
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                continue;
            }
            let group = &mut self.groups[group as usize];
            bytes -= group.as_ref().map_or(0, S::memory);
            let summary = group.get_or_insert_with(|| self.empty.clone());
            change(summary, row)?;
            bytes += summary.memory();
        }
        self.bytes = bytes;
        Ok(())
    }

    fn take(&mut self, count: usize) -> Vec<Option<S>> {
        self.groups.resize(count, None);
        self.bytes = 0;
        std::mem::take(&mut self.groups)
    }
}

impl<S: Summary> Accumulator for Groups<S> {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        let rows = Rows::new(args);
        self.change(&args[0], groups, count, |summary, row| summary.add(&rows, row))
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        let mut state = BinaryViewBuilder::with_capacity(count);
        for summary in self.take(count) {
            match summary {
                Some(summary) => state.try_append_value(summary.save()?)?,
                None => state.append_null(),
            }
        }
        Ok(vec![Arc::new(state.finish())])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        let saved = state[0].as_binary_view();
        self.change(&state[0], groups, count, |summary, row| summary.merge(saved.value(row)))
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        // Nested values take many small allocations, which are reused if few are alive at once.
        let mut results = self.take(count).into_iter().map(|s| s.map_or(Value::Null, S::result));
        let parts = Vec::from_iter((0..count.div_ceil(RESULTS_AT_ONCE).max(1)).map(|_| {
            let part = Vec::from_iter(results.by_ref().take(RESULTS_AT_ONCE));
            Value::all_to_array(&part, &self.returns)
        }));
        Ok(arrow::compute::concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?)
    }

    fn memory(&self) -> usize {
        self.bytes + size_of::<Option<S>>() * self.groups.capacity()
    }
}

/// A number that sorts as the double does, with NaN last.
#[inline]
pub fn ordinal(value: f64) -> i64 {
    flip_negative((if value.is_nan() { f64::NAN } else { value }).to_bits() as i64)
}

pub fn from_ordinal(ordinal: i64) -> f64 {
    f64::from_bits(flip_negative(ordinal) as u64)
}

#[inline]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// An argument that must be a constant integer of at least `least`.
pub fn constant_count(call: &Call, index: usize, least: i64) -> Result<usize> {
    call.require(index, "an integer", HiveType::is_integer)?;
    let count = call.constant(index, &HiveType::BigInt)?.as_int().filter(|count| *count >= least);
    let too_small = || call.invalid(format!("argument {} must be at least {least}", index + 1));
    count.map(|count| count as usize).ok_or_else(too_small)
}
