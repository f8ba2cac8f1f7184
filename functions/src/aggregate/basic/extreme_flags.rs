//! `min` and `max` of booleans.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::NullBuffer;
use skep_types::Result;
use skep_types::function::Accumulator;
use skep_types::simd::test_each;

const HAS_VALUE: u8 = 1;
const HAS_BETTER: u8 = 2;

pub struct ExtremeFlags {
    better: bool,
    states: Vec<u8>,
}

impl ExtremeFlags {
    pub fn new(better: bool) -> Self {
        Self { better, states: Vec::new() }
    }
}

impl Accumulator for ExtremeFlags {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.states.resize(count, 0);
        let (flags, states) = (args[0].as_boolean(), &mut self.states[..]);
        let mut better = if self.better { flags.values().clone() } else { !flags.values() };
        if let Some(nulls) = flags.nulls() {
            better = &better & nulls.inner();
            nulls.valid_indices().for_each(|row| states[groups[row] as usize] |= HAS_VALUE);
        } else {
            groups.iter().for_each(|&group| states[group as usize] |= HAS_VALUE);
        }
        better.set_indices().for_each(|row| states[groups[row] as usize] |= HAS_BETTER);
        Ok(())
    }

    fn update_only_group(&mut self, args: &[ArrayRef], rows: usize) -> Result<()> {
        self.states.resize(1, 0);
        let values = args[0].as_boolean();
        let better = if self.better { values.true_count() } else { values.false_count() };
        self.states[0] |= u8::from(values.null_count() < rows) * HAS_VALUE;
        self.states[0] |= u8::from(better > 0) * HAS_BETTER;
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.update(state, groups, count)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let mut states = std::mem::take(&mut self.states);
        states.resize(count, 0);
        let values = test_each(&states, |state| (state & HAS_BETTER != 0) == self.better);
        let nulls = NullBuffer::new(test_each(&states, |state| state != 0));
        Ok(Arc::new(BooleanArray::new(values, Some(nulls).filter(|n| n.null_count() > 0))))
    }

    fn memory(&self) -> usize {
        self.states.capacity()
    }
}
