//! Lets threads fill one array, in which each row has a *place*, without locks and in the rows' order.
//!
//! The places are cut into stripes, each of which one thread fills. The rows are first dealt to the
//! stripes, a block at a time: with stripes of 100 places, the rows at 250, 30, 270 and 10 become
//! `(1, 30) (3, 10) | | (0, 250) (2, 270)`. A block that lies in one stripe is left as it is.

use parking_lot::Mutex;
use skep_types::BATCH_ROWS;
use skep_types::simd::vectorized;

use crate::pool;

/// Fewer rows than this are done sooner than another thread is woken.
const ROWS_PER_THREAD: usize = 1 << 14;

/// The least and the most. Many are dealt to as quickly as few, and each is filled within the cache.
const STRIPES: (usize, usize) = (64, 256);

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

    /// For an array of `length` items, each of which stands for `1 << shift` places.
    pub fn deal(&self, length: usize, shift: u32) -> Dealt<'_> {
        let wanted = if self.threads == 1 { 1 } else { self.threads.clamp(STRIPES.0, STRIPES.1) };
        let stripe_length = length.div_ceil(wanted).next_power_of_two();
        let (count, shift) = (length.div_ceil(stripe_length), shift + stripe_length.ilog2());
        let stripe_of = |place: u32| (u64::from(place) >> shift) as usize;
        let blocks = self.of_rows.chunks(BATCH_ROWS).zip(&self.blocks);
        let hands = map(self.threads, blocks, |(places, block)| {
            if stripe_of(block.least) == stripe_of(block.greatest) {
                return Hand::Whole(stripe_of(block.least));
            }
            let mut ends = vec![0; count];
            places.iter().for_each(|&place| ends[stripe_of(place)] += 1);
            ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            let mut rows = vec![(0, 0); places.len()];
            for (&place, row) in places.iter().zip(0..) {
                let end: &mut u32 = &mut ends[stripe_of(place)];
                rows[*end as usize] = (row, place);
                *end += 1;
            }
            Hand::Mixed { rows, ends }
        });
        Dealt { places: self, stripe_length, hands }
    }
}

/// The rows, by their stripes.
pub struct Dealt<'a> {
    places: &'a Places,
    stripe_length: usize,
    /// One for each block.
    hands: Vec<Hand>,
}

enum Hand {
    /// All its rows are in this stripe.
    Whole(usize),
    /// Its rows with their places, in the order of the stripes, and where each stripe's end.
    Mixed { rows: Vec<(u32, u32)>, ends: Vec<u32> },
}

impl Dealt<'_> {
    /// Cuts the array into its stripes.
    pub fn stripes<'a, T>(
        &'a self,
        items: &'a mut [T],
    ) -> impl Iterator<Item = (&'a mut [T], Stripe<'a>)> {
        items.chunks_mut(self.stripe_length).enumerate().map(move |(number, own)| {
            (own, Stripe { dealt: self, number, first: number * self.stripe_length })
        })
    }
}

pub struct Stripe<'a> {
    dealt: &'a Dealt<'a>,
    number: usize,
    /// Where its items begin among all.
    pub first: usize,
}

impl Stripe<'_> {
    /// Calls `visit` with each of its rows, in order, and that row's place.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(u32, u32)) {
        let Dealt { places, hands, .. } = self.dealt;
        for (index, (places, hand)) in places.of_rows.chunks(BATCH_ROWS).zip(hands).enumerate() {
            let start = (index * BATCH_ROWS) as u32;
            match hand {
                Hand::Whole(stripe) if *stripe == self.number => {
                    places.iter().zip(start..).for_each(|(&place, row)| visit(row, place));
                }
                Hand::Whole(_) => {}
                Hand::Mixed { rows, ends } => {
                    let from = self.number.checked_sub(1).map_or(0, |before| ends[before]);
                    let own = &rows[from as usize..ends[self.number] as usize];
                    own.iter().for_each(|&(row, place)| visit(start + row, place));
                }
            }
        }
    }
}
