//! Lets threads fill one array, in which each row has a *place*, without locks and in the rows' order.
//!
//! Each thread owns a stripe of the places and picks out the rows that fall in it. Picking costs
//! far less than filling does, and nothing where the rows are clustered by their places.

use std::ops::Range;

use parking_lot::Mutex;
use skep_types::BATCH_ROWS;
use skep_types::simd::{test_each, vectorized};

use crate::kernels::set_rows;
use crate::pool;

/// Fewer rows than this are done sooner than another thread is woken.
const ROWS_PER_THREAD: usize = 1 << 15;

/// How many of a pool's `threads` to use for so many rows.
pub fn threads_for(rows: usize, threads: usize) -> usize {
    (rows / ROWS_PER_THREAD).clamp(1, threads)
}

/// Maps `items` in order. With more than one thread, those of the pool that are free join in.
pub fn map<T: Send, R: Send>(
    threads: usize,
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if threads == 1 {
        return items.map(work).collect();
    }
    let cells = Vec::from_iter(items.map(|item| Mutex::new((Some(item), None))));
    pool::for_each(cells.len(), &|index| {
        let mut cell = cells[index].lock();
        cell.1 = cell.0.take().map(&work);
    });
    cells.into_iter().filter_map(|cell| cell.into_inner().1).collect()
}

pub struct Places {
    pub of_rows: Vec<u32>,
    blocks: Vec<Block>,
    pub threads: usize,
}

/// Of a batch of rows.
struct Block {
    least: u32,
    greatest: u32,
    is_sorted: bool,
}

impl Places {
    /// `compute` gives the places of the rows from a given one on.
    pub fn new(rows: usize, threads: usize, compute: impl Fn(usize, &mut [u32]) + Sync) -> Self {
        let mut of_rows = vec![0; rows];
        let blocks = map(threads, of_rows.chunks_mut(BATCH_ROWS).enumerate(), |(index, places)| {
            compute(index * BATCH_ROWS, places);
            vectorized(
                #[inline(always)]
                || Block {
                    least: places.iter().copied().fold(u32::MAX, u32::min),
                    greatest: places.iter().copied().fold(0, u32::max),
                    is_sorted: places
                        .iter()
                        .zip(&places[1..])
                        .fold(true, |is, (a, b)| is & (a <= b)),
                },
            )
        });
        Self { of_rows, blocks, threads }
    }

    pub fn is_sorted(&self) -> bool {
        self.blocks.iter().all(|block| block.is_sorted)
            && self.blocks.is_sorted_by(|before, after| before.greatest <= after.least)
    }

    /// Cuts `items`, each of which stands for `1 << shift` places, into a stripe for each thread.
    pub fn stripes<'a, T>(
        &'a self,
        items: &'a mut [T],
        shift: u32,
    ) -> impl Iterator<Item = (&'a mut [T], Stripe<'a>)> {
        let length = items.len().div_ceil(self.threads).max(1);
        items.chunks_mut(length).enumerate().map(move |(index, own)| {
            let (first, end) = (index * length, index * length + own.len());
            let range = (first as u64) << shift..(end as u64) << shift;
            (own, Stripe { places: self, first, range })
        })
    }
}

pub struct Stripe<'a> {
    places: &'a Places,
    /// Where its items begin among all.
    pub first: usize,
    range: Range<u64>,
}

impl Stripe<'_> {
    /// Calls `visit` with each of its rows, in order, and that row's place.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(u32, u32)) {
        let Places { of_rows, blocks, .. } = self.places;
        let (low, high) =
            (self.range.start as u32, (self.range.end - 1).min(u32::MAX.into()) as u32);
        for (index, (places, block)) in of_rows.chunks(BATCH_ROWS).zip(blocks).enumerate() {
            let start = (index * BATCH_ROWS) as u32;
            if low <= block.least && block.greatest <= high {
                places.iter().zip(start..).for_each(|(&place, row)| visit(row, place));
            } else if low <= block.greatest && block.least <= high {
                let own =
                    set_rows(&test_each(places, |place| place.wrapping_sub(low) <= high - low));
                own.into_iter().for_each(|row| visit(start + row, places[row as usize]));
            }
        }
    }
}
