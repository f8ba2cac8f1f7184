//! Shares out the work of a join in which each probe row meets very many build rows.
//!
//! A few probe rows, which one thread has read, may then be hours of work. So a thread that finds
//! its rows this costly stores the rest. They are joined at the end in small slices, on all
//! threads, and the statement's progress counts those.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_types::encoded::EncodedBatch;
use skep_types::{Batch, Result};

use super::probe::{Prober, Target};
use crate::kernels::in_plain_parts;
use crate::pipeline::{Emit, Flow};
use crate::position::Position;
use crate::step::Step;
use crate::storage::Piece;

/// A thread looks at so many pairs before it stores any row, since a LIMIT may need no more.
const FIRST_PAIRS: usize = 1 << 24;
const PAIRS_PER_SLICE: usize = 1 << 22;
/// With this many pairs, storing a row costs next to nothing.
pub const COSTLY_PAIRS: usize = 1 << 10;
const MOST_SLICES: usize = 1 << 18;

/// The stored probe rows, each piece with the pairs to expect for a row.
#[derive(Default)]
pub struct Deferred(Mutex<Vec<(Piece, usize)>>);

/// Some rows of a stored piece.
pub struct Slice(Arc<Piece>, Range<usize>);

/// What one thread has joined so far.
#[derive(Default)]
pub struct Effort {
    rows: usize,
    pairs: usize,
}

impl Effort {
    /// Joins the batch, or as much as it takes to see that the rest should be `deferred`.
    pub fn probe(
        &mut self,
        (prober, target): (&Prober, &Target),
        batch: EncodedBatch,
        (deferred, step): (&Deferred, &Arc<Step>),
        emit: Emit,
    ) -> Flow {
        let mut start = 0;
        while start < batch.rows {
            let (left, pairs_per_row) = (batch.rows - start, self.pairs / self.rows.max(1));
            if self.pairs >= FIRST_PAIRS && pairs_per_row >= COSTLY_PAIRS {
                return in_plain_parts(batch.slice(start, left), step.batch_bytes(), &mut |rest| {
                    let piece = Piece::keep(step, rest, Position::default())?;
                    deferred.0.lock().push((piece, pairs_per_row));
                    Ok(())
                });
            }
            let rows = left.min(self.rows.max(16));
            self.pairs += prober.probe(target, &batch.slice(start, rows), emit)?;
            self.rows += rows;
            start += rows;
        }
        Ok(())
    }
}

impl Deferred {
    /// The slices, and about how many pairs they have in all.
    pub fn take(&self) -> (Vec<Slice>, usize) {
        let pieces = std::mem::take(&mut *self.0.lock());
        let pairs = pieces.iter().map(|(piece, pairs)| piece.rows.saturating_mul(*pairs));
        let pairs = pairs.fold(0, usize::saturating_add);
        let mut slices = Vec::new();
        for (piece, pairs_per_row) in pieces {
            let rows = PAIRS_PER_SLICE.max(pairs / MOST_SLICES).div_ceil(pairs_per_row);
            let (end, piece) = (piece.rows, Arc::new(piece));
            let starts = (0..end).step_by(rows);
            slices.extend(starts.map(|start| Slice(piece.clone(), start..end.min(start + rows))));
        }
        (slices, pairs)
    }
}

impl Slice {
    pub fn load(&self) -> Result<Batch> {
        Ok(self.0.load()?.slice(self.1.start, self.1.len()))
    }
}
