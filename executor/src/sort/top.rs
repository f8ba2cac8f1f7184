//! One thread's part of ORDER BY with a LIMIT: it keeps only the rows that may be among the first.

use skep_types::simd::test_each;
use skep_types::{BATCH_ROWS, Batch, Result};

use super::cutoff::Cutoffs;
use super::order::Order;
use crate::kernels::{batch_bytes, compact, concat_batches, filter, gather_batch, pick};
use crate::keys::{Key, Leading, SortKeys, leading_digits, ordinals};
use crate::pipeline::{Flow, SinkWriter};
use crate::position::Position;
use crate::step::Reservation;
use crate::storage::Piece;
use crate::storing::Storing;

pub struct TopRows<'a> {
    order: &'a Order,
    limit: usize,
    storing: &'a Storing,
    /// By the start of the first key, and for the rows that pass, by more of their keys.
    cutoffs: (Cutoffs<i64>, Cutoffs<Leading>),
    kept: Vec<(Position, Batch)>,
    rows: usize,
    bytes: usize,
    reservation: Reservation,
}

impl<'a> TopRows<'a> {
    pub fn new(order: &'a Order, limit: usize, storing: &'a Storing) -> Self {
        let cutoffs = (Cutoffs::new(limit, i64::MAX), Cutoffs::new(limit, Leading::MAX));
        let reservation = storing.step.reserve(0);
        Self { order, limit, storing, cutoffs, kept: Vec::new(), rows: 0, bytes: 0, reservation }
    }

    fn keep(&mut self, position: Position, batch: Batch) -> Result<()> {
        if batch.rows > 0 {
            let batch = compact(batch)?;
            self.rows += batch.rows;
            self.bytes += batch_bytes(&batch);
            self.reservation.resize(self.bytes);
            self.kept.push((position, batch));
        }
        Ok(())
    }

    fn take_kept(&mut self) -> Vec<(Position, Batch)> {
        (self.rows, self.bytes) = (0, 0);
        std::mem::take(&mut self.kept)
    }

    /// Leaves the first `limit` rows, each in its own batch, which knows its place among ties.
    fn trim(&mut self) -> Result<()> {
        if self.rows <= self.limit {
            return Ok(());
        }
        let mut kept = self.take_kept();
        kept.sort_by_key(|(position, _)| *position);
        let keys = concat_batches(
            kept.iter().map(|(_, batch)| pick(batch, &self.order.positions)).collect(),
        )?;
        let columns = keys.columns.iter().map(|key| Key::new(key)).collect::<Result<_>>()?;
        let sorted =
            SortKeys { keys: columns, directions: &self.order.directions }.sorted_rows(keys.rows);
        let mut wanted = vec![false; keys.rows];
        sorted[..self.limit].iter().for_each(|&row| wanted[row as usize] = true);
        let mut wanted = &wanted[..];
        for (position, batch) in kept {
            let own;
            (own, wanted) = wanted.split_at(batch.rows);
            if own.contains(&true) {
                self.keep(position, filter(batch, &test_each(own, |wanted| wanted))?)?;
            }
        }
        Ok(())
    }

    fn store(&mut self) -> Result<()> {
        self.trim()?;
        for (position, batch) in self.take_kept() {
            self.storing.pile.add(Piece::keep(&self.storing.step, batch, position)?);
        }
        Ok(())
    }
}

/// `rows` are in order.
pub fn only(batch: Batch, rows: &[u32]) -> Result<Batch> {
    if rows.len() == batch.rows { Ok(batch) } else { gather_batch(&batch, rows) }
}

impl SinkWriter for TopRows<'_> {
    fn push(&mut self, batch: Batch, position: Position) -> Flow {
        let batch = self.storing.widening.apply(batch)?;
        let first = Key::new(&batch.columns[self.order.positions[0]])?;
        let rows = self.cutoffs.0.admit(&ordinals(&first, self.order.directions[0]));
        if rows.is_empty() {
            return Ok(());
        }
        let batch = only(batch, &rows)?;
        let rows = self.cutoffs.1.admit(&leading_digits(&self.order.keys(&batch)?, batch.rows));
        self.keep(position, only(batch, &rows)?)?;
        if self.bytes > self.storing.step.working_share() / 2 {
            self.store()?;
        } else if self.rows > 2 * self.limit + 2 * BATCH_ROWS {
            self.trim()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.store()
    }
}
