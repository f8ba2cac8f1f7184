//! Passes rows on in their order while they are still being made: to the client, or up to a LIMIT.
//!
//! The task with the earliest unfinished morsel delivers its batches at once. Those of later
//! morsels wait, and a task that has run too far ahead pauses. A client may keep the task that
//! delivers waiting for any time, so that one holds the [`Delivery`] itself, and no lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use skep_dag::Limit;
use skep_types::{Batch, Error, Result};

use crate::kernels::{batch_bytes, compact};
use crate::outcome::RowConsumer;
use crate::pipeline::{Flow, Sink, SinkWriter, Stop, Yield};
use crate::pool::Signal;
use crate::position::Position;
use crate::step::{Reservation, Step};
use crate::storage::Piece;

const MOST_WAITING_BYTES: usize = 64 << 20;
/// While the client is busy or away, running further ahead of it gains nothing.
const MOST_BYTES_BEHIND_CLIENT: usize = 2 << 20;

pub enum Delivery<'a> {
    Client(RowConsumer<'a>),
    Keep(Vec<Piece>),
}

pub struct OrderedSink<'a> {
    step: Arc<Step>,
    state: Mutex<State<'a>>,
    /// The head has moved.
    advanced: Signal,
    /// The delivery is back.
    freed: Signal,
}

struct State<'a> {
    /// Absent while some task delivers. Otherwise no batch waits for the head.
    delivery: Option<Delivery<'a>>,
    /// What is still to be skipped and taken.
    limit: Limit,
    /// The earliest morsel that has not ended.
    head: Position,
    waiting: BTreeMap<Position, Waiting>,
    waiting_bytes: usize,
    reservation: Reservation,
    /// A task has failed, so the head may never move.
    is_abandoned: bool,
}

#[derive(Default)]
struct Waiting {
    /// Each with its size.
    batches: VecDeque<(Batch, usize)>,
    phase: Phase,
}

/// How far a morsel has got.
#[derive(Default)]
enum Phase {
    #[default]
    Running,
    Ended,
    /// It has ended, and was its unit's last.
    UnitEnded,
}

impl<'a> OrderedSink<'a> {
    pub fn new(limit: Limit, delivery: Delivery<'a>, step: Arc<Step>) -> Self {
        let state = State {
            delivery: Some(delivery),
            limit,
            head: Position::default(),
            waiting: BTreeMap::new(),
            waiting_bytes: 0,
            reservation: step.reserve(0),
            is_abandoned: false,
        };
        let (advanced, freed) = Default::default();
        Self { step, state: Mutex::new(state), advanced, freed }
    }

    fn deliver(&self, state: &mut MutexGuard<State<'a>>, batch: Batch) -> Flow {
        let (Limit { offset, count }, head) = (state.limit, state.head);
        let skipped = offset.min(batch.rows as u64);
        let taken = (batch.rows as u64 - skipped).min(count.unwrap_or(u64::MAX));
        state.limit = Limit { offset: offset - skipped, count: count.map(|count| count - taken) };
        if let Some(mut delivery) = state.delivery.take_if(|_| taken > 0) {
            let batch = batch.slice(skipped as usize, taken as usize);
            MutexGuard::unlocked(state, || match &mut delivery {
                Delivery::Client(consumer) => consumer(batch),
                Delivery::Keep(pieces) => {
                    Piece::keep(&self.step, batch, head).map(|piece| pieces.push(piece))
                }
            })?;
            state.delivery = Some(delivery);
        }
        state.check()
    }

    /// Delivers what waited for the head, and moves the head past the morsels that have ended.
    fn advance(&self, state: &mut MutexGuard<State<'a>>) -> Flow {
        loop {
            let head @ Position { stage, unit, morsel } = state.head;
            let Some(waiting) = state.waiting.get_mut(&head) else { return Ok(()) };
            if let Some((batch, bytes)) = waiting.batches.pop_front() {
                let left = state.waiting_bytes - bytes;
                state.set_waiting_bytes(left);
                self.deliver(state, batch)?;
                continue;
            }
            state.head = match state.waiting.remove(&head).unwrap_or_default().phase {
                Phase::Running => head,
                Phase::UnitEnded => Position { stage, unit: unit + 1, morsel: 0 },
                Phase::Ended => Position { stage, unit, morsel: morsel + 1 },
            };
        }
    }

    fn wake_all(&self) {
        self.advanced.notify_all();
        self.freed.notify_all();
    }
}

impl State<'_> {
    fn check(&self) -> Flow {
        match self.limit.count {
            _ if self.is_abandoned => Err(Error::cancelled().into()),
            Some(0) => Err(Stop::Satisfied),
            _ => Ok(()),
        }
    }

    fn set_waiting_bytes(&mut self, bytes: usize) {
        self.waiting_bytes = bytes;
        self.reservation.resize(bytes);
    }
}

impl<'a> Sink<'a> for OrderedSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(Writer { sink: self, has_finished: false })
    }

    fn begin_stage(&self, stage: u32) {
        self.state.lock().head = Position { stage, ..Position::default() };
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        Ok(match self.state.into_inner().delivery {
            Some(Delivery::Keep(pieces)) => Yield::Stored(pieces.into()),
            _ => Yield::Nothing,
        })
    }
}

struct Writer<'s, 'a> {
    sink: &'s OrderedSink<'a>,
    has_finished: bool,
}

impl SinkWriter for Writer<'_, '_> {
    fn push(&mut self, batch: Batch, position: Position) -> Flow {
        let OrderedSink { step, advanced, freed, .. } = self.sink;
        let mut state = self.sink.state.lock();
        loop {
            state.check()?;
            step.runtime.check()?;
            let most = step.working_share().min(MOST_WAITING_BYTES);
            let is_busy = state.delivery.is_none();
            if position == state.head && !is_busy {
                self.sink.deliver(&mut state, batch)?;
                freed.notify_all();
                return Ok(());
            } else if position != state.head && state.waiting_bytes > most {
                advanced.wait(&mut state);
            } else if is_busy && state.waiting_bytes > most.min(MOST_BYTES_BEHIND_CLIENT) {
                freed.wait(&mut state);
            } else {
                break;
            }
        }
        let batch = compact(batch)?;
        let bytes = batch_bytes(&batch);
        let total = state.waiting_bytes + bytes;
        state.set_waiting_bytes(total);
        state.waiting.entry(position).or_default().batches.push_back((batch, bytes));
        Ok(())
    }

    fn end_morsel(&mut self, position: Position, last: bool) -> Flow {
        let mut state = self.sink.state.lock();
        state.check()?;
        state.waiting.entry(position).or_default().phase =
            if last { Phase::UnitEnded } else { Phase::Ended };
        if position == state.head && state.delivery.is_some() {
            self.sink.advance(&mut state)?;
            self.sink.wake_all();
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.has_finished = true;
        Ok(())
    }
}

/// The others may wait for a morsel that this task has given up, or for a limit that it has met.
impl Drop for Writer<'_, '_> {
    fn drop(&mut self) {
        self.sink.state.lock().is_abandoned |= !self.has_finished;
        self.sink.wake_all();
    }
}
