//! GROUP BY, in two phases.
//!
//! Each thread aggregates into a table of its own, and stores the table's state whenever it has
//! outgrown its share of memory. The states are then partitioned by key and merged, a partition
//! at a time. An aggregate that depends on the order of its rows takes [`in_order`]'s way.

mod clustered;
mod in_order;
mod table;

use std::sync::Arc;

use parking_lot::Mutex;
use skep_dag::{Aggregate, Column};
use skep_types::encoded::EncodedBatch;
use skep_types::{BATCH_ROWS, Batch, Result};

use crate::expr::Widening;
use crate::kernels::in_plain_parts;
use crate::pipeline::{Flow, Sink, SinkWriter, Source, Units, Yield};
use crate::position::Position;
use crate::step::{Reservation, Step};
use crate::storage::{Piece, hash_route, partition, partition_count, total_rows};
use crate::storing::Storing;
use clustered::{Ascent, State, StateRange};
use in_order::InOrder;
use table::ROWS_PER_PARTITION;

pub use table::{AggregateTable, Shape};

const ROWS_PER_STATE: usize = 4 * BATCH_ROWS;
/// Beyond this many groups, a thread's table misses the cache so often that it starts anew.
const MOST_LOCAL_GROUPS: usize = 1 << 22;

type Held = (AggregateTable, Reservation);

pub struct AggregateSink {
    shape: Arc<Shape>,
    /// Its input is not rows, but the states that other tasks made of theirs.
    takes_states: bool,
    /// Another task is going to merge its states.
    yields_states: bool,
    storing: Storing,
    in_order: InOrder,
    states: Mutex<Vec<State>>,
    /// The threads' last tables.
    finished: Mutex<Vec<Held>>,
}

impl AggregateSink {
    pub fn new(aggregate: &Aggregate, columns: &[Column], step: Arc<Step>) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let shape = Arc::new(Shape::new(aggregate, &mut widening, &step)?);
        let storing = Storing::new(widening, step);
        let (in_order, states, finished) = Default::default();
        let (takes_states, yields_states) = (false, false);
        Ok(Self { shape, takes_states, yields_states, storing, in_order, states, finished })
    }

    pub fn taking_states(self) -> Result<Self> {
        // The shape learns from this how wide each state is.
        AggregateTable::new(&self.shape).into_state()?;
        Ok(Self { takes_states: true, ..self })
    }

    pub fn yielding_states(self) -> Self {
        Self { yields_states: true, ..self }
    }

    fn into_states<'a>(self, tables: Vec<Held>) -> Result<Box<dyn Source + 'a>> {
        let mut pieces = Vec::from_iter(self.states.into_inner().into_iter().map(|state| state.0));
        for (table, _reservation) in tables {
            pieces.push(Piece::keep(&self.storing.step, table.into_state()?, Position::default())?);
        }
        Ok(Units::of(pieces, |piece, emit| {
            let (states, _held) = piece.take()?;
            (0..states.rows).step_by(BATCH_ROWS).try_for_each(|start| {
                emit(states.slice(start, BATCH_ROWS.min(states.rows - start)).into())
            })
        }))
    }

    /// Stores a table's state in pieces that can each be loaded alone.
    fn store(&self, table: AggregateTable) -> Result<()> {
        let state = table.into_state()?;
        for start in (0..state.rows).step_by(ROWS_PER_STATE) {
            let batch = state.slice(start, ROWS_PER_STATE.min(state.rows - start));
            let span = clustered::span(&batch.columns[0])?;
            let piece = Piece::keep(&self.storing.step, batch, Position::default())?;
            self.states.lock().push((piece, span));
        }
        Ok(())
    }

    /// With few threads or few groups, the tables are merged whole sooner than they are partitioned.
    fn merges_whole(&self, tables: &[Held]) -> bool {
        let sizes = || tables.iter().map(|(table, _)| table.len());
        let (all, largest) = (sizes().sum::<usize>(), sizes().max().unwrap_or(0));
        let is_sooner = largest <= BATCH_ROWS
            || all - largest <= ROWS_PER_PARTITION
            || (all - largest) * self.storing.step.runtime.threads <= all;
        is_sooner && self.states.lock().is_empty()
    }

    /// Merges the others into the largest.
    fn merged(&self, mut tables: Vec<Held>) -> Result<Held> {
        let step = &self.storing.step;
        tables.sort_by_key(|(table, _)| table.len());
        let new = || (AggregateTable::new(&self.shape), step.reserve(0));
        let (mut merged, reservation) = tables.pop().unwrap_or_else(new);
        let state_of = |(table, held): Held| Ok((table.into_state()?, held));
        for (state, _held) in step.runtime.parallel(tables, &state_of)? {
            for start in (0..state.rows).step_by(BATCH_ROWS) {
                step.runtime.pause()?;
                merged.merge(&state.slice(start, BATCH_ROWS.min(state.rows - start)))?;
            }
        }
        Ok((merged, reservation))
    }

    fn merge_whole<'a>(&self, mut tables: Vec<Held>) -> Result<Box<dyn Source + 'a>> {
        // Many tables are first merged in a few teams, side by side.
        let groups: usize = tables.iter().map(|(table, _)| table.len()).sum();
        if tables.len() > 8 && groups > BATCH_ROWS {
            let (size, mut teams) = (tables.len().isqrt(), Vec::new());
            while !tables.is_empty() {
                teams.push(tables.split_off(tables.len().saturating_sub(size)));
            }
            tables = self.storing.step.runtime.parallel(teams, &|team| self.merged(team))?;
        }
        let (merged, reservation) = self.merged(tables)?;
        let result = merged.into_result()?;
        Ok(Units::numbered(result.rows.div_ceil(BATCH_ROWS), move |unit, emit| {
            let (start, _held) = (unit * BATCH_ROWS, &reservation);
            emit(result.slice(start, BATCH_ROWS.min(result.rows - start)).into())
        }))
    }
}

impl<'a> Sink<'a> for AggregateSink {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        if self.shape.order_sensitive {
            return self.in_order.writer(&self.shape, &self.storing);
        }
        let reservation = self.storing.step.reserve(0);
        Box::new(Local {
            sink: self,
            table: None,
            ascent: Ascent::Unknown,
            has_stored: false,
            reservation,
        })
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        if self.shape.order_sensitive {
            return Ok(Yield::Rows(self.in_order.finish(self.shape, self.storing)?));
        }
        let tables = std::mem::take(&mut *self.finished.lock());
        if self.yields_states {
            return Ok(Yield::Rows(self.into_states(tables)?));
        }
        if self.merges_whole(&tables) {
            return Ok(Yield::Rows(self.merge_whole(tables)?));
        }
        self.storing.step.runtime.parallel(tables, &|(table, _reservation)| self.store(table))?;
        let Self { shape, storing: Storing { step, .. }, states, .. } = *self;
        let pieces = match clustered::ranges(states.into_inner()) {
            Ok(ranges) => return Ok(Yield::Rows(merge_ranges(ranges, shape, &step))),
            Err(pieces) => pieces,
        };
        let keys = Vec::from_iter(0..shape.keys.len());
        let count = if keys.is_empty() {
            1
        } else {
            let share = total_rows(&pieces) / step.runtime.threads;
            partition_count(&step, &pieces, share.clamp(BATCH_ROWS, ROWS_PER_PARTITION), 3)
        };
        let partitions = partition(&step, pieces, count, &hash_route(&keys, count))?;
        Ok(Yield::Rows(Units::of(partitions, move |pieces, emit| {
            let mut table = AggregateTable::for_merging(&shape, total_rows(&pieces));
            let mut reservation = step.reserve(0);
            for piece in pieces {
                step.runtime.pause()?;
                let (batch, _held) = piece.take()?;
                table.merge(&batch)?;
                reservation.resize(table.memory());
            }
            emit(table.into_result()?.into())
        })))
    }
}

fn merge_ranges<'a>(
    ranges: Vec<StateRange>,
    shape: Arc<Shape>,
    step: &Step,
) -> Box<dyn Source + 'a> {
    step.note(format!("merged by {} ranges of the first key", ranges.len()));
    Units::of(ranges, move |range, emit| {
        let mut table = AggregateTable::new(&shape);
        range.batches().try_for_each(|batch| table.merge(&batch?))?;
        emit(table.into_result()?.into())
    })
}

struct Local<'a> {
    sink: &'a AggregateSink,
    table: Option<AggregateTable>,
    ascent: Ascent,
    has_stored: bool,
    reservation: Reservation,
}

impl Local<'_> {
    fn store(&mut self) -> Flow {
        self.has_stored = true;
        Ok(self.table.take().map_or(Ok(()), |table| self.sink.store(table))?)
    }

    /// Takes widened rows, or states.
    fn add(&mut self, batch: EncodedBatch) -> Flow {
        let AggregateSink { shape, storing, takes_states, .. } = self.sink;
        let table = self.table.get_or_insert_with(|| AggregateTable::new(shape));
        let first_key = if *takes_states {
            table.merge(&batch.to_plain()?)?;
            shape.keys.first().map(|_| &batch.columns[0])
        } else {
            table.update(&batch)?;
            shape.keys.first().map(|&key| &batch.columns[key])
        };
        let bytes = table.memory();
        self.reservation.resize(bytes);
        let Some(first_key) = first_key else { return Ok(()) };
        self.ascent.observe(first_key)?;
        let most =
            if self.ascent.holds() { ROWS_PER_STATE - BATCH_ROWS } else { MOST_LOCAL_GROUPS };
        // Half the share, since a table doubles when it grows.
        if table.len() > most || bytes > storing.step.working_share() / 2 {
            self.store()?;
        }
        Ok(())
    }
}

impl SinkWriter for Local<'_> {
    fn push(&mut self, batch: Batch, position: Position) -> Flow {
        self.push_encoded(batch.into(), position, self.sink.storing.step.batch_bytes())
    }

    fn push_encoded(&mut self, batch: EncodedBatch, _: Position, most: usize) -> Flow {
        let AggregateSink { shape, storing, takes_states, .. } = self.sink;
        if *takes_states {
            return self.add(batch);
        }
        storing.widening.apply_encoded_in_parts(batch, most, &mut |batch| match shape
            .would_copy_arrays(&batch)
        {
            true => in_plain_parts(batch, most, &mut |part| self.add(part.into())),
            false => self.add(batch),
        })
    }

    /// This thread's next morsel may lie far ahead.
    fn end_morsel(&mut self, _: Position, _: bool) -> Flow {
        if self.ascent.holds() && self.has_stored { self.store() } else { Ok(()) }
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { sink, table, reservation, .. } = *self;
        sink.finished.lock().extend(table.map(|table| (table, reservation)));
        Ok(())
    }
}
