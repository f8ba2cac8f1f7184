//! A column of codes into a dictionary.

use arrow::array::ArrayRef;
use arrow::buffer::ScalarBuffer;

use super::dictionary::Dictionary;
use crate::Result;
use crate::gather::{NO_ROW, gather, gather_or_null, gather_values};

#[derive(Clone, Debug)]
pub struct Coded {
    pub dictionary: Dictionary,
    /// Positions in the dictionary, or [`NO_ROW`] for NULL.
    pub codes: ScalarBuffer<u32>,
    /// False if no code is [`NO_ROW`].
    pub nullable: bool,
}

impl Coded {
    /// For a reader, in whose `codes` one past the values is NULL, if they are `nullable`.
    pub fn read(values: &ArrayRef, codes: &[u32], nullable: bool) -> Self {
        let length = values.len() as u32;
        let codes = match nullable {
            true => codes.iter().map(|&code| if code < length { code } else { NO_ROW }).collect(),
            false => codes.to_vec(),
        };
        Self { dictionary: Dictionary::new(values.clone()), codes: codes.into(), nullable }
    }

    pub fn to_array(&self) -> Result<ArrayRef> {
        let gather = if self.nullable { gather_or_null } else { gather };
        gather(self.dictionary.values(), &self.codes)
    }

    /// Other codes, of which none is [`NO_ROW`] unless these are nullable.
    pub fn with_codes(&self, codes: ScalarBuffer<u32>) -> Self {
        Self { dictionary: self.dictionary.clone(), codes, nullable: self.nullable }
    }

    pub fn pick(&self, rows: &[u32]) -> Self {
        self.with_codes(gather_values(&self.codes, rows).into())
    }

    /// [`NO_ROW`] gives a NULL.
    pub fn pick_or_null(&self, rows: &[u32]) -> Self {
        let codes = &self.codes[..];
        let picked = rows.iter().map(|&row| codes.get(row as usize).copied().unwrap_or(NO_ROW));
        Self { nullable: true, ..self.with_codes(picked.collect()) }
    }

    /// The same rows, with a dictionary of only the values that they have.
    pub fn trimmed(&self) -> Result<Self> {
        let used = used_codes(&self.codes);
        let renumbered = |code| used.binary_search(code).map_or(NO_ROW, |place| place as u32);
        Ok(Self {
            dictionary: Dictionary::new(gather(self.dictionary.values(), &used)?),
            codes: self.codes.iter().map(renumbered).collect(),
            nullable: self.nullable,
        })
    }
}

/// Each once, in order, without [`NO_ROW`].
pub fn used_codes(codes: &[u32]) -> Vec<u32> {
    let mut used = codes.to_vec();
    used.dedup();
    used.sort_unstable();
    used.dedup();
    used.pop_if(|last| *last == NO_ROW);
    used
}
