//! The file of a target that is written in order, and the parts of it that wait for their turn.
//!
//! Rows are cut into numbered stretches, which any thread sorts and encodes as a part of the file.
//! Whoever ends one appends those that are next in turn: if parts 0 and 2 have ended, 0 is appended,
//! and the thread that ends 1 appends 1 and 2.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use skep_formats::FilePart;
use skep_types::Result;

use super::sink::WriteSink;
use super::staged_file::StagedFile;
use super::targets::Target;
use crate::position::Position;
use crate::sort::KeyRange;
use crate::step::Reservation;
use crate::storage::total_rows;

/// The size in memory of the rows of a part, where the budget allows. A part ends its row group or
/// stripe, so the least keeps those from being small.
pub const PART_BYTES: (usize, usize) = (16 << 20, 64 << 20);

pub struct Output {
    target: Target,
    position: Position,
    turns: Mutex<Turns>,
}

struct Turns {
    /// It is followed by another when it is full.
    file: StagedFile,
    reservation: Reservation,
    next: usize,
    waiting: BTreeMap<usize, Stretch>,
}

enum Stretch {
    /// With its number of rows, and its memory.
    Sealed(Box<dyn FilePart>, usize, Reservation),
    /// For the file to encode itself.
    Rows(Vec<KeyRange>),
}

impl Output {
    pub fn create(sink: &WriteSink, target: Target, position: Position) -> Result<Self> {
        let (file, reservation) = (sink.staging.create(target.clone())?, sink.step.reserve(0));
        let turns = Mutex::new(Turns { file, reservation, next: 0, waiting: BTreeMap::new() });
        Ok(Self { target, position, turns })
    }

    /// Encodes a stretch on this thread, unless the format has no parts.
    pub fn write_part(&self, sink: &WriteSink, number: usize, ranges: Vec<KeyRange>) -> Result<()> {
        let part = self.turns.lock().file.part();
        let Some(mut part) = part else { return self.write_rows(sink, number, ranges) };
        let rows = ranges.iter().map(|range| total_rows(&range.pieces)).sum();
        let mut memory = sink.step.reserve(0);
        for range in ranges {
            sink.order.take_all(&sink.step, range, sink.spec.schema.len(), &mut |batch| {
                part.write(&batch).map(|()| memory.resize(part.buffered_bytes()))
            })?;
        }
        part.seal()?;
        memory.resize(part.buffered_bytes());
        self.take_turn(sink, number, Stretch::Sealed(part, rows, memory))
    }

    pub fn write_rows(&self, sink: &WriteSink, number: usize, ranges: Vec<KeyRange>) -> Result<()> {
        self.take_turn(sink, number, Stretch::Rows(ranges))
    }

    fn take_turn(&self, sink: &WriteSink, number: usize, stretch: Stretch) -> Result<()> {
        let turns = &mut *self.turns.lock();
        turns.waiting.insert(number, stretch);
        while let Some(stretch) = turns.waiting.remove(&turns.next) {
            match stretch {
                Stretch::Sealed(part, rows, _memory) => {
                    self.add(sink, turns, |file| file.append(part, rows))?;
                }
                Stretch::Rows(ranges) => ranges.into_iter().try_for_each(|range| {
                    sink.order.take_all(&sink.step, range, sink.spec.schema.len(), &mut |batch| {
                        self.add(sink, turns, |file| file.write(&batch))
                    })
                })?,
            }
            turns.next += 1;
        }
        Ok(())
    }

    fn add(
        &self,
        sink: &WriteSink,
        Turns { file, reservation, .. }: &mut Turns,
        write: impl FnOnce(&mut StagedFile) -> Result<()>,
    ) -> Result<()> {
        if sink.is_full(file) {
            let next = sink.staging.create(self.target.clone())?;
            sink.close(std::mem::replace(file, next), self.position)?;
        }
        write(file)?;
        reservation.resize(file.buffered_bytes() + file.footer_bytes());
        if file.buffered_bytes() > sink.buffer_bytes() { file.flush() } else { Ok(()) }
    }

    pub fn close(self, sink: &WriteSink) -> Result<()> {
        let Turns { file, waiting, .. } = self.turns.into_inner();
        assert!(waiting.is_empty(), "every stretch has had its turn");
        sink.close(file, self.position)
    }
}
