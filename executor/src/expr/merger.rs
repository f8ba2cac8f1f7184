//! Builds one column from parts that each give some of its rows, as the branches of a CASE do.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use skep_types::Result;
use skep_types::encoded::{Coded, Dictionary, Encoded};
use skep_types::shortcuts::Shortcut;

use crate::kernels::{NO_ROW, concat, set_rows};

/// An expression's value for at least the rows that need it.
pub struct Part {
    pub value: Encoded,
    /// The rows that it was evaluated for, unless that is all of them.
    pub only: Option<Vec<u32>>,
}

pub struct Merger {
    rows: usize,
    /// Each with the rows to take from it, unless it was evaluated for no others.
    parts: Vec<(Part, BooleanBuffer)>,
}

impl Merger {
    pub fn new(rows: usize) -> Self {
        Self { rows, parts: Vec::new() }
    }

    /// Takes `rows` from the part. A later part may take some of them again.
    pub fn add(&mut self, part: Part, rows: &BooleanBuffer) {
        self.parts.push((part, rows.clone()));
    }

    pub fn finish(mut self) -> Result<Encoded> {
        if let [(Part { only: None, .. }, _)] = self.parts[..] {
            return Ok(self.parts.remove(0).0.value);
        }
        // For each row, its place among all the arrays.
        let mut sources = vec![0; self.rows];
        let (mut arrays, mut start, mut nullable) = (Vec::<ArrayRef>::new(), 0, false);
        for (Part { value, only }, rows) in self.parts {
            let (array, codes, step) = match value {
                Encoded::Constant(value, _) => (value, None, 0),
                Encoded::Coded(coded) if coded.dictionary.values().data_type().is_nested() => {
                    let shared = coded.trimmed()?;
                    nullable |= shared.nullable;
                    (shared.dictionary.values().clone(), Some(shared.codes), 1)
                }
                other => (other.to_array()?, None, 1),
            };
            let source = |own_row: u32| match &codes {
                None => start + own_row * step,
                Some(codes) if codes[own_row as usize] == NO_ROW => NO_ROW,
                Some(codes) => start + codes[own_row as usize],
            };
            match only {
                Some(only) => {
                    only.iter()
                        .zip(0..)
                        .for_each(|(&row, own)| sources[row as usize] = source(own));
                }
                None => set_rows(&rows).iter().for_each(|&row| sources[row as usize] = source(row)),
            }
            start += array.len() as u32;
            arrays.push(array);
        }
        let values = concat(&arrays)?;
        let is_worth_keeping = match values.data_type() {
            ty if ty.is_nested() => true,
            ty => !ty.is_primitive() && 4 * values.len() <= self.rows,
        };
        let coded = Coded { dictionary: Dictionary::new(values), codes: sources.into(), nullable };
        match is_worth_keeping && Shortcut::Encodings.is_on() {
            true => Ok(Encoded::Coded(coded)),
            false => coded.to_array().map(Encoded::Plain),
        }
    }
}
