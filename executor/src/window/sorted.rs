//! Brings rows into the order of a window, and finds where its partitions and ties begin.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use skep_dag::{Comparison, Expr, SortKey};
use skep_types::function::Runs;
use skep_types::{BATCH_ROWS, Batch, Result};

use crate::expr::Widening;
use crate::groups::GroupTable;
use crate::kernels::{and_valid, compact, concat_batches, pick};
use crate::keys::{Direction, Key, Values, compare};
use crate::sort::Order;
use crate::step::{Reservation, Step};
use crate::storage::{Piece, hash_route, load_all, partition, partition_count};

const ROWS_PER_PARTITION: usize = 1 << 15;

/// The PARTITION BY keys and then the ORDER BY keys.
pub struct WindowOrder {
    pub order: Order,
    pub partition_keys: usize,
    /// How many keys tell runs of ties apart: all, or only the partition's if nothing asks for ties.
    pub compared_keys: usize,
}

/// In what order a sort leaves the partitions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PartitionOrder {
    ByKeys,
    /// Numbering them as they come is faster than sorting their keys.
    Any,
}

pub struct SortedRows {
    /// As they were stored.
    pub rows: Batch,
    pub order: Vec<u32>,
    /// The place in `order` at which each window partition begins, and then the end.
    pub partitions: Vec<usize>,
    /// Likewise for each run of rows that tie.
    pub peers: Vec<usize>,
    /// The first ORDER BY key, as it was stored.
    pub first_key: Option<ArrayRef>,
    _reservation: Reservation,
}

impl WindowOrder {
    pub fn new(
        partition_by: &[Expr],
        order_by: &[SortKey],
        widening: &mut Widening,
        step: &Step,
    ) -> Result<Self> {
        let mut positions = widening.add(step.runtime.compiler(), partition_by)?;
        let mut directions = vec![Direction::default(); positions.len()];
        let within = Order::new(order_by, widening, step)?;
        positions.extend(within.positions);
        directions.extend(within.directions);
        let (partition_keys, compared_keys) = (partition_by.len(), positions.len());
        Ok(Self { order: Order { positions, directions }, partition_keys, compared_keys })
    }

    pub fn partition_positions(&self) -> &[usize] {
        &self.order.positions[..self.partition_keys]
    }

    pub fn compared_positions(&self) -> &[usize] {
        &self.order.positions[..self.compared_keys]
    }

    /// [`Self::partition`], for pieces in which each partition's rows follow each other.
    pub fn cut_grouped(&self, step: &Arc<Step>, pieces: Vec<Piece>) -> Result<Vec<Vec<Piece>>> {
        let is_full = |(rows, bytes): (usize, usize), times: usize| {
            rows >= times * ROWS_PER_PARTITION / 4 || bytes >= times * step.working_share() / 32
        };
        let mut runs: Vec<(Vec<Piece>, (usize, usize))> = Vec::new();
        for piece in pieces {
            let begins_run = match runs.last().and_then(|(run, size)| Some((run.last()?, *size))) {
                Some((last, size)) if is_full(size, 1) && last.position != piece.position => {
                    let before = self.last_keys(&last.load()?)?;
                    self.run_begins(Some(before), &piece.load()?.slice(0, 1))?[0].value(0)
                }
                earlier => earlier.is_none(),
            };
            runs.extend(begins_run.then(Default::default));
            if let Some((run, (rows, bytes))) = runs.last_mut() {
                (*rows, *bytes) = (*rows + piece.rows, *bytes + piece.bytes);
                run.push(piece);
            }
        }
        let mut sets = Vec::new();
        for (run, size) in runs {
            sets.extend(if is_full(size, 16) { self.partition(step, run)? } else { vec![run] });
        }
        Ok(sets)
    }

    /// Sets of whole window partitions. None is empty.
    pub fn partition(&self, step: &Arc<Step>, pieces: Vec<Piece>) -> Result<Vec<Vec<Piece>>> {
        let keys = self.partition_positions();
        let count =
            if keys.is_empty() { 1 } else { partition_count(step, &pieces, ROWS_PER_PARTITION, 6) };
        let mut partitions = partition(step, pieces, count, &hash_route(keys, count))?;
        partitions.retain(|pieces| !pieces.is_empty());
        Ok(partitions)
    }

    pub fn sort(
        &self,
        step: &Arc<Step>,
        pieces: Vec<Piece>,
        partitions: PartitionOrder,
    ) -> Result<SortedRows> {
        let (rows, _reservation) = load_all(step, pieces)?;
        let (mut keys, mut partition_keys) = (self.order.keys(&rows)?, self.partition_keys);
        let is_number = matches!(
            &keys.keys[..partition_keys],
            [] | [Key { values: Values::Narrow(_) | Values::Long(_), .. }]
        );
        if partitions == PartitionOrder::Any && !is_number {
            let numbers = numbered(&keys.keys[..partition_keys], rows.rows);
            keys.keys.splice(..partition_keys, [numbers]);
            (keys.directions, partition_keys) = (&keys.directions[partition_keys - 1..], 1);
        }
        let order = keys.sorted_rows(rows.rows);
        let compared = &keys.keys[..partition_keys + self.compared_keys - self.partition_keys];
        let sorted: Vec<Key> = compared.iter().map(|key| key.gather(&order)).collect();
        let [partitions, peers] = changes(&sorted, partition_keys, rows.rows).map(|changes| {
            let mut starts = Vec::with_capacity(changes.count_set_bits() + 2);
            let inner = changes.set_indices().map(|row| row + 1);
            starts.extend(std::iter::once(0).chain(inner).chain([rows.rows]));
            starts
        });
        let first_key =
            self.order.positions.get(self.partition_keys).map(|&key| rows.columns[key].clone());
        Ok(SortedRows { rows, order, partitions, peers, first_key, _reservation })
    }

    /// The keys of the last of `rows`, without the rest of that row, which may be large.
    pub fn last_keys(&self, rows: &Batch) -> Result<Batch> {
        compact(pick(rows, self.compared_positions()).slice(rows.rows - 1, 1))
    }

    /// Which of some sorted rows begin a partition, and which a run of ties.
    pub fn run_begins(
        &self,
        previous_keys: Option<Batch>,
        rows: &Batch,
    ) -> Result<[BooleanBuffer; 2]> {
        let (is_first, keys) = (previous_keys.is_none(), pick(rows, self.compared_positions()));
        let both = concat_batches(vec![previous_keys.unwrap_or_else(|| keys.slice(0, 1)), keys])?;
        let keys = both.columns.iter().map(|key| Key::new(key)).collect::<Result<Vec<_>>>()?;
        let first_row = BooleanBuffer::collect_bool(rows.rows, |row| is_first && row == 0);
        Ok(changes(&keys, self.partition_keys, both.rows).map(|changes| &changes | &first_row))
    }
}

/// For each row but the last, whether the next is of another partition, and whether it does not tie.
fn changes(keys: &[Key], partition_keys: usize, rows: usize) -> [BooleanBuffer; 2] {
    let add = |changes: BooleanBuffer, key: &Key| &changes | &differs_from_next(key);
    let (partition_keys, order_keys) = keys.split_at(partition_keys);
    let partitions = partition_keys.iter().fold(BooleanBuffer::new_unset(rows - 1), add);
    [partitions.clone(), order_keys.iter().fold(partitions, add)]
}

/// A number for each distinct row of `keys`.
fn numbered(keys: &[Key], rows: usize) -> Key {
    let (mut table, mut numbers) = (GroupTable::for_lookups(0), Vec::with_capacity(rows));
    for start in (0..rows).step_by(BATCH_ROWS) {
        let count = BATCH_ROWS.min(rows - start);
        let own: Vec<Key> = keys.iter().map(|key| key.slice(start, count)).collect();
        numbers.extend(table.assign(&own, count).into_iter().map(|number| number as i32));
    }
    Key { values: Values::Narrow(numbers.into()), nulls: None }
}

impl SortedRows {
    pub fn runs(&self) -> Runs<'_> {
        Runs {
            rows: 0..self.order.len(),
            partitions: &self.partitions,
            peers: &self.peers,
            keys_before: 0,
        }
    }
}

fn differs_from_next(key: &Key) -> BooleanBuffer {
    let length = key.len() - 1;
    let (this, next) = (key.slice(0, length), key.slice(1, length));
    let differs = compare(Comparison::NotEqual, &this, &next);
    let valid = |key: &Key| and_valid(BooleanBuffer::new_set(length), key.nulls.as_ref());
    let (this_valid, next_valid) = (valid(&this), valid(&next));
    &(&differs & &this_valid) | &(&this_valid ^ &next_valid)
}
