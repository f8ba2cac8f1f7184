//! Numbers the distinct rows of some keys, from zero, in the order in which they first appear.
//!
//! While the keys are integers in a small range, an array indexed by them finds a row's group.
//! Otherwise a hash table does. Either can be rebuilt from the stored keys.

use arrow::buffer::BooleanBuffer;
use parking_lot::Mutex;
use skep_types::BATCH_ROWS;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::test_each;

use super::direct::DirectIndex;
use super::hashed::HashIndex;
use super::stored::StoredKeys;
use super::striped;
use crate::kernels::NO_ROW;
use crate::keys::{Key, hash_rows};
use crate::stripes::Places;

pub struct GroupTable {
    stored: StoredKeys,
    index: Index,
}

enum Index {
    Direct(DirectIndex),
    Hashed(HashIndex),
}

impl GroupTable {
    /// Its array, if it has one, stays within `memory` bytes.
    pub fn new(memory: usize) -> Self {
        if !Shortcut::DirectGroups.is_on() {
            return Self::for_lookups(0);
        }
        Self { stored: StoredKeys::default(), index: Index::Direct(DirectIndex::new(memory)) }
    }

    /// A table that supports [`Self::find`], with room for about `groups` groups.
    pub fn for_lookups(groups: usize) -> Self {
        Self { stored: StoredKeys::default(), index: Index::Hashed(HashIndex::new(groups)) }
    }

    /// A table of these rows that supports [`Self::find`], and each row's group, unless that is the
    /// row's own number. With several threads, not every number below [`Self::len`] is a group.
    pub fn of_rows(keys: &[Key], rows: usize, threads: usize) -> (Self, Option<Places>) {
        if threads == 1 || keys.is_empty() {
            let table = Mutex::new(Self::for_lookups(rows));
            let groups = Places::new(rows, 1, |start, groups| {
                let keys: Vec<_> = keys.iter().map(|key| key.slice(start, groups.len())).collect();
                groups.copy_from_slice(&table.lock().assign(&keys, groups.len()));
            });
            let table = table.into_inner();
            let repeats = table.len() < rows || !groups.is_sorted();
            return (table, repeats.then_some(groups));
        }
        let stored = StoredKeys::of_rows(keys, rows);
        let (index, repeats) = striped::index(&stored, keys, threads);
        let groups = repeats.iter().any(|run| !run.is_empty()).then(|| {
            Places::new(rows, threads, |start, groups| {
                groups.iter_mut().zip(start as u32..).for_each(|(group, row)| *group = row);
                for run in &repeats {
                    let before = |end| run.partition_point(|(row, _)| (*row as usize) < end);
                    for &(row, first) in &run[before(start)..before(start + BATCH_ROWS)] {
                        groups[row as usize - start] = first;
                    }
                }
            })
        });
        (Self { stored, index: Index::Hashed(index) }, groups)
    }

    pub fn len(&self) -> usize {
        self.stored.len()
    }

    pub fn memory(&self) -> usize {
        self.stored.memory()
            + match &self.index {
                Index::Direct(index) => index.memory(),
                Index::Hashed(index) => index.memory(),
            }
    }

    /// The group of each row. NULL is a value like any other.
    pub fn assign(&mut self, keys: &[Key], rows: usize) -> Vec<u32> {
        self.stored.shape_like(keys);
        loop {
            match &mut self.index {
                Index::Hashed(index) => {
                    return index.assign(&mut self.stored, keys, &hash_rows(keys, rows));
                }
                Index::Direct(index) => match index.assign(&mut self.stored, keys, rows) {
                    Some(groups) => return groups,
                    None => {
                        let hashes = hash_rows(&self.stored.copy(), self.stored.len());
                        self.index = Index::Hashed(HashIndex::of_distinct(&hashes));
                    }
                },
            }
        }
    }

    /// The group of each row, or [`NO_ROW`].
    pub fn find(&self, keys: &[Key], rows: usize) -> Vec<u32> {
        let Index::Hashed(index) = &self.index else { unreachable!("not made for lookups") };
        index.find(&self.stored, keys, &hash_rows(keys, rows))
    }

    pub fn contains(&self, keys: &[Key], rows: usize) -> BooleanBuffer {
        test_each(&self.find(keys, rows), |group| group != NO_ROW)
    }

    /// The keys of each group. There are none before the first batch.
    pub fn into_keys(self) -> Vec<Key> {
        self.stored.into_keys()
    }
}
