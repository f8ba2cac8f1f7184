//! Finds groups by position in an array that has a cell for every combination of key values.

use std::hint::select_unpredictable;

use skep_types::simd::{test_each, vectorized};

use super::stored::StoredKeys;
use crate::kernels::{NO_ROW, set_rows};
use crate::keys::{Key, Values};

/// An array of this many cells is always worth having. A larger one has to be filled well enough.
const FREE_CELLS: usize = 1 << 21;
const CELLS_PER_GROUP: usize = 32;

pub struct DirectIndex {
    /// For each key, the least and greatest value that has a place. `None` while it has only
    /// been NULL, which has the place before the least.
    ranges: Vec<Option<(i64, i64)>>,
    /// A group plus one, or zero.
    cells: Vec<u32>,
    most_cells: usize,
}

impl DirectIndex {
    pub fn new(memory: usize) -> Self {
        Self { ranges: Vec::new(), cells: Vec::new(), most_cells: (memory / 4).min(1 << 30) }
    }

    pub fn memory(&self) -> usize {
        4 * self.cells.len()
    }

    /// `None` if these keys do not suit an array.
    pub fn assign(
        &mut self,
        stored: &mut StoredKeys,
        keys: &[Key],
        rows: usize,
    ) -> Option<Vec<u32>> {
        let numbers = as_integers(keys)?;
        self.cover(stored, &numbers, rows)?;
        let (places, cells) = (self.cells_of(&numbers, rows), &mut self.cells[..]);
        // An empty cell gives `NO_ROW`.
        let mut groups =
            Vec::from_iter(places.iter().map(|&at| cells[at as usize].wrapping_sub(1)));
        let mut new_rows = set_rows(&test_each(&groups, |group| group == NO_ROW));
        let (known, mut added) = (stored.len() as u32, 0);
        for place in 0..new_rows.len() {
            let row = new_rows[place];
            let cell = &mut cells[places[row as usize] as usize];
            let is_new = *cell == 0;
            new_rows[added as usize] = row;
            added += u32::from(is_new);
            *cell = select_unpredictable(is_new, known + added, *cell);
            groups[row as usize] = *cell - 1;
        }
        new_rows.truncate(added as usize);
        stored.append(keys, &new_rows);
        Some(groups)
    }

    /// Widens the array, if need be, to have a cell for each of these rows.
    fn cover(&mut self, stored: &StoredKeys, keys: &[Key], rows: usize) -> Option<()> {
        self.ranges.resize(keys.len(), None);
        let (mut exact, mut padded) = (self.ranges.clone(), self.ranges.clone());
        for ((key, exact), padded) in keys.iter().zip(&mut exact).zip(&mut padded) {
            // It is faster not to look at NULLs, whose slots mostly hold ordinary values.
            let slots = Key { nulls: None, ..key.clone() }.range();
            if slots.zip(*exact).is_some_and(|(new, old)| old.0 <= new.0 && new.1 <= old.1) {
                continue;
            }
            let range = if key.nulls.is_some() { key.range() } else { slots };
            let Some((low, high)) = range else { continue };
            let (old_low, old_high) = exact.unwrap_or((low, high));
            let (low, high) = (low.min(old_low), high.max(old_high));
            *exact = Some((low, high));
            // Room to spare keeps rebuilds rare while the keys drift one way.
            let span = high.checked_sub(low)? / 2;
            let low = if low < old_low { low.saturating_sub(span) } else { low };
            *padded = Some((low, if high > old_high { high.saturating_add(span) } else { high }));
        }
        if exact == self.ranges && !self.cells.is_empty() {
            return Some(());
        }
        let most = FREE_CELLS.max(CELLS_PER_GROUP * (stored.len() + rows)).min(self.most_cells);
        let cells =
            padded.iter().try_fold(1usize, |cells, range| cells.checked_mul(places(*range)?));
        let cells = cells.filter(|cells| *cells <= most)?;
        self.ranges = padded;
        self.cells = vec![0; cells];
        for (cell, number) in
            self.cells_of(&as_integers(&stored.copy())?, stored.len()).into_iter().zip(1..)
        {
            self.cells[cell as usize] = number;
        }
        Some(())
    }

    fn cells_of(&self, keys: &[Key], rows: usize) -> Vec<u32> {
        let mut cells = vec![0; rows];
        for (key, range) in keys.iter().zip(&self.ranges) {
            let Some((low, _)) = *range else { continue };
            let (before, places) = (low.wrapping_sub(1) as u32, places(*range).unwrap_or(0) as u32);
            let mut nulls = Vec::new();
            key.for_each_null(|row| nulls.push((row, cells[row] * places)));
            match &key.values {
                Values::Narrow(values) => {
                    add_digit(&mut cells, values, places, |v| (v as u32).wrapping_sub(before))
                }
                Values::Long(values) => {
                    add_digit(&mut cells, values, places, |v| (v as u32).wrapping_sub(before))
                }
                _ => unreachable!("the keys were made integers"),
            }
            for (row, cell) in nulls {
                cells[row] = cell;
            }
        }
        cells
    }
}

fn places(range: Option<(i64, i64)>) -> Option<usize> {
    range.map_or(Some(1), |(low, high)| usize::try_from(high.abs_diff(low)).ok()?.checked_add(2))
}

#[inline(always)]
fn add_digit<T: Copy>(cells: &mut [u32], values: &[T], base: u32, digit: impl Fn(T) -> u32) {
    vectorized(
        #[inline(always)]
        || {
            for (cell, value) in cells.iter_mut().zip(values) {
                *cell = cell.wrapping_mul(base).wrapping_add(digit(*value));
            }
        },
    );
}

/// Text of at most one byte, such as a flag, counts as an integer.
fn as_integers(keys: &[Key]) -> Option<Vec<Key>> {
    let integers = keys.iter().map(|key| match &key.values {
        Values::Narrow(_) | Values::Long(_) => Some(key.clone()),
        Values::Wide(_) => None,
        Values::Bytes(views, _) => {
            let numbers = flags(views)?.into();
            Some(Key { values: Values::Narrow(numbers), nulls: key.nulls.clone() })
        }
    });
    integers.collect()
}

fn flags(views: &[u128]) -> Option<Vec<i32>> {
    let mut numbers = vec![0; views.len()];
    let lengths = vectorized(
        #[inline(always)]
        || {
            let mut lengths = 0;
            for (number, &view) in numbers.iter_mut().zip(views) {
                let (length, byte) = (view as u32, (view as u64 >> 32) as u32);
                lengths |= length;
                *number = length.wrapping_add(byte) as i32;
            }
            lengths
        },
    );
    (lengths <= 1).then_some(numbers)
}
