//! One stored batch, in memory or on disk, and lists of them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use skep_types::{Batch, Result};

use super::spill_file::SpillFile;
use crate::kernels::{batch_bytes, compact, concat_batches};
use crate::position::Position;
use crate::step::{Reservation, Step};

/// One stored batch.
pub struct Piece {
    pub position: Position,
    pub rows: usize,
    pub bytes: usize,
    place: Place,
}

enum Place {
    Memory(Batch, Reservation),
    Disk(Arc<SpillFile>, std::ops::Range<u64>),
}

impl Piece {
    pub fn keep(step: &Arc<Step>, batch: Batch, position: Position) -> Result<Self> {
        let batch = compact(batch)?;
        let (rows, bytes) = (batch.rows, batch_bytes(&batch));
        let place = match step.try_reserve_resident(bytes) {
            Some(reservation) => Place::Memory(batch, reservation),
            None => Self::write(step, &batch)?,
        };
        Ok(Self { position, rows, bytes, place })
    }

    /// Goes to disk at once, to leave the memory to rows that will be needed sooner.
    pub fn spill(step: &Arc<Step>, batch: Batch, position: Position) -> Result<Self> {
        let batch = compact(batch)?;
        let place = Self::write(step, &batch)?;
        Ok(Self { position, rows: batch.rows, bytes: batch_bytes(&batch), place })
    }

    fn write(step: &Step, batch: &Batch) -> Result<Place> {
        let file = step.spill_file()?;
        let range = file.write(batch)?;
        step.spilled_bytes.fetch_add(range.end - range.start, Relaxed);
        Ok(Place::Disk(file, range))
    }

    pub fn is_spilled(&self) -> bool {
        matches!(self.place, Place::Disk(..))
    }

    pub fn load(&self) -> Result<Batch> {
        match &self.place {
            Place::Memory(batch, _) => Ok(batch.clone()),
            Place::Disk(file, range) => file.read(range.clone()),
        }
    }

    /// The rows, and their reservation if they were in memory.
    pub fn take(self) -> Result<(Batch, Option<Reservation>)> {
        match self.place {
            Place::Memory(batch, reservation) => Ok((batch, Some(reservation))),
            Place::Disk(..) => Ok((self.load()?, None)),
        }
    }
}

pub fn total_rows(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.rows).sum()
}

pub fn total_bytes(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.bytes).sum()
}

/// The rows of one or more pieces, as one batch of working memory.
pub fn load_all(step: &Arc<Step>, pieces: Vec<Piece>) -> Result<(Batch, Reservation)> {
    let bytes = total_bytes(&pieces);
    let batches = pieces.into_iter().map(|piece| Ok(piece.take()?.0)).collect::<Result<_>>()?;
    Ok((concat_batches(batches)?, step.reserve(bytes)))
}

/// Cuts `pieces` into runs of at least one, each of at most `bytes` if it has more than one.
pub fn runs(pieces: Vec<Piece>, bytes: usize) -> Vec<Vec<Piece>> {
    let mut runs: Vec<Vec<Piece>> = Vec::new();
    let mut filled = 0;
    for piece in pieces {
        filled += piece.bytes;
        match runs.last_mut() {
            Some(run) if filled <= bytes => run.push(piece),
            _ => {
                filled = piece.bytes;
                runs.push(vec![piece]);
            }
        }
    }
    runs
}

/// What the threads of an edge have stored.
#[derive(Default)]
pub struct Pile(Mutex<Vec<Piece>>);

impl Pile {
    /// The pieces of one position are added in order, by one thread.
    pub fn add(&self, piece: Piece) {
        self.0.lock().push(piece);
    }

    pub fn into_ordered(self) -> Vec<Piece> {
        let mut pieces = self.0.into_inner();
        pieces.sort_by_key(|piece| piece.position);
        pieces
    }
}
