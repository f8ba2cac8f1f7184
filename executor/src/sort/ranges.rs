//! Cuts stored rows into ranges of their keys, at boundaries taken from a sample.

use std::sync::Arc;

use skep_types::{Batch, Result};

use super::Order;
use crate::kernels::{compact, concat_batches, gather_batch, pick};
use crate::keys::{SortKeys, ordinals};
use crate::step::Step;
use crate::storage::{Piece, partition, partition_count, total_rows};

/// The least that are worth a thread, and the most that sort within the cache.
const ROWS_PER_RANGE: (usize, usize) = (1 << 13, 1 << 16);
const SAMPLES_PER_RANGE: usize = 64;

/// Some rows, in the order in which they arrived.
pub struct KeyRange {
    pub pieces: Vec<Piece>,
    /// Their keys are equal, so they are sorted already, however many they are.
    pub all_tie: bool,
}

/// The ranges in order. None is empty.
pub fn key_ranges(step: &Arc<Step>, pieces: Vec<Piece>, order: &Order) -> Result<Vec<KeyRange>> {
    let unordered = order.positions.is_empty();
    let rows =
        (total_rows(&pieces) / step.runtime.threads).clamp(ROWS_PER_RANGE.0, ROWS_PER_RANGE.1);
    let count = if unordered { 1 } else { partition_count(step, &pieces, rows, 4) };
    let mut partitions = vec![pieces];
    if count > 1 {
        let boundaries = boundaries(step, &partitions[0], order, count)?;
        let firsts = ordinals(&boundaries.keys[0], order.directions[0]);
        // Odd partitions take the rows that equal a boundary, and even ones those between.
        let route = |batch: &Batch| {
            let keys = order.keys(batch)?;
            let rows = ordinals(&keys.keys[0], order.directions[0]).into_iter().enumerate();
            let partitions = rows.map(|(row, first)| {
                let mut low = firsts.partition_point(|boundary| *boundary < first);
                if firsts.get(low) == Some(&first) {
                    let mut high = firsts.partition_point(|boundary| *boundary <= first);
                    while low < high {
                        let middle = (low + high) / 2;
                        match keys.compare_rows(row, &boundaries, middle) {
                            std::cmp::Ordering::Less => high = middle,
                            std::cmp::Ordering::Equal => return 2 * middle as u32 + 1,
                            std::cmp::Ordering::Greater => low = middle + 1,
                        }
                    }
                }
                2 * low as u32
            });
            Ok(partitions.collect())
        };
        partitions = partition(step, partitions.remove(0), 2 * firsts.len() + 1, &route)?;
    }
    let ranges = partitions.into_iter().enumerate().filter(|(_, pieces)| !pieces.is_empty());
    Ok(ranges
        .map(|(index, pieces)| KeyRange { pieces, all_tie: unordered || index % 2 == 1 })
        .collect())
}

/// Fewer than `count` distinct keys, in order, with about as many rows between each two.
fn boundaries<'a>(
    step: &Step,
    pieces: &[Piece],
    order: &'a Order,
    count: usize,
) -> Result<SortKeys<'a>> {
    let stride = (total_rows(pieces) / (count * SAMPLES_PER_RANGE)).max(1);
    let samples = step.runtime.parallel(pieces.iter().zip(0..).collect(), &|(piece, seed)| {
        // Random places, so that rows which repeat in a pattern are sampled fairly.
        let mut random = fastrand::Rng::with_seed(seed);
        let rows = (0..piece.rows).step_by(stride).map(|start| start + random.usize(..stride));
        let rows: Vec<u32> = rows.filter(|row| *row < piece.rows).map(|row| row as u32).collect();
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
