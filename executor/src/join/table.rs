//! The build side's rows, found by key.
//!
//! Each distinct key has a *slot*: its rank in a bitmap if the keys are dense integers, or else
//! its group in a hash table. A slot leads to the key's rows.

use std::sync::{Arc, OnceLock};

use arrow::buffer::{BooleanBuffer, NullBuffer};
use skep_types::shortcuts::Shortcut;
use skep_types::simd::test_each;
use skep_types::{BATCH_ROWS, Batch, Result};

use super::bitmap::Bitmap;
use super::lists::RowLists;
use crate::groups::GroupTable;
use crate::kernels::{NO_ROW, and_valid, gather_values, set_rows};
use crate::keys::Key;
use crate::stripes::{self, Places};

pub struct JoinTable {
    pub rows: Batch,
    pub null_safe: Vec<bool>,
    index: KeyIndex,
    /// The rows whose keys can match, unless that is all of them.
    indexed_rows: Option<Vec<u32>>,
    /// Made on first use, since a semi join does without. A bitmap's prefix counts come with them.
    lists: OnceLock<(RowLists, Vec<u32>)>,
}

enum KeyIndex {
    /// With the key of each indexed row.
    Dense(Arc<Bitmap>, Key),
    /// With the slot of each indexed row, unless that is the row's own number.
    Hashed(Box<GroupTable>, Option<Places>),
}

/// The probe rows whose key the table has, and that key's slot.
pub struct Found {
    pub rows: Vec<u32>,
    slots: Vec<u32>,
    /// How far [`JoinTable::next_pairs`] has come: a place in `rows`, and among that row's matches.
    cursor: (usize, u32),
}

impl Found {
    /// The rows and their slots.
    pub fn into_parts(self) -> (Vec<u32>, Vec<u32>) {
        (self.rows, self.slots)
    }
}

/// Probe rows, in order, and the build row that each matches.
#[derive(Default)]
pub struct Pairs {
    pub probe: Vec<u32>,
    pub build: Vec<u32>,
}

impl Found {
    /// From the slot of each probe row, or [`NO_ROW`].
    pub fn at(slots: Vec<u32>) -> Self {
        let rows = set_rows(&test_each(&slots, |slot| slot != NO_ROW));
        let slots = if rows.len() == slots.len() { slots } else { gather_values(&slots, &rows) };
        Self { rows, slots, cursor: (0, 0) }
    }
}

impl JoinTable {
    /// What a table needs for each row, besides the row.
    pub const BYTES_PER_ROW: usize = 24;

    /// With more than one thread, it is called from within their pool.
    pub fn new(
        rows: Batch,
        key_positions: &[usize],
        null_safe: &[bool],
        threads: usize,
    ) -> Result<Self> {
        let mut keys = Key::all(&rows, key_positions)?;
        let indexed_rows = can_match(&keys, null_safe).map(|valid| set_rows(valid.inner()));
        if let Some(indexed) = &indexed_rows {
            keys = keys.iter().map(|key| key.gather(indexed)).collect();
        }
        let count = indexed_rows.as_ref().map_or(rows.rows, Vec::len);
        let threads = stripes::threads_for(count, threads);
        let bitmap = match (&keys[..], null_safe) {
            ([key], [false]) if Shortcut::DenseJoins.is_on() => {
                key.range().and_then(|r| Bitmap::for_range(r, count, usize::MAX >> 4))
            }
            _ => None,
        };
        let index = if let Some(mut bitmap) = bitmap {
            bitmap.insert_all(&keys[0], threads);
            KeyIndex::Dense(Arc::new(bitmap), keys.remove(0))
        } else {
            let (groups, slots) = GroupTable::of_rows(&keys, count, threads);
            KeyIndex::Hashed(Box::new(groups), slots)
        };
        Ok(Self {
            rows,
            null_safe: null_safe.to_vec(),
            index,
            indexed_rows,
            lists: OnceLock::new(),
        })
    }

    pub fn memory(&self) -> usize {
        let bitmap = self.bitmap().map_or(0, |bitmap| bitmap.memory() / 2 * 3);
        crate::kernels::batch_bytes(&self.rows) + Self::BYTES_PER_ROW * self.rows.rows + bitmap
    }

    pub fn bitmap(&self) -> Option<&Arc<Bitmap>> {
        if let KeyIndex::Dense(bitmap, _) = &self.index { Some(bitmap) } else { None }
    }

    /// Its groups are the slots.
    pub fn hashed(&self) -> Option<&GroupTable> {
        if let KeyIndex::Hashed(groups, _) = &self.index { Some(groups) } else { None }
    }

    /// No key has two rows.
    pub fn is_unique(&self) -> bool {
        self.lists().starts.is_none()
    }

    /// How many rows have the key of the average row.
    pub fn crowd(&self) -> usize {
        let Some(starts) = &self.lists().starts else { return 1 };
        let squares = starts.windows(2).map(|slot| ((slot[1] - slot[0]) as usize).pow(2));
        squares.sum::<usize>() / self.rows.rows.max(1)
    }

    /// Calls `visit` with each slot and each of its rows, in order.
    pub fn for_each_row(&self, mut visit: impl FnMut(u32, u32)) {
        let RowLists { starts, rows } = self.lists();
        let row = |place: u32| rows.as_ref().map_or(place, |rows| rows[place as usize]);
        let Some(starts) = starts else {
            let count = rows.as_ref().map_or(self.rows.rows, Vec::len);
            return (0..count as u32).for_each(|slot| visit(slot, row(slot)));
        };
        for (places, slot) in starts.windows(2).zip(0..) {
            (places[0]..places[1]).for_each(|place| visit(slot, row(place)));
        }
    }

    fn lists(&self) -> &RowLists {
        &self.lists_and_counts().0
    }

    fn lists_and_counts(&self) -> &(RowLists, Vec<u32>) {
        self.lists.get_or_init(|| self.list_rows(1))
    }

    /// Makes the lists now, on several threads, where the first probe would on one.
    pub fn prepare_for_pairs(&self, threads: usize) {
        _ = self.lists.set(self.list_rows(stripes::threads_for(self.rows.rows, threads)));
    }

    fn list_rows(&self, threads: usize) -> (RowLists, Vec<u32>) {
        let mut prefix_counts = Vec::new();
        let RowLists { starts, rows } = match &self.index {
            KeyIndex::Dense(bitmap, key) => {
                prefix_counts = bitmap.prefix_counts();
                let slots = Places::new(key.len(), threads, |start, ranks| {
                    bitmap.rank(&prefix_counts, &key.slice(start, ranks.len()), ranks);
                });
                match prefix_counts.last().map_or(0, |count| *count as usize) {
                    count if count == key.len() => RowLists::of_unique(&slots),
                    count => RowLists::of_repeating(&slots, count),
                }
            }
            KeyIndex::Hashed(groups, Some(slots)) => RowLists::of_repeating(slots, groups.len()),
            KeyIndex::Hashed(_, None) => RowLists::default(),
        };
        let rows = match (rows, &self.indexed_rows) {
            (Some(order), Some(indexed)) => Some(gather_values(indexed, &order)),
            (order, indexed) => order.or_else(|| indexed.clone()),
        };
        (RowLists { starts, rows }, prefix_counts)
    }

    /// Which probe rows have a key that the table has.
    pub fn contains(&self, keys: &[Key], rows: usize) -> BooleanBuffer {
        let mask = match &self.index {
            KeyIndex::Dense(bitmap, _) => bitmap.contains(&keys[0]),
            KeyIndex::Hashed(groups, _) => groups.contains(keys, rows),
        };
        and_valid(mask, can_match(keys, &self.null_safe).as_ref())
    }

    pub fn find(&self, keys: &[Key], rows: usize) -> Found {
        let (found, slots) = match &self.index {
            KeyIndex::Dense(bitmap, _) => {
                let found = set_rows(&self.contains(keys, rows));
                let key =
                    if found.len() == rows { keys[0].clone() } else { keys[0].gather(&found) };
                let mut slots = vec![0; found.len()];
                bitmap.rank(&self.lists_and_counts().1, &key, &mut slots);
                (found, slots)
            }
            // A key that must not be NULL is not NULL in any group, so it finds none.
            KeyIndex::Hashed(groups, _) => return Found::at(groups.find(keys, rows)),
        };
        Found { rows: found, slots, cursor: (0, 0) }
    }

    /// About a batch of the pairs that are left, or none. A probe row is passed over if `settled`
    /// says so, given that row and the first build row that it has left.
    pub fn next_pairs(&self, found: &mut Found, settled: impl Fn(u32, u32) -> bool) -> Pairs {
        let lists = self.lists();
        let mut pairs = Pairs::default();
        if let Some(starts) = &lists.starts {
            pairs.probe.reserve(BATCH_ROWS);
            pairs.build.reserve(BATCH_ROWS);
            let (mut place, mut taken) = found.cursor;
            while place < found.rows.len() && pairs.probe.len() < BATCH_ROWS {
                let (row, slot) = (found.rows[place], found.slots[place] as usize);
                let (start, end) = (starts[slot] + taken, starts[slot + 1]);
                let first = lists.rows.as_ref().map_or(start, |rows| rows[start as usize]);
                let stop =
                    if settled(row, first) { start } else { end.min(start + BATCH_ROWS as u32) };
                pairs.build.extend(start..stop);
                pairs.probe.resize(pairs.build.len(), row);
                (place, taken) = if start < stop && stop < end {
                    (place, stop - starts[slot])
                } else {
                    (place + 1, 0)
                };
            }
            found.cursor = (place, taken);
        } else {
            pairs = Pairs {
                probe: std::mem::take(&mut found.rows),
                build: std::mem::take(&mut found.slots),
            };
        }
        if let Some(rows) = &lists.rows {
            pairs.build = gather_values(rows, &pairs.build);
        }
        pairs
    }
}

/// The rows that have a value for each key that needs one, unless all rows have.
fn can_match(keys: &[Key], null_safe: &[bool]) -> Option<NullBuffer> {
    let strict = keys.iter().zip(null_safe).filter(|(_, null_safe)| !**null_safe);
    strict.fold(None, |nulls, (key, _)| NullBuffer::union(nulls.as_ref(), key.nulls.as_ref()))
}
