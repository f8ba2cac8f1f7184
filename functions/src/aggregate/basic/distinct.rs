//! `approx_distinct`, by HyperLogLog. ANALYZE counts distinct values with it.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder, Int64Array};
use arrow::datatypes::ToByteSlice;
use foldhash::quality::FixedState;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{HiveType, Result, Value};

use crate::arguments::Arguments;

const INDEX_BITS: u32 = 13;
const REGISTERS: usize = 1 << INDEX_BITS;
/// A group lists what it would write to its registers, up to this many times.
const MOST_LISTED: usize = REGISTERS / 8;

pub fn bind(call: &Call) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    let ty = call.ty(0).clone();
    Ok(BoundAggregate::new(call.types(), HiveType::BigInt, move || {
        Box::new(Sketches { ty: ty.clone(), groups: Vec::new(), bytes: 0 })
    }))
}

struct Sketches {
    ty: HiveType,
    groups: Vec<Sketch>,
    bytes: usize,
}

/// A register's number, and below it eight bits with a value for it.
type Write = u32;

#[derive(Clone)]
enum Sketch {
    Listed(Vec<Write>),
    Registers(Box<[u8; REGISTERS]>),
}

impl Sketch {
    /// Tells about how many bytes it has grown by.
    #[inline]
    fn write(&mut self, write: Write) -> usize {
        match self {
            Self::Registers(registers) => {
                let register = &mut registers[(write >> 8) as usize % REGISTERS];
                *register = (*register).max(write as u8);
                0
            }
            Self::Listed(writes) if writes.len() < MOST_LISTED => {
                writes.push(write);
                2 * size_of::<Write>()
            }
            Self::Listed(writes) => {
                let writes = std::mem::take(writes);
                *self = Self::Registers(Box::new([0; REGISTERS]));
                writes.into_iter().chain([write]).map(|write| self.write(write)).sum()
            }
        }
    }

    fn estimate(self) -> i64 {
        match self {
            Self::Registers(registers) => estimate(&*registers),
            Self::Listed(mut writes) => {
                writes.sort_unstable();
                writes.dedup_by_key(|write| *write >> 8);
                by_empty(REGISTERS - writes.len()).round() as i64
            }
        }
    }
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

    fn grow(&mut self, count: usize) {
        self.groups.resize(count, Sketch::Listed(Vec::new()));
    }

    fn take(&mut self, count: usize) -> Vec<Sketch> {
        self.grow(count);
        self.bytes = 0;
        std::mem::take(&mut self.groups)
    }
}

impl Accumulator for Sketches {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        let nulls = args[0].nulls();
        for (row, (hash, &group)) in self.hashes(&args[0]).into_iter().zip(groups).enumerate() {
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                let write =
                    ((hash as usize % REGISTERS) as Write) << 8 | (hash.leading_zeros() + 1);
                self.bytes += self.groups[group as usize].write(write);
            }
        }
        Ok(())
    }

    /// The registers, or the writes, which are shorter.
    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        let mut state = BinaryViewBuilder::with_capacity(count);
        for sketch in self.take(count) {
            match sketch {
                Sketch::Registers(registers) => state.append_value(&registers[..]),
                Sketch::Listed(writes) => state.append_value(writes.to_byte_slice()),
            }
        }
        Ok(vec![Arc::new(state.finish())])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        for (other, &group) in state[0].as_binary_view().bytes_iter().zip(groups) {
            let write = |write| self.groups[group as usize].write(write);
            self.bytes += if other.len() == REGISTERS {
                let filled = other.iter().zip(0..).filter(|(value, _)| **value > 0);
                filled.map(|(&value, at): (_, Write)| at << 8 | Write::from(value)).map(write).sum()
            } else {
                other
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(Write::from_ne_bytes)
                    .map(write)
                    .sum::<usize>()
            };
        }
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from_iter_values(
            self.take(count).into_iter().map(Sketch::estimate),
        )))
    }

    fn memory(&self) -> usize {
        self.bytes + size_of::<Sketch>() * self.groups.capacity()
    }
}

/// While many registers are empty, their number says more than their values do.
fn by_empty(empty: usize) -> f64 {
    REGISTERS as f64 * (REGISTERS as f64 / empty as f64).ln()
}

fn estimate(registers: &[u8]) -> i64 {
    let count = REGISTERS as f64;
    let by_empty = by_empty(registers.iter().filter(|register| **register == 0).count());
    if by_empty <= 3.0 * count {
        return by_empty.round() as i64;
    }
    let harmonic: f64 = registers.iter().map(|&register| 0.5f64.powi(register.into())).sum();
    (0.7213 * count * count / harmonic).round() as i64
}
