//! `min` and `max` of text, binary and complex values, all of which compare as bytes.
//!
//! Each group has one of Arrow's views, whose first four bytes settle most comparisons. A better
//! value is written over the old one where it fits.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::NullBuffer;
use skep_types::Result;
use skep_types::function::Accumulator;
use skep_types::gather::set_rows;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::{prefetch, test_each};
use skep_types::text::Texts;

use super::fold::has_few_groups;
use crate::aggregate::packing::{Blocks, INLINE_BYTES, Packing, length, with_positive_nans};

/// No value has this view, since the bytes after an empty one's length are zero.
const NO_VALUE: u128 = 1 << 32;
/// The values of fewer groups stay in the cache.
const CACHED_GROUPS: usize = 1 << 12;
/// How many rows ahead a group's view is fetched. Its bytes are fetched half as far ahead.
const LOOKAHEAD: usize = 32;
const LEAST_WASTE: usize = 1 << 20;

pub struct ExtremeBytes {
    packing: Packing,
    better: Ordering,
    best: Vec<u128>,
    blocks: Blocks,
    /// The room in the blocks that no group has any more.
    wasted: usize,
}

impl ExtremeBytes {
    pub fn new(packing: Packing, better: Ordering) -> Self {
        Self { packing, better, best: Vec::new(), blocks: Blocks::default(), wasted: 0 }
    }

    fn offer(&mut self, values: &BinaryViewArray, groups: &[u32], count: usize) {
        self.best.resize(count, NO_VALUE);
        if values.null_count() == values.len() {
            return;
        }
        if has_few_groups(count, groups.len()) && Shortcut::LeadingBytes.is_on() {
            let rows = self.contenders(values);
            let winners = match self.better {
                Ordering::Greater => winners::<true>(values, &rows, groups, count),
                _ => winners::<false>(values, &rows, groups, count),
            };
            winners.into_iter().for_each(|row| self.offer_one(values, row, groups[row] as usize));
        } else {
            self.offer_each(values, groups);
        }
        if self.wasted > LEAST_WASTE.max(self.blocks.memory() / 2) {
            self.close_gaps();
        }
    }

    /// The rows that are not NULL, and whose first four bytes could be the best of some group.
    fn contenders(&self, values: &BinaryViewArray) -> Vec<u32> {
        let flip = if self.better == Ordering::Greater { 0 } else { u32::MAX };
        let rank = move |view: u128| prefix(view) ^ flip;
        let ranks = self.best.iter().map(|&best| if best == NO_VALUE { 0 } else { rank(best) });
        let least = ranks.min().unwrap_or(0);
        let rows = test_each(values.views(), move |view| rank(view) >= least);
        set_rows(&values.nulls().map(|nulls| &rows & nulls.inner()).unwrap_or(rows))
    }

    fn offer_each(&mut self, values: &BinaryViewArray, groups: &[u32]) {
        for (row, &group) in groups.iter().enumerate() {
            if self.best.len() > CACHED_GROUPS && row + LOOKAHEAD < groups.len() {
                prefetch(&self.best, groups[row + LOOKAHEAD] as usize);
                let soon = self.best[groups[row + LOOKAHEAD / 2] as usize];
                if length(soon) > INLINE_BYTES {
                    self.blocks.fetch(soon);
                }
            }
            if values.is_valid(row) {
                self.offer_one(values, row, group as usize);
            }
        }
    }

    #[inline(always)]
    fn offer_one(&mut self, values: &BinaryViewArray, row: usize, group: usize) {
        let (view, best) = (values.views()[row], self.best[group]);
        if best == NO_VALUE || self.compare(view, values, row, best) == self.better {
            self.best[group] = self.replace(best, view, values.value(row));
        }
    }

    #[inline(always)]
    fn compare(&self, view: u128, values: &BinaryViewArray, row: usize, best: u128) -> Ordering {
        match length(best) {
            _ if prefix(view) != prefix(best) => prefix(view).cmp(&prefix(best)),
            short @ ..=INLINE_BYTES if length(view) > INLINE_BYTES => {
                values.value(row).cmp(&best.to_le_bytes()[4..4 + short])
            }
            ..=INLINE_BYTES => {
                let whole = |view: u128| ((view >> 32).swap_bytes(), length(view));
                whole(view).cmp(&whole(best))
            }
            _ => compare_by_words(values.value(row), self.blocks.bytes(best)),
        }
    }

    #[inline]
    fn replace(&mut self, old: u128, view: u128, value: &[u8]) -> u128 {
        let room = if length(old) > INLINE_BYTES { self.blocks.room(old) } else { 0 };
        if (INLINE_BYTES + 1..=room).contains(&value.len()) {
            return self.blocks.replace(old, view, value);
        }
        self.wasted += room;
        if value.len() <= INLINE_BYTES {
            return view;
        }
        self.blocks.add_replaceable(view, value, value.len() + value.len() / 8)
    }

    fn close_gaps(&mut self) {
        let old = std::mem::take(&mut self.blocks);
        for view in self.best.iter_mut().filter(|view| length(**view) > INLINE_BYTES) {
            *view = self.blocks.add_replaceable(*view, old.bytes(*view), old.room(*view));
        }
        self.wasted = 0;
    }

    fn take(&mut self, count: usize) -> BinaryViewArray {
        let mut views = std::mem::take(&mut self.best);
        views.resize(count, NO_VALUE);
        let nulls = NullBuffer::new(test_each(&views, |view| view != NO_VALUE));
        views.iter_mut().filter(|view| **view == NO_VALUE).for_each(|view| *view = 0);
        self.wasted = 0;
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        // SAFETY: each view is empty, is a short one of a valid array, or was given by the blocks.
        unsafe { std::mem::take(&mut self.blocks).into_array(views, nulls) }
    }
}

/// Of some `rows`, the best of each group that has any. Their first 16 bytes rule out most.
fn winners<const MAX: bool>(
    values: &BinaryViewArray,
    rows: &[u32],
    groups: &[u32],
    count: usize,
) -> Vec<usize> {
    let (texts, views) = (Texts::of(values), &values.views()[..]);
    let mut winners: Vec<(u128, Option<usize>)> = vec![(0, None); count];
    for row in rows.iter().map(|&row| row as usize) {
        let (text, (best_rank, best)) = (texts.value(row), &mut winners[groups[row] as usize]);
        let rank = if MAX { text.leading() } else { !text.leading() };
        let beats = |best: usize| {
            let order = || compare_by_words(text.bytes(), texts.value(best).bytes());
            views[row] != views[best] && if MAX { order().is_gt() } else { order().is_lt() }
        };
        if rank >= *best_rank && (rank > *best_rank || best.is_none_or(beats)) {
            (*best_rank, *best) = (rank, Some(row));
        }
    }
    winners.into_iter().filter_map(|(_, row)| row).collect()
}

/// The first four bytes, as a number that orders them.
#[inline(always)]
fn prefix(view: u128) -> u32 {
    ((view >> 32) as u32).swap_bytes()
}

/// Values mostly differ within a few words, before a call to `memcmp` would have paid.
#[inline(always)]
fn compare_by_words(left: &[u8], right: &[u8]) -> Ordering {
    let common = left.len().min(right.len());
    let Some(last) = common.checked_sub(8).filter(|last| *last <= 120) else {
        return left.cmp(right);
    };
    let word = |bytes: &[u8], at: usize| bytes[at..].first_chunk().copied().map(u64::from_be_bytes);
    let mut at = 0;
    while at < last && word(left, at) == word(right, at) {
        at += 8;
    }
    let at = at.min(last);
    (word(left, at), left.len()).cmp(&(word(right, at), right.len()))
}

impl Accumulator for ExtremeBytes {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        let values = self.packing.pack(&with_positive_nans(&args[0])?)?;
        self.offer(&values, groups, count);
        Ok(())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.take(count))])
    }

    /// A sliding frame gives its value itself as the state.
    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        let Some(packed) = state[0].as_binary_view_opt() else {
            return self.update(state, groups, count);
        };
        self.offer(packed, groups, count);
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let packed = self.take(count);
        self.packing.unpack(packed)
    }

    fn memory(&self) -> usize {
        16 * self.best.capacity() + self.blocks.memory()
    }
}
