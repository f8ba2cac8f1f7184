//! The keys that rows are sorted by.

use std::sync::Arc;

use skep_dag::SortKey;
use skep_types::{BATCH_ROWS, Batch, Result};

use crate::expr::Widening;
use crate::kernels::gather_batch;
use crate::keys::{Direction, Key, SortKeys};
use crate::pipeline::{Flow, Stop};
use crate::step::Step;
use crate::storage::{Piece, load_all, total_rows};

/// An order of widened batches.
#[derive(Clone, Default)]
pub struct Order {
    pub positions: Vec<usize>,
    pub directions: Vec<Direction>,
}

impl Order {
    pub fn new(keys: &[SortKey], widening: &mut Widening, step: &Step) -> Result<Self> {
        let positions = widening.add(step.runtime.compiler(), keys.iter().map(|key| &key.expr))?;
        Ok(Self { positions, directions: keys.iter().map(Direction::from).collect() })
    }

    pub fn keys(&self, batch: &Batch) -> Result<SortKeys<'_>> {
        Ok(SortKeys { keys: Key::all(batch, &self.positions)?, directions: &self.directions })
    }

    /// Gives `take` all the rows of a range, as [`Self::emit`] does.
    pub fn take_all(
        &self,
        step: &Arc<Step>,
        range: KeyRange,
        width: usize,
        take: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let all = 0..total_rows(&range.pieces);
        let mut checked = |batch| Ok(step.runtime.pause().and_then(|()| take(batch))?);
        match self.emit(step, range, all, width, &mut checked) {
            Err(Stop::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Emits the `wanted` rows of a range, in order, with their first `width` columns.
    pub fn emit(
        &self,
        step: &Arc<Step>,
        range: KeyRange,
        wanted: std::ops::Range<usize>,
        width: usize,
        emit: &mut dyn FnMut(Batch) -> Flow,
    ) -> Flow {
        if range.all_tie {
            let mut start = 0;
            for piece in range.pieces {
                let (from, to) = (wanted.start.max(start), wanted.end.min(start + piece.rows));
                let rows = piece.rows;
                if from < to {
                    let mut batch = piece.take()?.0.slice(from - start, to - from);
                    batch.columns.truncate(width);
                    emit(batch)?;
                }
                start += rows;
            }
            return Ok(());
        }
        let (mut batch, _reservation) = load_all(step, range.pieces)?;
        let order = self.keys(&batch)?.sorted_rows(batch.rows);
        batch.columns.truncate(width);
        order[wanted].chunks(BATCH_ROWS).try_for_each(|rows| emit(gather_batch(&batch, rows)?))
    }
}

/// Some rows, in the order in which they arrived.
pub struct KeyRange {
    pub pieces: Vec<Piece>,
    /// Their keys are equal, so they are sorted already, however many they are.
    pub all_tie: bool,
}
