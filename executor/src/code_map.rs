//! Remembers a number for each combination of codes, across the batches that share dictionaries.
//!
//! The number may be a group, a row of a join's table, or the place of an expression's result. It
//! is worked out when a row first has the combination, and so never for a value that no row has.
//! The codes of a row are the digits of its cell in an array: with dictionaries that get 4 and 8
//! places, the codes 2 and 5 are in cell (2 + 1) × 8 + (5 + 1), since place 0 is NULL's.

use skep_types::Result;
use skep_types::encoded::{Dictionary, Encoded, EncodedBatch, Origin};
use skep_types::simd::vectorized;

use crate::kernels::{NO_ROW, gather_values};

const UNSEEN: u32 = NO_ROW - 1;
/// With more cells than this for several dictionaries, too few rows would find theirs filled.
const MOST_COMBINATIONS: usize = 1 << 15;

#[derive(Default)]
pub struct CodeMap {
    /// For each column, what its values come from and how many places they have.
    digits: Vec<(Origin, usize)>,
    cells: Vec<u32>,
}

fn places(column: &Encoded) -> Option<usize> {
    match column {
        Encoded::Constant(..) => Some(1),
        Encoded::Coded(coded) => Some((coded.dictionary.values().len() + 1).next_power_of_two()),
        Encoded::Plain(_) | Encoded::Structs(_) | Encoded::Lists(_) => None,
    }
}

fn digit(column: &Encoded) -> Option<(Origin, usize)> {
    let origin = match column {
        Encoded::Coded(coded) => coded.dictionary.origin().clone(),
        other => Origin::of(other.shared_values()?),
    };
    Some((origin, places(column)?))
}

impl CodeMap {
    /// Whether all are constants or codes, of few enough combinations.
    pub fn suits(columns: &[Encoded]) -> bool {
        let cells = columns.iter().try_fold(1usize, |cells, c| cells.checked_mul(places(c)?));
        let Some(cells) = cells else { return false };
        let coded = || columns.iter().filter(|column| matches!(column, Encoded::Coded(_)));
        if coded().count() <= 1 {
            return cells <= Dictionary::MOST_VALUES + 1;
        }
        // An array would be copied for each combination that it is in.
        let mut values = coded().filter_map(Encoded::shared_values);
        cells <= MOST_COMBINATIONS && values.all(|values| !values.data_type().is_nested())
    }

    /// Prepares for `columns`, which suit it. False if that made it forget everything.
    pub fn follow(&mut self, columns: &[Encoded]) -> bool {
        let digits = Vec::from_iter(columns.iter().filter_map(digit));
        // Only the first digit can gain places without moving the cells.
        let first = self.digits.iter().position(|(_, places)| *places > 1);
        let goes_on = !self.cells.is_empty()
            && digits.len() == self.digits.len()
            && digits.iter().zip(&self.digits).enumerate().all(|(at, (new, old))| {
                new == old || new.0 == old.0 && new.1 > old.1 && Some(at) == first
            });
        if !goes_on {
            self.cells.clear();
        }
        let cells = digits.iter().map(|(_, places)| places).product::<usize>();
        self.cells.resize(cells.max(self.cells.len()), UNSEEN);
        self.digits = digits;
        goes_on
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn memory(&self) -> usize {
        size_of::<u32>() * self.cells.capacity()
    }

    /// The number of each of the `rows` rows of `columns`, which it has just followed. `number`
    /// gets one row of each new combination, in the order in which they appear.
    pub fn map(
        &mut self,
        columns: &[Encoded],
        rows: usize,
        number: impl FnOnce(EncodedBatch) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let cells = self.cells_of(columns, rows);
        let numbers = gather_values(&self.cells, &cells);
        let any_unseen = vectorized(
            #[inline(always)]
            || numbers.iter().fold(false, |any, &number| any | (number == UNSEEN)),
        );
        if !any_unseen {
            return Ok(numbers);
        }
        let mut fresh = Vec::new();
        for (row, _) in numbers.iter().enumerate().filter(|(_, number)| **number == UNSEEN) {
            if std::mem::replace(&mut self.cells[cells[row] as usize], 0) == UNSEEN {
                fresh.push(row as u32);
            }
        }
        let entries = columns.iter().map(|column| match column.pick(&fresh)? {
            Encoded::Coded(coded) => coded.to_array().map(Encoded::Plain),
            constant => Ok(constant),
        });
        let entries = entries.collect::<Result<_>>();
        let numbered = entries.and_then(|entries| number(EncodedBatch::new(entries, fresh.len())));
        for (&row, number) in fresh.iter().zip(numbered.inspect_err(|_| self.clear())?) {
            self.cells[cells[row as usize] as usize] = number;
        }
        Ok(gather_values(&self.cells, &cells))
    }

    fn cells_of(&self, columns: &[Encoded], rows: usize) -> Vec<u32> {
        let mut cells = vec![0u32; rows];
        for (column, (_, places)) in columns.iter().zip(&self.digits) {
            let (Encoded::Coded(coded), shift) = (column, places.ilog2()) else { continue };
            vectorized(
                #[inline(always)]
                || {
                    for (cell, code) in cells.iter_mut().zip(&coded.codes[..]) {
                        *cell = *cell << shift | code.wrapping_add(1);
                    }
                },
            );
        }
        cells
    }
}
