//! For `row_number() <= n` and the like: drops the late rows of each partition before they are stored.
//!
//! A row that has `n` better ones before it is dropped at once. But in a log that is in the order of
//! time, each row is the latest of its user when it arrives. So a thread holds its rows for a while,
//! and sweeps out those that later ones have overtaken.

use skep_dag::RankLimit;
use skep_types::encoded::EncodedBatch;
use skep_types::{BATCH_ROWS, Batch, Result};

use super::sorted::WindowOrder;
use crate::groups::{EncodedGroups, GroupTable};
use crate::kernels::{batch_bytes, compact, gather_values, in_plain_parts, shares_arrays};
use crate::keys::{Key, Leading, SortKeys, leading_digits, ordinals};
use crate::pipeline::{Flow, SinkWriter};
use crate::position::Position;
use crate::sort::{Cutoffs, only};
use crate::step::Reservation;
use crate::storage::Piece;
use crate::storing::Storing;

const LEAST_SWEPT_ROWS: usize = 8 * BATCH_ROWS;
/// If nearly each of this many rows began a partition, the rest are stored untested.
const JUDGED_ROWS: usize = 1 << 20;

pub struct FirstRanks<'a> {
    order: &'a WindowOrder,
    limit: usize,
    storing: &'a Storing,
    partitions: EncodedGroups,
    /// Most rows of the last batch were dropped, so it pays to try the first key alone.
    is_selective: bool,
    cutoffs: Cutoffs<Leading>,
    /// Since `partitions` was new.
    seen_rows: usize,
    held: Vec<Held>,
    held_rows: usize,
    held_bytes: usize,
    next_sweep: usize,
    reservation: Reservation,
}

struct Held {
    position: Position,
    batch: Batch,
    bytes: usize,
    partitions: Vec<u32>,
    numbers: Vec<Leading>,
}

impl Held {
    fn only(self, rows: &[u32]) -> Result<Self> {
        let batch = compact(only(self.batch, rows)?)?;
        Ok(Self {
            position: self.position,
            bytes: batch_bytes(&batch) + rows.len() * (size_of::<Leading>() + size_of::<u32>()),
            batch,
            partitions: gather_values(&self.partitions, rows),
            numbers: gather_values(&self.numbers, rows),
        })
    }
}

impl<'a> FirstRanks<'a> {
    pub fn new(order: &'a WindowOrder, RankLimit(limit): RankLimit, storing: &'a Storing) -> Self {
        let limit = limit.max(1) as usize;
        Self {
            order,
            limit,
            storing,
            partitions: GroupTable::new(storing.step.working_share() / 4).into(),
            is_selective: false,
            cutoffs: Cutoffs::new(limit, Leading::MAX),
            seen_rows: 0,
            held: Vec::new(),
            held_rows: 0,
            held_bytes: 0,
            next_sweep: LEAST_SWEPT_ROWS,
            reservation: storing.step.reserve(0),
        }
    }

    fn hold(&mut self, held: Held) {
        self.held_rows += held.batch.rows;
        self.held_bytes += held.bytes;
        self.held.push(held);
    }

    fn take_held(&mut self) -> Vec<Held> {
        (self.held_rows, self.held_bytes) = (0, 0);
        std::mem::take(&mut self.held)
    }

    /// A batch is copied only if that frees a third of it.
    fn sweep(&mut self) -> Result<()> {
        for held in self.take_held() {
            match self.cutoffs.survivors(&held.numbers, &held.partitions) {
                rows if rows.is_empty() => {}
                rows if 3 * rows.len() > 2 * held.batch.rows => self.hold(held),
                rows => self.hold(held.only(&rows)?),
            }
        }
        self.next_sweep = self.held_rows + LEAST_SWEPT_ROWS.max(self.held_rows / 2);
        Ok(())
    }

    fn store(&mut self) -> Result<()> {
        for Held { position, batch, partitions, numbers, .. } in self.take_held() {
            let rows = self.cutoffs.survivors(&numbers, &partitions);
            if !rows.is_empty() {
                self.storing.pile.add(Piece::keep(
                    &self.storing.step,
                    only(batch, &rows)?,
                    position,
                )?);
            }
        }
        self.next_sweep = LEAST_SWEPT_ROWS;
        Ok(())
    }

    fn add(&mut self, mut batch: EncodedBatch, position: Position) -> Result<()> {
        let Storing { step, pile, .. } = self.storing;
        if self.seen_rows >= JUDGED_ROWS && self.partitions.len() > self.seen_rows / 10 * 9 {
            self.store()?;
            pile.add(Piece::keep(step, batch.to_plain()?, position)?);
            return Ok(());
        }
        let (order, first, all) = (&self.order.order, self.order.partition_keys, batch.rows);
        self.seen_rows += all;
        let keys = batch.pick_columns(&order.positions[..first]);
        let mut partitions = self.partitions.assign(keys)?;
        if self.is_selective {
            let key = Key::new(&batch.columns[order.positions[first]].to_array()?)?;
            let numbers = ordinals(&key, order.directions[first]);
            let rows = self.cutoffs.rows_where(&numbers, &partitions, |n, c| *n <= c.ordinal());
            (batch, partitions) = (batch.pick_rows(&rows)?, gather_values(&partitions, &rows));
        }
        let batch = batch.to_plain()?;
        let keys = Key::all(&batch, &order.positions[first..])?;
        let numbers =
            leading_digits(&SortKeys { keys, directions: &order.directions[first..] }, batch.rows);
        let rows = self.cutoffs.admit_by_group(&numbers, &partitions, self.partitions.len());
        self.is_selective = rows.len() < all / 4;
        if !rows.is_empty() {
            self.hold(Held { position, batch, bytes: 0, partitions, numbers }.only(&rows)?);
        }
        let (known, most) =
            (self.partitions.memory() + self.cutoffs.memory(), step.working_share() / 2);
        self.reservation.resize(known + self.held_bytes);
        if known > most {
            self.store()?;
            *self = Self::new(self.order, RankLimit(self.limit as u64), self.storing);
        } else if self.held_bytes > most {
            self.store()?;
        } else if self.held_rows > self.next_sweep {
            self.sweep()?;
        }
        Ok(())
    }
}

impl SinkWriter for FirstRanks<'_> {
    fn push(&mut self, batch: Batch, position: Position) -> Flow {
        self.push_encoded(batch.into(), position, self.storing.step.batch_bytes())
    }

    fn push_encoded(&mut self, batch: EncodedBatch, position: Position, most: usize) -> Flow {
        self.storing.widening.apply_encoded_in_parts(batch, most, &mut |batch| match shares_arrays(
            &batch,
        ) {
            true => in_plain_parts(batch, most, &mut |part| Ok(self.add(part.into(), position)?)),
            false => Ok(self.add(batch, position)?),
        })
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.store()
    }
}
