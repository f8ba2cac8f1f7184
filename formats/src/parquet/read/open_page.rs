//! A data page that is being read.

use std::ops::Range;

use skep_types::Result;

use super::values::Values;
use crate::kernels::{self, SLACK};
use crate::parquet::hybrid::Decoder;

/// Buffers that the columns of a morsel use in turn.
#[derive(Default)]
pub struct Scratch {
    pub codes: Vec<u32>,
    pub validity: Vec<u64>,
}

pub struct OpenPage {
    pub repetitions: Option<Decoder>,
    pub definitions: Option<Decoder>,
    pub values: Values,
    /// The entries of the chunk whose definition levels and values it has left.
    pub entries: Range<usize>,
}

impl OpenPage {
    /// Moves on by `count` entries, and says how many have a value, which is those of the `highest`
    /// definition level. Unless all do, `scratch` says which.
    pub fn read_validity(
        &mut self,
        count: usize,
        highest: u32,
        scratch: &mut Scratch,
    ) -> Result<usize> {
        self.entries.start += count;
        let Some(levels) = &mut self.definitions else { return Ok(count) };
        if levels.skip_repeats(highest, count)? {
            return Ok(count);
        }
        if highest == 1 {
            return levels.read_bits(count, &mut scratch.validity);
        }
        scratch.codes.resize(scratch.codes.len().max(count + SLACK), 0);
        levels.read(count, &mut scratch.codes)?;
        let absent = kernels::below(&scratch.codes[..count], highest);
        scratch.validity.clear();
        scratch.validity.extend(absent.iter().map(|word| !word));
        if !count.is_multiple_of(64) {
            scratch.validity[count / 64] &= (1 << (count % 64)) - 1;
        }
        Ok(kernels::count_ones(&scratch.validity))
    }
}
