//! Writes the rows that were stored for a target, in order.
//!
//! A target with much of the rows would keep one thread busy while the others wait. Its rows are
//! cut into stretches, which all threads sort and encode as parts of the file. Whoever ends a part
//! appends those that are next in turn: if parts 0 and 2 have ended, 0 is appended, and the thread
//! that ends 1 appends 1 and 2.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use skep_formats::FilePart;
use skep_types::Result;
use skep_types::shortcuts::Shortcut;

use super::sink::WriteSink;
use super::staged_file::StagedFile;
use super::targets::Target;
use crate::position::Position;
use crate::sort::{KeyRange, key_ranges};
use crate::step::Reservation;
use crate::storage::{Piece, runs, total_bytes, total_rows};

/// The size in memory of the rows of a part, where the budget allows. A part ends its row group or
/// stripe, so the least keeps those from being small.
const PART_BYTES: (usize, usize) = (16 << 20, 64 << 20);
/// How many parts each thread may encode before all must have been appended.
const PARTS_AHEAD: usize = 4;

/// A target's file, which is followed by another when it is full.
struct Output<'a> {
    sink: &'a WriteSink<'a>,
    target: Target,
    position: Position,
    file: StagedFile,
    reservation: Reservation,
}

impl Output<'_> {
    fn add(&mut self, write: impl FnOnce(&mut StagedFile) -> Result<()>) -> Result<()> {
        if self.sink.is_full(&self.file) {
            let next = self.sink.staging.create(self.target.clone())?;
            self.sink.close(std::mem::replace(&mut self.file, next), self.position)?;
        }
        write(&mut self.file)?;
        self.reservation.resize(self.file.buffered_bytes() + self.file.footer_bytes());
        let is_over = self.file.buffered_bytes() > self.sink.buffer_bytes();
        if is_over { self.file.flush() } else { Ok(()) }
    }
}

/// A part that has been sealed, its number of rows, and its memory.
type Sealed = (Box<dyn FilePart>, usize, Reservation);

/// The parts that wait for their turn. The output is out while a thread appends to it.
struct Turns<'a, 'b> {
    output: Option<&'b mut Output<'a>>,
    next: usize,
    sealed: BTreeMap<usize, Sealed>,
}

impl WriteSink<'_> {
    /// `all_bytes` is the size of the stored rows of all targets.
    pub(super) fn write_target(
        &self,
        target: Target,
        mut pieces: Vec<Piece>,
        all_bytes: usize,
    ) -> Result<()> {
        pieces.sort_by_key(|piece| piece.position);
        let (position, bytes, threads) =
            (pieces[0].position, total_bytes(&pieces), self.step.runtime.threads);
        let (file, reservation) = (self.staging.create(target.clone())?, self.step.reserve(0));
        let mut output = Output { sink: self, target, position, file, reservation };
        let ranges = key_ranges(&self.step, pieces, &self.order)?;
        let part_bytes =
            (bytes / threads).clamp(PART_BYTES.0, PART_BYTES.1).min(self.buffer_bytes());
        let is_shared = threads > 1 && bytes > part_bytes.max(all_bytes / threads / 2);
        if is_shared
            && self.is_narrow()
            && Shortcut::FileParts.is_on()
            && output.file.part().is_some()
        {
            let mut stretches = stretches(ranges, part_bytes).into_iter().peekable();
            while stretches.peek().is_some() {
                let next = stretches.by_ref().take(PARTS_AHEAD * threads).collect();
                self.write_parts(next, &mut output)?;
            }
        } else {
            for range in ranges {
                self.order.take_all(&self.step, range, self.spec.schema.len(), &mut |batch| {
                    output.add(|file| file.write(&batch))
                })?;
            }
        }
        self.close(output.file, position)
    }

    fn write_parts(&self, stretches: Vec<Vec<KeyRange>>, output: &mut Output) -> Result<()> {
        let parts = std::iter::from_fn(|| output.file.part());
        let work = Vec::from_iter(stretches.into_iter().zip(parts).enumerate());
        let (count, work) = (work.len(), Mutex::new(work.into_iter()));
        let turns = Mutex::new(Turns { output: Some(output), next: 0, sealed: BTreeMap::new() });
        self.step.runtime.for_each(count, &|_| {
            let Some((number, (ranges, part))) = work.lock().next() else { return Ok(()) };
            let sealed = self.encode(ranges, part)?;
            let mut known = turns.lock();
            known.sealed.insert(number, sealed);
            let Some(output) = known.output.take() else { return Ok(()) };
            while let Turns { next, sealed, .. } = &mut *known
                && let Some((part, rows, _memory)) = sealed.remove(next)
            {
                *next += 1;
                drop(known);
                output.add(|file| file.append(part, rows))?;
                known = turns.lock();
            }
            known.output = Some(output);
            Ok(())
        })
    }

    fn encode(&self, ranges: Vec<KeyRange>, mut part: Box<dyn FilePart>) -> Result<Sealed> {
        let rows = ranges.iter().map(|range| total_rows(&range.pieces)).sum();
        let mut memory = self.step.reserve(0);
        for range in ranges {
            self.order.take_all(&self.step, range, self.spec.schema.len(), &mut |batch| {
                part.write(&batch).map(|()| memory.resize(part.buffered_bytes()))
            })?;
        }
        part.seal()?;
        memory.resize(part.buffered_bytes());
        Ok((part, rows, memory))
    }
}

/// Gathers ranges into stretches of about `bytes`. One that needs no sorting may be cut anywhere.
fn stretches(ranges: Vec<KeyRange>, bytes: usize) -> Vec<Vec<KeyRange>> {
    let cut = |range: KeyRange| match range.all_tie {
        true => Vec::from_iter(
            runs(range.pieces, bytes / 8)
                .into_iter()
                .map(|pieces| KeyRange { pieces, all_tie: true }),
        ),
        false => vec![range],
    };
    let (mut stretches, mut filled) = (Vec::new(), bytes);
    for range in ranges.into_iter().flat_map(cut) {
        if filled >= bytes {
            stretches.push(Vec::new());
            filled = 0;
        }
        filled += total_bytes(&range.pieces);
        stretches.last_mut().expect("one has begun").push(range);
    }
    stretches
}
