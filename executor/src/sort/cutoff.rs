//! Drops rows that cannot be among the first few of their group, by a number for each row such that
//! a row with a smaller one sorts strictly earlier.

use std::collections::BinaryHeap;

use skep_types::simd::prefetch;

/// How many rows ahead a group's cutoff is fetched.
const LOOKAHEAD: usize = 32;

pub struct Cutoffs<T> {
    limit: usize,
    /// For each group, the smallest numbers so far, if the limit is above one.
    best: Vec<BinaryHeap<T>>,
    /// For each group, the greatest of those once there are `limit` of them.
    cutoffs: Vec<T>,
    greatest: T,
    held: usize,
}

impl<T: Copy + Ord> Cutoffs<T> {
    /// No number is above `greatest`.
    pub fn new(limit: usize, greatest: T) -> Self {
        Self { limit, best: Vec::new(), cutoffs: Vec::new(), greatest, held: 0 }
    }

    pub fn memory(&self) -> usize {
        size_of::<T>() * (self.cutoffs.capacity() + 2 * self.held) + 32 * self.best.capacity()
    }

    /// The rows that do not have `limit` rows strictly before them so far, where all are one group.
    pub fn admit(&mut self, numbers: &[T]) -> Vec<u32> {
        self.grow(1);
        let rows = (0..).zip(numbers).filter(|(_, number)| self.offer(**number, 0));
        rows.map(|(row, _)| row).collect()
    }

    /// [`Self::admit`] for groups below `count`.
    pub fn admit_by_group(&mut self, numbers: &[T], groups: &[u32], count: usize) -> Vec<u32> {
        self.grow(count);
        let mut admitted = Vec::new();
        for (row, (&number, &group)) in numbers.iter().zip(groups).enumerate() {
            self.fetch_ahead(groups, row);
            if self.offer(number, group as usize) {
                admitted.push(row as u32);
            }
        }
        admitted
    }

    /// Of some rows that were admitted, those that still would be.
    pub fn survivors(&self, numbers: &[T], groups: &[u32]) -> Vec<u32> {
        self.rows_where(numbers, groups, |number, cutoff| number <= cutoff)
    }

    /// The rows whose value passes a `test` against the cutoff of their group.
    pub fn rows_where<V>(
        &self,
        values: &[V],
        groups: &[u32],
        test: impl Fn(&V, &T) -> bool,
    ) -> Vec<u32> {
        let (mut rows, mut count) = (vec![0; values.len()], 0);
        for (row, (value, &group)) in values.iter().zip(groups).enumerate() {
            self.fetch_ahead(groups, row);
            rows[count] = row as u32;
            count += usize::from(test(
                value,
                self.cutoffs.get(group as usize).unwrap_or(&self.greatest),
            ));
        }
        rows.truncate(count);
        rows
    }

    fn grow(&mut self, count: usize) {
        self.best.resize_with(if self.limit > 1 { count } else { 0 }, BinaryHeap::new);
        self.cutoffs.resize(count, self.greatest);
    }

    #[inline(always)]
    fn fetch_ahead(&self, groups: &[u32], row: usize) {
        if let Some(&group) = groups.get(row + LOOKAHEAD) {
            prefetch(&self.cutoffs, group as usize);
        }
    }

    #[inline(always)]
    fn offer(&mut self, number: T, group: usize) -> bool {
        if self.cutoffs[group] < number {
            return false;
        }
        if self.limit == 1 {
            self.cutoffs[group] = number;
        } else {
            self.record(number, group);
        }
        true
    }

    #[inline(never)]
    fn record(&mut self, number: T, group: usize) {
        let best = &mut self.best[group];
        if best.len() < self.limit {
            best.push(number);
            self.held += 1;
        } else if let Some(mut worst) = best.peek_mut() {
            *worst = number;
        }
        if let Some(worst) = best.peek().filter(|_| best.len() == self.limit) {
            self.cutoffs[group] = *worst;
        }
    }
}
