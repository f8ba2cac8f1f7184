//! Evaluates window functions over rows that do not fit in memory.
//!
//! The rows are sorted into stored pieces. A piece's results need that piece, the pieces in which
//! its frames begin and end, and one merged state for the pieces between those.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use skep_types::function::{Reach, Runs, WindowInput, WindowResults};
use skep_types::{Batch, Error, Result};

use super::call::Call;
use super::sorted::WindowOrder;
use crate::kernels::{concat_batches, pick};
use crate::position::Position;
use crate::sort::key_ranges;
use crate::step::Step;
use crate::storage::{Piece, total_rows};

#[derive(Default)]
pub struct SortedPieces {
    /// Their last two columns tell whether a row begins a partition, and a run of ties.
    pieces: Vec<Piece>,
    /// Each piece's first row, and then the end.
    starts: Vec<usize>,
    /// For partitions and for ties.
    crossings: [Crossings; 2],
    /// For each piece, the runs of ties in its first row's partition before that row's own.
    keys_before: Vec<usize>,
    /// For each call that merges, its state for each piece.
    states: Vec<Option<Batch>>,
}

/// For each piece, where the run of its first row begins and where that of its last row ends.
#[derive(Default)]
struct Crossings {
    begins: Vec<usize>,
    ends: Vec<usize>,
    latest_begin: usize,
}

impl Crossings {
    /// Takes the piece that starts at row `start`, given which of its rows begin a run.
    fn add(&mut self, start: usize, begins_run: &BooleanBuffer) {
        let mut begins = begins_run.set_indices().map(|row| start + row).peekable();
        if let Some(&first) = begins.peek() {
            self.ends.resize(self.begins.len(), first);
        }
        self.begins.push(if begins_run.value(0) { start } else { self.latest_begin });
        self.latest_begin = begins.last().unwrap_or(self.latest_begin);
    }
}

/// A sorted piece, which of its rows begin a partition and a run of ties, and its merged states.
struct Marked {
    piece: Piece,
    begins: [BooleanBuffer; 2],
    states: Vec<Option<Batch>>,
}

impl Marked {
    fn new(
        step: &Arc<Step>,
        mut batch: Batch,
        keys_of_previous: Option<Batch>,
        (order, calls, unread): (&WindowOrder, &[Call], &[usize]),
    ) -> Result<Self> {
        let states = calls.iter().map(|call| {
            let Reach::MergedFrame(accumulator) = &call.function.reach else { return Ok(None) };
            let mut accumulator = accumulator();
            accumulator.update_only_group(&pick(&batch, &call.args).columns, batch.rows)?;
            Ok(Some(Batch::new(accumulator.take_state(1)?, 1)))
        });
        let states = states.collect::<Result<_>>()?;
        let begins = order.run_begins(keys_of_previous, &batch)?;
        let marks = begins.clone().map(|bits| Arc::new(BooleanArray::new(bits, None)) as ArrayRef);
        // A column that was only sorted by keeps its place, but not its bytes.
        unread.iter().for_each(|&position| batch.columns[position] = marks[0].clone());
        batch.columns.extend(marks);
        Ok(Self { piece: Piece::keep(step, batch, Position::default())?, begins, states })
    }
}

impl SortedPieces {
    pub fn new(
        step: &Arc<Step>,
        pieces: Vec<Piece>,
        order: &WindowOrder,
        calls: &[Call],
        passed: &[usize],
    ) -> Result<Self> {
        let (rows, width) = (total_rows(&pieces), pieces[0].load()?.columns.len());
        if rows > i32::MAX as usize {
            return Err(Error::unsupported("a window partition of over 2,147,483,647 rows"));
        }
        let mut unread = Vec::from_iter(0..width);
        for read in
            calls.iter().map(|call| &call.args[..]).chain([passed, order.compared_positions()])
        {
            unread.retain(|position| !read.contains(position));
        }
        let spec = (order, calls, &unread[..]);
        let mut sorted = Self { starts: vec![0], ..Self::default() };
        let mut states: Vec<Vec<Batch>> = vec![Vec::new(); calls.len()];
        let ranges = step.runtime.parallel(key_ranges(step, pieces, &order.order)?, &|range| {
            let (mut marked, mut last_keys) = (Vec::new(), None);
            order.order.take_all(step, range, width, &mut |batch| {
                let last = order.last_keys(&batch)?;
                marked.push(Marked::new(step, batch, last_keys.replace(last), spec)?);
                Ok(())
            })?;
            Ok((marked, last_keys))
        })?;
        let (mut keys_of_previous, mut keys) = (None, 0);
        for (mut marked, last_keys) in ranges {
            // Only now is it known whether a range goes on with the partition of the one before.
            if let Some((first, before)) = marked.first_mut().zip(keys_of_previous) {
                let mut batch = first.piece.load()?;
                batch.columns.truncate(width);
                *first = Marked::new(step, batch, Some(before), spec)?;
            }
            keys_of_previous = last_keys;
            for Marked { piece, begins, states: own } in marked {
                states.iter_mut().zip(own).for_each(|(all, state)| all.extend(state));
                sorted.add(piece, begins, &mut keys);
            }
        }
        for crossings in &mut sorted.crossings {
            crossings.ends.resize(crossings.begins.len(), rows);
        }
        let merged = states
            .into_iter()
            .map(|states| (!states.is_empty()).then(|| concat_batches(states)).transpose());
        sorted.states = merged.collect::<Result<_>>()?;
        Ok(sorted)
    }

    /// `keys` counts the runs of ties so far in the latest partition.
    fn add(&mut self, piece: Piece, begins: [BooleanBuffer; 2], keys: &mut usize) {
        let start = self.starts[self.pieces.len()];
        let [partitions, ties] = &begins;
        self.keys_before.push(if partitions.value(0) {
            0
        } else {
            *keys - usize::from(!ties.value(0))
        });
        *keys = match partitions.set_indices().last() {
            Some(first) => ties.slice(first, piece.rows - first).count_set_bits(),
            None => *keys + ties.count_set_bits(),
        };
        for (crossings, begins) in self.crossings.iter_mut().zip(begins) {
            crossings.add(start, &begins);
        }
        self.starts.push(start + piece.rows);
        self.pieces.push(piece);
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    fn piece_of(&self, row: usize) -> usize {
        self.starts.partition_point(|start| *start <= row) - 1
    }

    fn load(&self, pieces: impl IntoIterator<Item = usize>) -> Result<Batch> {
        concat_batches(
            pieces.into_iter().map(|index| self.pieces[index].load()).collect::<Result<_>>()?,
        )
    }

    /// A piece's rows, and each call's results for them.
    pub fn evaluate(&self, index: usize, calls: &[Call]) -> Result<(Batch, Vec<WindowResults>)> {
        let batch = self.load([index])?;
        let rows = self.starts[index]..self.starts[index + 1];
        let [partitions, peers] = [0, 1].map(|level| {
            let Crossings { begins, ends, .. } = &self.crossings[level];
            run_starts(&batch, level, rows.start, begins[index]..ends[index])
        });
        let runs = Runs {
            rows,
            partitions: &partitions,
            peers: &peers,
            keys_before: self.keys_before[index],
        };
        let results =
            calls.iter().zip(&self.states).map(|(call, states)| match call.function.reach {
                Reach::Number | Reach::Place => call.evaluate(&WindowInput {
                    args: &[],
                    runs: runs.clone(),
                    frames: &[],
                    left_out: None,
                }),
                Reach::Offset(offset) => self.at_offset(call, &runs.rows, offset),
                _ => self.over_frames(call, states.as_ref(), &runs),
            });
        Ok((batch.clone(), results.collect::<Result<_>>()?))
    }

    fn at_offset(&self, call: &Call, rows: &Range<usize>, offset: isize) -> Result<WindowResults> {
        let first = self.piece_of(rows.start.saturating_add_signed(offset.min(0)));
        let last =
            self.piece_of((rows.end - 1).saturating_add_signed(offset.max(0))).min(self.len() - 1);
        let batch = self.load(first..=last)?;
        let partitions = run_starts(&batch, 0, 0, 0..batch.rows);
        let runs = Runs {
            rows: rows.start - self.starts[first]..rows.end - self.starts[first],
            partitions: &partitions,
            peers: &partitions,
            keys_before: 0,
        };
        let args = &pick(&batch, &call.args).columns;
        call.evaluate(&WindowInput { args, runs, frames: &[], left_out: None })
    }

    fn over_frames(
        &self,
        call: &Call,
        states: Option<&Batch>,
        runs: &Runs,
    ) -> Result<WindowResults> {
        let own = self.piece_of(runs.rows.start);
        let end_pieces = |frame: &Range<u32>| {
            (!frame.is_empty()).then(|| {
                (self.piece_of(frame.start as usize), self.piece_of(frame.end as usize - 1))
            })
        };
        let mut results = Vec::new();
        let mut rest = &call.frames(runs, None)?[..];
        while let Some(frame) = rest.first() {
            let ends = end_pieces(frame);
            let (first, last) = ends.unwrap_or((own, own));
            // Neither end of a frame moves back.
            let is_alike = |frame: &&Range<u32>| match frame.is_empty() || ends.is_none() {
                true => frame.is_empty() && ends.is_none(),
                false => {
                    (frame.start as usize) < self.starts[first + 1]
                        && frame.end as usize <= self.starts[last + 1]
                }
            };
            let frames;
            (frames, rest) = rest.split_at(rest.iter().take_while(is_alike).count());
            let batch = self.load(std::iter::once(first).chain((last > first).then_some(last)))?;
            let (skipped_before, skipped) =
                (self.starts[first] as u32, (self.starts[last + 1] - batch.rows) as u32);
            let local = |frame: &Range<u32>| {
                if frame.is_empty() {
                    0..0
                } else {
                    frame.start - skipped_before..frame.end - skipped
                }
            };
            let mut left_out = None;
            if let (Reach::MergedFrame(accumulator), Some(states), true) =
                (&call.function.reach, states, last > first + 1)
            {
                let (mut merged, between) =
                    (accumulator(), states.slice(first + 1, last - first - 1));
                merged.merge(&between.columns, &vec![0; between.rows], 1)?;
                left_out = Some(merged.take_state(1)?);
            }
            results.push(call.evaluate(&WindowInput {
                args: &pick(&batch, &call.args).columns,
                runs: runs.clone(),
                frames: &frames.iter().map(local).collect::<Vec<_>>(),
                left_out: left_out.as_deref(),
            })?);
        }
        Ok(Box::new(results.into_iter().flatten()))
    }
}

/// The starts of the runs that a loaded batch touches, and then the end of the last.
fn run_starts(batch: &Batch, level: usize, first_row: usize, extent: Range<usize>) -> Vec<usize> {
    let begins = batch.columns[batch.columns.len() - 2 + level].as_boolean().values();
    let inner = begins.set_indices().filter(|row| *row > 0).map(|row| first_row + row);
    std::iter::once(extent.start).chain(inner).chain([extent.end]).collect()
}
