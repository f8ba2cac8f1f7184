//! Cuts stored rows into ranges of their keys, at boundaries taken from a sample.
//!
//! The sample must fit in memory too, so wide keys give few boundaries. A range that turns out too
//! large is cut again.

use std::sync::Arc;

use skep_types::{Batch, Result};

use super::order::{KeyRange, Order};
use crate::kernels::{batch_bytes, compact, concat_batches, gather_batch, pick};
use crate::keys::{SortKeys, leading_digits, ordinals};
use crate::step::Step;
use crate::storage::{MOST_PARTITIONS, Piece, partition, partition_count, total_bytes, total_rows};

/// The least that are worth a thread, and the most that sort within the cache.
const ROWS_PER_RANGE: (usize, usize) = (1 << 13, 1 << 16);
/// The least, for wide keys, and the usual number.
const SAMPLES_PER_RANGE: (usize, usize) = (4, 64);
/// Sorting a range takes this many times its size.
const EXPANSION: usize = 4;
/// A sample or a range may take this much, however small the budget.
const LEAST_BYTES: usize = 1 << 20;

/// The ranges in order. None is empty.
pub fn key_ranges(step: &Arc<Step>, pieces: Vec<Piece>, order: &Order) -> Result<Vec<KeyRange>> {
    if order.positions.is_empty() {
        return Ok(Vec::from_iter(
            (!pieces.is_empty()).then(|| KeyRange { pieces, all_tie: true }),
        ));
    }
    let rows =
        (total_rows(&pieces) / step.runtime.threads).clamp(ROWS_PER_RANGE.0, ROWS_PER_RANGE.1);
    let count = partition_count(step, &pieces, rows, EXPANSION);
    let most_bytes = step.working_share().max(LEAST_BYTES);
    let (mut ranges, mut pending) = (Vec::new(), cut(step, pieces, order, count)?);
    pending.reverse();
    while let Some(range) = pending.pop() {
        let bytes = total_bytes(&range.pieces);
        if range.all_tie || bytes <= most_bytes {
            ranges.push(range);
            continue;
        }
        // This ends, since the rows that equal a boundary always leave the range.
        let count = (bytes * EXPANSION).div_ceil(most_bytes).min(MOST_PARTITIONS);
        pending.extend(cut(step, range.pieces, order, count)?.into_iter().rev());
    }
    Ok(ranges)
}

/// Cuts once, into about `count` ranges or fewer.
fn cut(step: &Arc<Step>, pieces: Vec<Piece>, order: &Order, count: usize) -> Result<Vec<KeyRange>> {
    let mut partitions = vec![pieces];
    if count > 1 {
        let boundaries = boundaries(step, &partitions[0], order, count)?;
        let firsts = ordinals(&boundaries.keys[0], order.directions[0]);
        let is_clear = firsts.is_sorted_by(|a, b| a < b);
        let leading = leading_digits(&boundaries, firsts.len());
        let route = |batch: &Batch| {
            let keys = order.keys(batch)?;
            Ok(if is_clear {
                let numbers = ordinals(&keys.keys[0], order.directions[0]);
                places((&keys, numbers), (&boundaries, &firsts))
            } else {
                places((&keys, leading_digits(&keys, batch.rows)), (&boundaries, &leading))
            })
        };
        partitions = partition(step, partitions.remove(0), 2 * firsts.len() + 1, &route)?;
    }
    let ranges = partitions.into_iter().enumerate().filter(|(_, pieces)| !pieces.is_empty());
    Ok(ranges.map(|(index, pieces)| KeyRange { pieces, all_tie: index % 2 == 1 }).collect())
}

/// Each row's partition. Odd ones take the rows that equal a boundary, and even ones those between.
/// Rows and boundaries come with numbers that order them, except where those tie.
fn places<T: Ord>(
    (keys, numbers): (&SortKeys, Vec<T>),
    (boundaries, marks): (&SortKeys, &[T]),
) -> Vec<u32> {
    let places = numbers.into_iter().enumerate().map(|(row, number)| {
        let mut low = marks.partition_point(|mark| *mark < number);
        if marks.get(low) == Some(&number) {
            let mut high = marks.partition_point(|mark| *mark <= number);
            while low < high {
                let middle = (low + high) / 2;
                match keys.compare_rows(row, boundaries, middle) {
                    std::cmp::Ordering::Less => high = middle,
                    std::cmp::Ordering::Equal => return 2 * middle as u32 + 1,
                    std::cmp::Ordering::Greater => low = middle + 1,
                }
            }
        }
        2 * low as u32
    });
    places.collect()
}

/// How many keys to sample, if `wanted` would take too much memory.
fn sample_size(step: &Step, pieces: &[Piece], order: &Order, wanted: usize) -> Result<usize> {
    let most_bytes = (step.working_share() * step.runtime.threads).max(LEAST_BYTES);
    let (rows, bytes) = (total_rows(pieces), total_bytes(pieces));
    let widest = pieces.iter().max_by_key(|piece| piece.bytes / piece.rows.max(1));
    let Some(widest) = widest.filter(|_| wanted.min(rows) * (bytes / rows) > most_bytes) else {
        return Ok(wanted);
    };
    let key_bytes = batch_bytes(&pick(&widest.load()?, &order.positions)) / widest.rows.max(1);
    Ok(wanted.min(most_bytes / key_bytes.min(bytes / rows).max(1)).max(SAMPLES_PER_RANGE.0))
}

/// At least one and fewer than `count` distinct keys, in order, with about as many rows between each two.
fn boundaries<'a>(
    step: &Step,
    pieces: &[Piece],
    order: &'a Order,
    count: usize,
) -> Result<SortKeys<'a>> {
    let size = sample_size(step, pieces, order, count * SAMPLES_PER_RANGE.1)?;
    let count = count.min(size / SAMPLES_PER_RANGE.0).max(2);
    // One row of each stretch, at random, so that rows which repeat in a pattern are sampled fairly.
    let (total, mut random) = (total_rows(pieces), fastrand::Rng::with_seed(0));
    let stride = total.div_ceil(size);
    let stretches = (0..total).step_by(stride);
    let mut places =
        stretches.map(|start| random.usize(start..total.min(start + stride))).peekable();
    let (mut sampled, mut start) = (Vec::new(), 0);
    for piece in pieces {
        let own = std::iter::from_fn(|| places.next_if(|place| *place < start + piece.rows));
        let rows: Vec<u32> = own.map(|place| (place - start) as u32).collect();
        sampled.extend((!rows.is_empty()).then_some((piece, rows)));
        start += piece.rows;
    }
    let samples = step.runtime.parallel(sampled, &|(piece, rows)| {
        compact(gather_batch(&pick(&piece.load()?, &order.positions), &rows)?)
    })?;
    let sample = concat_batches(samples)?;
    let all: Vec<usize> = (0..order.positions.len()).collect();
    let keys =
        SortKeys { keys: crate::keys::Key::all(&sample, &all)?, directions: &order.directions };
    let sorted = keys.sorted_rows(sample.rows);
    let mut chosen: Vec<u32> =
        (1..count).filter_map(|i| sorted.get(i * sorted.len() / count).copied()).collect();
    chosen.dedup_by(|a, b| keys.compare_rows(*a as usize, &keys, *b as usize).is_eq());
    Ok(SortKeys { keys: keys.keys.iter().map(|key| key.gather(&chosen)).collect(), ..keys })
}
