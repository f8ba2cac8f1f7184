//! An aggregate whose state is one number for each group.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, PrimitiveArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, ArrowPrimitiveType, DataType};
use skep_types::Result;
use skep_types::function::Accumulator;
use skep_types::gather::{null_rows, set_rows};
use skep_types::simd::{test_each, vectorized};

type State<F> = <<F as Fold>::State as ArrowPrimitiveType>::Native;

pub trait Fold: 'static {
    type Input: ArrowNativeType + Into<State<Self>>;
    type State: ArrowPrimitiveType;
    /// An input that changes no state. It stands in for NULL.
    const NEUTRAL: Self::Input;
    /// The order of the values makes no difference.
    const REORDERS: bool = true;

    fn combine(state: State<Self>, other: State<Self>) -> State<Self>;
}

pub struct Folding<F: Fold> {
    ty: DataType,
    states: Vec<State<F>>,
    /// Whether each group has had a value.
    seen: Vec<bool>,
    /// Every group before this one has, so most batches need not mark any.
    first_unseen: usize,
}

impl<F: Fold> Folding<F> {
    /// The state and the result are arrays of type `ty`.
    pub fn boxed(ty: DataType) -> Box<dyn Accumulator> {
        Box::new(Self { ty, states: Vec::new(), seen: Vec::new(), first_unseen: 0 })
    }

    fn grow(&mut self, count: usize) {
        self.states.resize(count, F::NEUTRAL.into());
        self.seen.resize(count, false);
    }

    #[inline(always)]
    fn add<T: ArrowNativeType + Into<State<F>>>(
        &mut self,
        array: &dyn Array,
        neutral: T,
        groups: &[u32],
    ) {
        let values = values::<T>(array);
        let values = without_nulls(&values, array, neutral);
        let combine = |state: State<F>, value: T| F::combine(state, value.into());
        if F::REORDERS && has_few_groups(self.states.len(), groups.len()) {
            let lanes = fold_in_lanes(&values, groups, self.states.len(), neutral.into(), combine);
            for (state, lanes) in self.states.iter_mut().zip(lanes) {
                *state = lanes.into_iter().fold(*state, F::combine);
            }
        } else {
            let states = &mut self.states[..];
            for (&value, &group) in values.iter().zip(groups) {
                states[group as usize] = combine(states[group as usize], value);
            }
        }
        if self.first_unseen < self.seen.len() {
            mark_seen(&mut self.seen, self.first_unseen as u32, groups, array.nulls());
            self.first_unseen +=
                self.seen[self.first_unseen..].iter().take_while(|seen| **seen).count();
        }
    }
}

fn values<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    array.to_data().buffers()[0].clone().into()
}

fn without_nulls<'a, T: Copy>(values: &'a [T], array: &dyn Array, neutral: T) -> Cow<'a, [T]> {
    let mut values = Cow::Borrowed(values);
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        let values = values.to_mut();
        null_rows(nulls).for_each(|row| values[row] = neutral);
    }
    values
}

fn mark_seen(seen: &mut [bool], first: u32, groups: &[u32], nulls: Option<&NullBuffer>) {
    let rows = test_each(groups, |group| group >= first);
    let rows = nulls.map(|nulls| &rows & nulls.inner()).unwrap_or(rows);
    set_rows(&rows).into_iter().for_each(|row| seen[groups[row as usize] as usize] = true);
}

/// Then rows in a row often share a group, and each would wait for the one before.
pub fn has_few_groups(groups: usize, rows: usize) -> bool {
    groups <= rows / 64
}

/// Four states for each group, which take the rows in turn.
#[inline(always)]
pub fn fold_in_lanes<T: Copy, S: Copy>(
    values: &[T],
    groups: &[u32],
    count: usize,
    empty: S,
    combine: impl Fn(S, T) -> S,
) -> Vec<[S; 4]> {
    let mut lanes = vec![[empty; 4]; count];
    let mut add = |values: &[T], groups: &[u32]| {
        for (lane, (&value, &group)) in values.iter().zip(groups).enumerate() {
            let state = &mut lanes[group as usize][lane];
            *state = combine(*state, value);
        }
    };
    let ((values, last_values), (groups, last_groups)) =
        (values.as_chunks::<4>(), groups.as_chunks::<4>());
    values.iter().zip(groups).for_each(|(values, groups)| add(values, groups));
    add(last_values, last_groups);
    lanes
}

impl<F: Fold> Accumulator for Folding<F> {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        self.add(&args[0], F::NEUTRAL, groups);
        Ok(())
    }

    fn update_only_group(&mut self, args: &[ArrayRef], rows: usize) -> Result<()> {
        self.grow(1);
        let values = values::<F::Input>(&args[0]);
        let values = without_nulls(&values, &args[0], F::NEUTRAL);
        self.states[0] = vectorized(
            #[inline(always)]
            || values.iter().fold(self.states[0], |state, &value| F::combine(state, value.into())),
        );
        self.seen[0] |= args[0].null_count() < rows;
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        self.add::<State<F>>(&state[0], F::NEUTRAL.into(), groups);
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        self.grow(count);
        self.first_unseen = 0;
        let nulls = NullBuffer::new(test_each(&std::mem::take(&mut self.seen), |seen| seen));
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        let states =
            PrimitiveArray::<F::State>::new(std::mem::take(&mut self.states).into(), nulls);
        Ok(Arc::new(states.with_data_type(self.ty.clone())))
    }

    fn memory(&self) -> usize {
        self.states.capacity() * size_of::<State<F>>() + self.seen.capacity()
    }
}
