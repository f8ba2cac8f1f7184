//! Finds groups by hash. A batch is first matched on 32 bits of hash alone, then checked a column
//! at a time. The rare row that was matched wrongly is looked up again with its keys.

use skep_types::simd::{prefetch, test_each};

use super::stored::StoredKeys;
use crate::kernels::{NO_ROW, gather_values, set_rows};
use crate::keys::Key;

/// How many rows ahead a slot is fetched.
pub const LOOKAHEAD: usize = 24;
const TAG: u64 = 0xFFFF_FFFF_0000_0000;

/// Linear probing. A slot is zero, or the high half of a hash and its group plus one. The hash's
/// top bits place it, so growing needs no keys and writes in order.
pub struct HashIndex {
    pub slots: Vec<u64>,
    pub shift: u32,
}

impl HashIndex {
    pub fn new(groups: usize) -> Self {
        // A table that fits the cache anyway is kept sparse, for fewer collisions.
        let slots = (2 * groups).max((8 * groups).min(1 << 14)).max(16).next_power_of_two();
        Self { slots: vec![0; slots], shift: 64 - slots.trailing_zeros() }
    }

    /// An index of groups that all differ.
    pub fn of_distinct(hashes: &[u64]) -> Self {
        let mut index = Self::new(hashes.len());
        hashes.iter().zip(1..).for_each(|(hash, number)| index.place(hash & TAG | number));
        index
    }

    pub fn memory(&self) -> usize {
        8 * self.slots.len()
    }

    fn grow(&mut self, groups: usize) {
        let mut old = std::mem::replace(self, Self::new(groups.max(self.slots.len()))).slots;
        // Which slots are empty cannot be guessed, so they are first dropped without a branch.
        let mut filled = 0;
        for slot in 0..old.len() {
            let entry = old[slot];
            old[filled] = entry;
            filled += usize::from(entry != 0);
        }
        old[..filled].iter().for_each(|&entry| self.place(entry));
    }

    #[inline(always)]
    fn place(&mut self, entry: u64) {
        let free = probe(&self.slots, self.shift, entry, |_| false);
        self.slots[free] = entry;
    }

    /// The group that has this hash and is `equal`, or else `new`, which is inserted.
    pub fn find_or_insert(&mut self, hash: u64, new: u32, equal: impl Fn(u32) -> bool) -> u32 {
        let slot = probe(&self.slots, self.shift, hash, equal);
        if self.slots[slot] == 0 {
            self.slots[slot] = hash & TAG | u64::from(new + 1);
        }
        self.slots[slot] as u32 - 1
    }

    pub fn assign(&mut self, stored: &mut StoredKeys, keys: &[Key], hashes: &[u64]) -> Vec<u32> {
        let most = stored.len() + hashes.len();
        if 5 * most > 3 * self.slots.len() {
            self.grow(most);
        }
        let (slots, shift) = (&mut self.slots[..], self.shift);
        let mut groups = vec![0; hashes.len()];
        let mut new_rows = Vec::new();
        for (row, (&hash, group)) in hashes.iter().zip(&mut groups).enumerate() {
            fetch_ahead(slots, shift, hashes, row);
            let slot = &mut slots[probe(slots, shift, hash, |_| true)];
            if *slot == 0 {
                new_rows.push(row as u32);
                *slot = hash & TAG | (stored.len() + new_rows.len()) as u64;
            }
            *group = *slot as u32 - 1;
        }
        stored.append(keys, &new_rows);
        if new_rows.len() == hashes.len() {
            return groups;
        }
        let wrong = if 8 * new_rows.len() < hashes.len() {
            stored.mismatches(keys, None, &groups)
        } else {
            // A row that made its group has that group's keys.
            let mut is_old = vec![true; hashes.len()];
            new_rows.iter().for_each(|&row| is_old[row as usize] = false);
            wrong_rows(stored, keys, &set_rows(&test_each(&is_old, |is_old| is_old)), &groups)
        };
        for row in wrong {
            let equal = |group| stored.equals(keys, row, group);
            let new = stored.len() as u32;
            groups[row] = self.find_or_insert(hashes[row], new, equal);
            if groups[row] == new {
                stored.append(keys, &[row as u32]);
            }
        }
        groups
    }

    pub fn find(&self, stored: &StoredKeys, keys: &[Key], hashes: &[u64]) -> Vec<u32> {
        let (slots, shift) = (&self.slots[..], self.shift);
        // An empty slot gives `NO_ROW`.
        let group_in = |slot: usize| (slots[slot] as u32).wrapping_sub(1);
        let candidates = hashes.iter().enumerate().map(|(row, &hash)| {
            fetch_ahead(slots, shift, hashes, row);
            group_in(probe(slots, shift, hash, |_| true))
        });
        let mut groups: Vec<u32> = candidates.collect();
        let rows = set_rows(&test_each(&groups, |group| group != NO_ROW));
        for row in wrong_rows(stored, keys, &rows, &groups) {
            let equal = |group| stored.equals(keys, row, group);
            groups[row] = group_in(probe(slots, shift, hashes[row], equal));
        }
        groups
    }
}

/// Those of `rows` that do not have the keys of their groups.
fn wrong_rows(stored: &StoredKeys, keys: &[Key], rows: &[u32], groups: &[u32]) -> Vec<usize> {
    let places = stored.mismatches(keys, Some(rows), &gather_values(groups, rows));
    places.into_iter().map(|place| rows[place] as usize).collect()
}

#[inline(always)]
fn fetch_ahead(slots: &[u64], shift: u32, hashes: &[u64], row: usize) {
    if let Some(hash) = hashes.get(row + LOOKAHEAD) {
        prefetch(slots, (hash >> shift) as usize);
    }
}

/// The first slot that is empty, or has this hash and a group that is `accepted`.
#[inline(always)]
fn probe(slots: &[u64], shift: u32, hash: u64, accepted: impl Fn(u32) -> bool) -> usize {
    let mut slot = (hash >> shift) as usize;
    loop {
        let entry = slots[slot];
        if entry == 0 || (entry ^ hash) & TAG == 0 && accepted(entry as u32 - 1) {
            return slot;
        }
        slot = (slot + 1) & (slots.len() - 1);
    }
}
