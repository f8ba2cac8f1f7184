//! Indexes all the rows of a join's large build side at once, on several threads.
//!
//! A group's number is then that of its first row, and the stored keys are those of all the rows.

use skep_types::BATCH_ROWS;
use skep_types::simd::prefetch;

use super::hashed::{HashIndex, LOOKAHEAD};
use super::stored::StoredKeys;
use crate::keys::{Key, hash_rows};
use crate::stripes::{self, Places, Stripe};

/// A row, and the first that has its key.
type Repeat = (u32, u32);

/// The index, and the repeats in runs that are each in the order of their rows.
pub fn index(stored: &StoredKeys, keys: &[Key], threads: usize) -> (HashIndex, Vec<Vec<Repeat>>) {
    let tags = Places::new(stored.len(), threads, |start, tags| {
        let keys: Vec<Key> = keys.iter().map(|key| key.slice(start, tags.len())).collect();
        let hashes = hash_rows(&keys, tags.len());
        tags.iter_mut().zip(hashes).for_each(|(tag, hash)| *tag = (hash >> 32) as u32);
    });
    let mut index = HashIndex::new(stored.len());
    let shift = index.shift - 32;
    let dealt = tags.deal(index.slots.len(), shift);
    let filled = stripes::map(threads, dealt.stripes(&mut index.slots), |(slots, stripe)| {
        let (repeats, left) = Default::default();
        Filler { slots, stripe: &stripe, shift, stored, keys, repeats, left }.fill()
    });
    let (mut repeats, left): (Vec<_>, Vec<Vec<u32>>) = filled.into_iter().unzip();
    for mut rows in left {
        rows.sort_unstable();
        let firsts = rows.into_iter().map(|row| {
            let hash = u64::from(tags.of_rows[row as usize]) << 32;
            (row, index.find_or_insert(hash, row, |other| stored.equals(keys, row as usize, other)))
        });
        repeats.push(firsts.filter(|(row, first)| row != first).collect());
    }
    (index, repeats)
}

struct Filler<'a> {
    slots: &'a mut [u64],
    stripe: &'a Stripe<'a>,
    shift: u32,
    stored: &'a StoredKeys,
    keys: &'a [Key],
    repeats: Vec<Repeat>,
    /// The rare rows that ran off the stripe's end, or share a tag with another key.
    left: Vec<u32>,
}

impl Filler<'_> {
    fn fill(mut self) -> (Vec<Repeat>, Vec<u32>) {
        let mut batch = Vec::with_capacity(BATCH_ROWS);
        self.stripe.for_each(|row, tag| {
            batch.push((row, tag));
            if batch.len() == BATCH_ROWS {
                self.insert(&batch);
                batch.clear();
            }
        });
        self.insert(&batch);
        (self.repeats, self.left)
    }

    fn insert(&mut self, batch: &[(u32, u32)]) {
        let home = |tag: u32| (tag >> self.shift) as usize - self.stripe.first;
        let (mut rows, mut firsts) = (Vec::new(), Vec::new());
        for (index, &(row, tag)) in batch.iter().enumerate() {
            if let Some(&(_, ahead)) = batch.get(index + LOOKAHEAD) {
                prefetch(self.slots, home(ahead));
            }
            let mut slots = self.slots[home(tag)..].iter_mut();
            match slots.find(|slot| **slot == 0 || (**slot >> 32) as u32 == tag) {
                Some(free @ &mut 0) => *free = u64::from(tag) << 32 | u64::from(row + 1),
                Some(taken) => {
                    rows.push(row);
                    firsts.push(*taken as u32 - 1);
                }
                None => self.left.push(row),
            }
        }
        let mut wrong =
            self.stored.mismatches(self.keys, Some(&rows), &firsts).into_iter().peekable();
        for (place, repeat) in rows.into_iter().zip(firsts).enumerate() {
            match wrong.next_if_eq(&place) {
                Some(_) => self.left.push(repeat.0),
                None => self.repeats.push(repeat),
            }
        }
    }
}
