//! How batches flow: a [`Source`] pushes them through [`Operator`]s into a [`Sink`].
//!
//! Each of these is shared by the threads of a vertex, and gives every thread a worker of its own.
//! Batches keep their encodings as far as the sink, which gets plain ones unless it asks.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use skep_dag::WrittenFile;
use skep_types::encoded::EncodedBatch;
use skep_types::{BATCH_ROWS, Batch, Error, Result};

use crate::join::BuildSide;
use crate::kernels::{in_plain_parts, own_bytes, rows_that_fit};
use crate::pool;
use crate::position::Position;
use crate::step::Step;

/// Why batches stop flowing.
pub enum Stop {
    /// No further row could change the result.
    Satisfied,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Flow = Result<(), Stop>;
pub type Emit<'a> = &'a mut dyn FnMut(EncodedBatch) -> Flow;

pub trait Source: Send + Sync {
    fn units(&self) -> usize;

    /// How many threads could be kept busy.
    fn parallelism(&self) -> usize {
        self.units()
    }

    /// Pushes morsels until none is left. Several threads call it at once.
    fn work(&self, pipeline: &mut Pipeline) -> Flow;

    fn finish(&self) {}
}

type MakeUnit<'a> = Box<dyn Fn(usize, Emit) -> Flow + Send + Sync + 'a>;

/// A source whose units are one morsel each.
pub struct Units<'a> {
    count: usize,
    next: AtomicUsize,
    make: MakeUnit<'a>,
}

impl<'a> Units<'a> {
    pub fn numbered(
        count: usize,
        make: impl Fn(usize, Emit) -> Flow + Send + Sync + 'a,
    ) -> Box<dyn Source + 'a> {
        Box::new(Self { count, next: 0.into(), make: Box::new(make) })
    }

    /// Each item is dropped as soon as its unit is made.
    pub fn of<T: Send + 'a>(
        items: Vec<T>,
        make: impl Fn(T, Emit) -> Flow + Send + Sync + 'a,
    ) -> Box<dyn Source + 'a> {
        let items: Vec<_> =
            items.into_iter().map(|item| parking_lot::Mutex::new(Some(item))).collect();
        Self::numbered(items.len(), move |unit, emit| {
            let item = items[unit].lock().take();
            item.map_or(Ok(()), |item| make(item, emit))
        })
    }
}

impl Source for Units<'_> {
    fn units(&self) -> usize {
        self.count
    }

    fn work(&self, pipeline: &mut Pipeline) -> Flow {
        loop {
            let unit = self.next.fetch_add(1, Relaxed);
            if unit >= self.count {
                return Ok(());
            }
            pipeline.begin_morsel(unit, 0)?;
            (self.make)(unit, &mut |batch| pipeline.push(batch))?;
            pipeline.end_morsel(true)?;
        }
    }
}

pub trait Operator: Send + Sync {
    fn worker(&self) -> Box<dyn OperatorWorker + '_>;

    /// The rows that it can only pass on once it has seen all of its input.
    fn remainder(&self) -> Result<Option<Box<dyn Source + '_>>> {
        Ok(None)
    }
}

pub trait OperatorWorker {
    /// `batch` has rows.
    fn push(&mut self, batch: EncodedBatch, emit: Emit) -> Flow;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// An operator that keeps nothing from one batch to the next.
pub struct Stateless<F>(F);

impl<'a, F: Fn(EncodedBatch, Emit) -> Flow + Send + Sync + 'a> Stateless<F> {
    pub fn operator(push: F) -> Box<dyn Operator + 'a> {
        Box::new(Self(push))
    }
}

impl<F: Fn(EncodedBatch, Emit) -> Flow + Send + Sync> Operator for Stateless<F> {
    fn worker(&self) -> Box<dyn OperatorWorker + '_> {
        Box::new(self)
    }
}

impl<F: Fn(EncodedBatch, Emit) -> Flow> OperatorWorker for &Stateless<F> {
    fn push(&mut self, batch: EncodedBatch, emit: Emit) -> Flow {
        (self.0)(batch, emit)
    }
}

/// The receiving end of an edge.
pub trait Sink<'a>: Send + Sync {
    fn writer(&self) -> Box<dyn SinkWriter + '_>;

    /// Called before the first morsel of each stage.
    fn begin_stage(&self, _stage: u32) {}

    /// Called once, when every writer has finished.
    fn finish(self: Box<Self>) -> Result<Yield<'a>>;
}

pub trait SinkWriter {
    /// `batch` has rows, and the edge's columns.
    fn push(&mut self, batch: Batch, position: Position) -> Flow;

    /// The same for rows that may be encoded, of which a plain batch may take about `most` bytes.
    fn push_encoded(&mut self, batch: EncodedBatch, position: Position, most: usize) -> Flow {
        in_plain_parts(batch, most, &mut |batch| self.push(batch, position))
    }

    /// `last` tells that no morsel of this unit comes after it.
    fn end_morsel(&mut self, _position: Position, _last: bool) -> Flow {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()>;
}

/// What an edge holds when its producers are done.
pub enum Yield<'a> {
    /// For its only reader.
    Rows(Box<dyn Source + 'a>),
    /// For any number of readers.
    Stored(Arc<[crate::storage::Piece]>),
    Table(Arc<BuildSide>),
    Files(Vec<WrittenFile>),
    Nothing,
}

/// The rows and time of one step on one thread.
struct Tally<'a> {
    step: &'a Step,
    rows: u64,
    time: Duration,
}

impl<'a> Tally<'a> {
    fn new(step: &'a Step) -> Self {
        Self { step, rows: 0, time: Duration::ZERO }
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.step.record(self.rows, self.time);
    }
}

/// Hears how one thread's pipeline gets on.
pub trait Watcher {
    fn set_up(&mut self);
    fn begin_morsel(&mut self, unit: usize);
    fn end_morsel(&mut self, is_last: bool);
}

/// One thread's way from a source to a sink.
pub struct Pipeline<'a> {
    source: Tally<'a>,
    operators: Vec<(Box<dyn OperatorWorker + 'a>, Tally<'a>)>,
    end: End<'a>,
    watcher: &'a mut dyn Watcher,
}

struct End<'a> {
    writer: Box<dyn SinkWriter + 'a>,
    tally: Tally<'a>,
    position: Position,
    /// When time was last charged to a step.
    clock: Instant,
}

impl End<'_> {
    fn lap(&mut self) -> Duration {
        let now = Instant::now();
        now - std::mem::replace(&mut self.clock, now)
    }
}

impl<'a> Pipeline<'a> {
    pub fn new(
        stage: u32,
        source: &'a Step,
        operators: &[(&'a dyn Operator, &'a Step)],
        (writer, edge): (Box<dyn SinkWriter + 'a>, &'a Step),
        watcher: &'a mut dyn Watcher,
    ) -> Self {
        let position = Position { stage, ..Position::default() };
        let pipeline = Self {
            source: Tally::new(source),
            operators: operators.iter().map(|(op, step)| (op.worker(), Tally::new(step))).collect(),
            end: End { writer, tally: Tally::new(edge), position, clock: Instant::now() },
            watcher,
        };
        pipeline.watcher.set_up();
        pipeline
    }

    pub fn begin_morsel(&mut self, unit: usize, morsel: u32) -> Flow {
        self.watcher.begin_morsel(unit);
        self.end.position = Position { unit: unit as u32, morsel, ..self.end.position };
        Ok(self.source.step.runtime.check()?)
    }

    pub fn push(&mut self, batch: EncodedBatch) -> Flow {
        pass_on(batch, &mut self.source, &mut self.operators, &mut self.end)
    }

    pub fn end_morsel(&mut self, last: bool) -> Flow {
        let flow = self.end.writer.end_morsel(self.end.position, last);
        self.watcher.end_morsel(last);
        pool::give_way();
        flow
    }

    pub fn finish(mut self) -> Result<()> {
        self.source.time += self.end.lap();
        for (operator, tally) in &mut self.operators {
            operator.finish()?;
            tally.time += self.end.lap();
        }
        let End { writer, tally, .. } = self.end;
        tally.step.timed(|| writer.finish())
    }
}

/// A batch with too many rows or bytes is passed on in slices of this many rows.
fn rows_at_once(batch: &EncodedBatch, is_for_sink: bool, step: &Step) -> usize {
    // Rows without columns, on their way to be counted, cost nothing each.
    let only_counted = batch.columns.is_empty() && is_for_sink;
    let size = if only_counted { 64 * BATCH_ROWS } else { BATCH_ROWS };
    if batch.rows > 4 * size {
        return size;
    }
    let bytes = batch.columns.iter().map(own_bytes).sum();
    rows_that_fit(batch.rows, bytes, batch.columns.len(), step.batch_bytes())
}

fn pass_on<'a>(
    batch: EncodedBatch,
    from: &mut Tally,
    operators: &mut [(Box<dyn OperatorWorker + 'a>, Tally<'a>)],
    end: &mut End,
) -> Flow {
    from.step.runtime.pause()?;
    let size = rows_at_once(&batch, operators.is_empty(), from.step);
    if size < batch.rows {
        return (0..batch.rows).step_by(size).try_for_each(|start| {
            pass_on(batch.slice(start, size.min(batch.rows - start)), from, operators, end)
        });
    }
    if batch.rows == 0 {
        return Ok(());
    }
    from.rows += batch.rows as u64;
    from.time += end.lap();
    match operators {
        [] => {
            end.tally.rows += batch.rows as u64;
            let flow = end.writer.push_encoded(batch, end.position, from.step.batch_bytes());
            let lap = end.lap();
            end.tally.time += lap;
            flow
        }
        [(operator, tally), rest @ ..] => {
            let flow = operator.push(batch, &mut |batch| pass_on(batch, tally, rest, end));
            tally.time += end.lap();
            flow
        }
    }
}
