//! Makes an accumulator of a state for one group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder};
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{HiveType, Result, Value};

use crate::arguments::Arguments;

/// One group's state.
pub trait Summary: Clone + Send + Sync + 'static {
    /// Takes a row whose first argument is not NULL.
    fn add(&mut self, args: &[ArrayRef], row: usize) -> Result<()>;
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
        for (row, &group) in groups.iter().enumerate().filter(|(row, _)| present.is_valid(*row)) {
            let group = &mut self.groups[group as usize];
            self.bytes -= group.as_ref().map_or(0, S::memory);
            let summary = group.get_or_insert_with(|| self.empty.clone());
            change(summary, row)?;
            self.bytes += summary.memory();
        }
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
        self.change(&args[0], groups, count, |summary, row| summary.add(args, row))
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
        let results =
            self.take(count).into_iter().map(|group| group.map_or(Value::Null, S::result));
        Ok(Value::all_to_array(&results.collect::<Vec<_>>(), &self.returns))
    }

    fn memory(&self) -> usize {
        self.bytes + size_of::<Option<S>>() * self.groups.capacity()
    }
}

pub fn save_doubles(doubles: impl IntoIterator<Item = f64>) -> Vec<u8> {
    doubles.into_iter().flat_map(f64::to_le_bytes).collect()
}

pub fn saved_doubles(saved: &[u8]) -> impl Iterator<Item = f64> {
    saved.as_chunks().0.iter().copied().map(f64::from_le_bytes)
}

/// An argument that must be a constant integer of at least `least`.
pub fn constant_count(call: &Call, index: usize, least: i64) -> Result<usize> {
    call.require(index, "an integer", HiveType::is_integer)?;
    let count = call.constant(index, &HiveType::BigInt)?.as_int().filter(|count| *count >= least);
    let too_small = || call.invalid(format!("argument {} must be at least {least}", index + 1));
    count.map(|count| count as usize).ok_or_else(too_small)
}
