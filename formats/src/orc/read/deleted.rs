//! The keys of a partition's deleted rows, as bitmaps.
//!
//! The rows of one write and bucket are numbered densely, so each stretch of 65,536 numbers that has
//! a deleted row gets a *page* of bits. Deleting rows 3 and 70,000 of write 5 makes the pages 0 and
//! 1 of that write, each only as long as its last bit needs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const PAGE_BITS: u32 = 16;
const PAGE_WORDS: i64 = 1 << (PAGE_BITS - 6);

/// A write, a bucket field, and the number of a row or of a page.
pub type Key = [i64; 3];

#[derive(Default)]
pub struct Deleted(BTreeMap<Key, Vec<u64>>);

fn page_of([write, bucket, row]: Key) -> Key {
    [write, bucket, row >> PAGE_BITS]
}

/// Its word in its page, and its bit in that.
fn place_of(row: i64) -> (usize, u64) {
    (((row >> 6) & (PAGE_WORDS - 1)) as usize, 1 << (row & 63))
}

/// The runs of `rows` that lie in one page, each with its position and its page.
fn pages(write: i64, bucket: i64, rows: &[i64]) -> impl Iterator<Item = (usize, Key, &[i64])> {
    let mut next = 0;
    rows.chunk_by(|a, b| (a ^ b) >> PAGE_BITS == 0).map(move |run| {
        next += run.len();
        (next - run.len(), page_of([write, bucket, run[0]]), run)
    })
}

impl Deleted {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.0.values().map(|page| 8 * page.capacity() + 64).sum()
    }

    pub fn insert(&mut self, write: i64, bucket: i64, rows: &[i64]) {
        for (_, page, run) in pages(write, bucket, rows) {
            let page = self.0.entry(page).or_default();
            let last = run.iter().fold(0, |last, &row| place_of(row).0.max(last));
            if last >= page.len() {
                page.resize((last + 1).next_power_of_two(), 0);
            }
            let page = page.as_mut_slice();
            run.iter().map(|&row| place_of(row)).for_each(|(word, bit)| page[word] |= bit);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, mut words) in other.0 {
            let page = self.0.entry(key).or_default();
            if page.len() < words.len() {
                std::mem::swap(page, &mut words);
            }
            page.iter_mut().zip(words).for_each(|(word, more)| *word |= more);
        }
    }

    /// False if no key within these bounds of its three parts is deleted.
    pub fn may_have(&self, [writes, buckets, rows]: [RangeInclusive<i64>; 3]) -> bool {
        let first = page_of([*writes.start(), *buckets.start(), *rows.start()]);
        let last = page_of([*writes.end(), *buckets.end(), *rows.end()]);
        self.0.range(first..=last).any(|([.., page], words)| {
            let within = |row: i64| (row >> 6) - page * PAGE_WORDS;
            let (from, to) = (within(*rows.start()).max(0), within(*rows.end()));
            let count = (to - from + 1).max(0);
            words.iter().skip(from as usize).take(count as usize).any(|word| *word != 0)
        })
    }

    /// Sets the bits of those of some rows that are deleted. The first has the key `first`, and the
    /// others the numbers that follow.
    pub fn mark_running(&self, [write, bucket, first]: Key, bitmap: &mut [u64]) {
        let (from, count) = (first >> 6, bitmap.len() as i64 + 1);
        let mut words = vec![0; count as usize];
        let pages = [from, from + count - 1].map(|word| [write, bucket, word >> (PAGE_BITS - 6)]);
        for ([.., page], own) in self.0.range(pages[0]..=pages[1]) {
            let offset = page * PAGE_WORDS - from;
            let own = own.iter().skip((-offset).max(0) as usize);
            words[offset.max(0) as usize..].iter_mut().zip(own).for_each(|(to, word)| *to = *word);
        }
        for (word, pair) in bitmap.iter_mut().zip(words.windows(2)) {
            *word |= ((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (first & 63)) as u64;
        }
    }

    /// Sets the bits, from the one at `start` on, of those of the `rows` that are deleted.
    pub fn mark(&self, write: i64, bucket: i64, rows: &[i64], start: usize, bitmap: &mut [u64]) {
        for (position, page, run) in pages(write, bucket, rows) {
            let Some(page) = self.0.get(&page) else { continue };
            for (at, &row) in (start + position..).zip(run) {
                let (word, bit) = place_of(row);
                let is_deleted = page.get(word).is_some_and(|word| word & bit != 0);
                bitmap[at / 64] |= u64::from(is_deleted) << (at % 64);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_asking_agrees_with_a_list() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut rows = Vec::from_iter((0..3000).map(|_| random.i64(0..200_000)));
        let (mut deleted, mut other) = (Deleted::default(), Deleted::default());
        deleted.insert(5, 1, &rows[..100]);
        other.insert(5, 1, &rows[100..]);
        other.insert(6, 1, &Vec::from_iter(0..1000));
        deleted.absorb(other);
        rows.sort_unstable();
        for _ in 0..200 {
            let (first, count) = (random.i64(0..210_000), random.usize(1..300) * 64);
            let asked = Vec::from_iter((first..).take(count));
            let [mut running, mut listed] = [(); 2].map(|()| vec![0; count / 64]);
            deleted.mark_running([5, 1, first], &mut running);
            deleted.mark(5, 1, &asked, 0, &mut listed);
            assert_eq!(running, listed);
            for (at, row) in asked.iter().enumerate() {
                assert_eq!(running[at / 64] >> (at % 64) & 1 == 1, rows.binary_search(row).is_ok());
            }
            let may_have = deleted.may_have([5..=5, 1..=1, first..=asked[count - 1]]);
            assert!(may_have || running.iter().all(|word| *word == 0));
        }
        assert!(!deleted.may_have([5..=5, 1..=1, 201_000..=300_000]));
        assert!(!deleted.may_have([1..=4, 0..=9, 0..=300_000]));
    }
}
