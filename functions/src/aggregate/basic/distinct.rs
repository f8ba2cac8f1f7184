//! `approx_distinct`, by HyperLogLog. ANALYZE counts distinct values with it.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int64Array};
use foldhash::quality::FixedState;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{HiveType, Result, Value};

use crate::arguments::Arguments;

const INDEX_BITS: u32 = 13;
const REGISTERS: usize = 1 << INDEX_BITS;

pub fn bind(call: &Call) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    let ty = call.ty(0).clone();
    Ok(BoundAggregate::new(call.types(), HiveType::BigInt, move || {
        Box::new(Sketches { ty: ty.clone(), registers: Vec::new() })
    }))
}

struct Sketches {
    ty: HiveType,
    /// [`REGISTERS`] for each group.
    registers: Vec<u8>,
}

impl Sketches {
    fn hashes(&self, array: &dyn Array) -> Vec<u64> {
        let hasher = FixedState::default();
        if let Some(width) = array.data_type().primitive_width() {
            array.to_data().buffers()[0].chunks(width).map(|bytes| hasher.hash_one(bytes)).collect()
        } else if let Some(text) = array.as_binary_view_opt() {
            text.bytes_iter().map(|bytes| hasher.hash_one(bytes)).collect()
        } else {
            Value::all_from_array(array, &self.ty)
                .iter()
                .map(|value| hasher.hash_one(value))
                .collect()
        }
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        self.registers.resize(count * REGISTERS, 0);
        std::mem::take(&mut self.registers)
    }
}

impl Accumulator for Sketches {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.registers.resize(count * REGISTERS, 0);
        for (row, (hash, &group)) in self.hashes(&args[0]).into_iter().zip(groups).enumerate() {
            if args[0].is_valid(row) {
                let register =
                    &mut self.registers[group as usize * REGISTERS + hash as usize % REGISTERS];
                *register = (*register).max(hash.leading_zeros() as u8 + 1);
            }
        }
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(BinaryViewArray::from_iter_values(self.take(count).chunks(REGISTERS)))])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.registers.resize(count * REGISTERS, 0);
        for (other, &group) in state[0].as_binary_view().bytes_iter().zip(groups) {
            let registers = &mut self.registers[group as usize * REGISTERS..];
            registers
                .iter_mut()
                .zip(other)
                .for_each(|(register, other)| *register = *other.max(register));
        }
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from_iter_values(self.take(count).chunks(REGISTERS).map(estimate))))
    }

    fn memory(&self) -> usize {
        self.registers.capacity()
    }
}

fn estimate(registers: &[u8]) -> i64 {
    let count = REGISTERS as f64;
    let empty = registers.iter().filter(|register| **register == 0).count() as f64;
    // While many registers are empty, their number says more than their values do.
    let by_empty = count * (count / empty).ln();
    let harmonic: f64 = registers.iter().map(|&register| 0.5f64.powi(register.into())).sum();
    (if by_empty <= 3.0 * count { by_empty } else { 0.7213 * count * count / harmonic }).round()
        as i64
}
