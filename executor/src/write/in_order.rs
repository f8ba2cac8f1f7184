//! Writes an ordered INSERT that has one file while its rows are still being made.
//!
//! Morsels end in any order. Those that follow the earliest one that is still running wait. Those
//! before it are gathered, and whenever they make a stretch, a thread that ends a morsel writes it.
//! So the rows of a large ORDER BY need not all be stored a second time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;

use parking_lot::Mutex;
use skep_types::Result;

use super::output::{Output, PART_BYTES};
use super::sink::WriteSink;
use super::targets::Target;
use crate::position::Position;
use crate::sort::KeyRange;
use crate::storage::Piece;

#[derive(Default)]
pub struct InOrder {
    morsels: Mutex<Morsels>,
    /// Made for the first stretch.
    output: OnceLock<Result<Output>>,
}

#[derive(Default)]
struct Morsels {
    /// The earliest that has not ended.
    head: Position,
    /// Later ones that have, each with whether it was its unit's last.
    ended: BTreeMap<Position, (Vec<Piece>, bool)>,
    /// The rows before the head that are in no stretch yet, and their size.
    gathered: (Vec<Piece>, usize),
    due: VecDeque<(usize, Vec<Piece>)>,
    stretches: usize,
}

/// What is left when all threads are done.
pub struct Rest {
    /// The file, if it was begun, and the number of its next stretch.
    pub begun: Option<(Output, usize)>,
    pub pieces: Vec<Piece>,
}

impl Morsels {
    fn advance(&mut self, stretch_bytes: usize) {
        while let Some((pieces, is_last)) = self.ended.remove(&self.head) {
            let Position { stage, unit, morsel } = self.head;
            self.head = match is_last {
                true => Position { stage, unit: unit + 1, morsel: 0 },
                false => Position { stage, unit, morsel: morsel + 1 },
            };
            for piece in pieces {
                self.gathered.1 += piece.bytes;
                self.gathered.0.push(piece);
                if self.gathered.1 >= stretch_bytes {
                    self.due.push_back((self.stretches, std::mem::take(&mut self.gathered).0));
                    self.stretches += 1;
                }
            }
        }
    }
}

impl InOrder {
    pub fn begin_stage(&self, stage: u32) {
        let mut morsels = self.morsels.lock();
        // After a morsel that never ended, all rows wait for the end.
        if morsels.ended.is_empty() {
            morsels.head = Position { stage, ..Position::default() };
        }
    }

    /// A morsel that is cut short ends too, and not as its unit's last.
    pub fn end_morsel(&self, position: Position, is_last: bool, pieces: Vec<Piece>) {
        self.morsels.lock().ended.insert(position, (pieces, is_last));
    }

    pub fn write_due(&self, sink: &WriteSink) -> Result<()> {
        let next = || {
            let mut morsels = self.morsels.lock();
            morsels.advance(PART_BYTES.1.min(sink.buffer_bytes()));
            morsels.due.pop_front()
        };
        while let Some((number, pieces)) = next() {
            let create = || Output::create(sink, Target::ONLY, Position::default());
            let output = self.output.get_or_init(create).as_ref().map_err(Clone::clone)?;
            output.write_part(sink, number, vec![KeyRange { pieces, all_tie: true }])?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Rest> {
        let Morsels { ended, gathered, due, stretches, .. } = self.morsels.into_inner();
        let next = stretches - due.len();
        let earlier = due.into_iter().flat_map(|(_, pieces)| pieces).chain(gathered.0);
        let pieces = earlier.chain(ended.into_values().flat_map(|(pieces, _)| pieces)).collect();
        let begun = self.output.into_inner().transpose()?.map(|output| (output, next));
        Ok(Rest { begun, pieces })
    }
}
