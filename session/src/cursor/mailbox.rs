//! What a statement has sent and its client has not fetched.
//!
//! It holds a few batches. A query that gets further ahead is set aside until the client has taken
//! half of them, or until the engine needs its memory: then its rows go to a file, and it goes on.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use skep_dag::settings::memory_limit;
use skep_executor::{Signal, SpillFile, estimated_bytes};
use skep_types::{Batch, Error, QueryContext, Result};

use crate::client::Event;
use crate::script::Script;

const MOST_BYTES: usize = 4 << 20;
/// What a batch counts for at least, since it may keep larger buffers alive.
const LEAST_BATCH_BYTES: usize = 32 << 10;
/// Unfetched rows may fill so many times the memory limit on disk, and at least so much.
const MOST_SPILLED: (u64, u64) = (4, 1 << 30);

/// Lines that are made as the client fetches them.
pub(crate) type Lines = Box<dyn Iterator<Item = Result<Vec<u8>>> + Send>;

/// What a statement leaves to the script's loop.
pub(crate) enum Next {
    Continue,
    Source(Script),
    Quit,
}

pub(crate) enum Letter {
    Event(Event),
    /// Rows.
    Spilled(Arc<SpillFile>, Range<u64>),
    /// The statement ends when they do.
    Lines(Lines),
    End(Result<Next>),
}

pub(crate) struct Mailbox {
    state: Mutex<State>,
    arrived: Condvar,
    fetched: Signal,
    cancelled: Arc<AtomicBool>,
    /// It is set under the lock.
    pub has_ended: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// Each with the bytes that it counts for.
    letters: VecDeque<(Letter, usize)>,
    bytes: usize,
    sender: Sender,
    spill_file: Option<Arc<SpillFile>>,
    /// Why [`Mailbox::stop`] set the cancel flag.
    stopped_for: Option<Error>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Sender {
    #[default]
    Running,
    Stalled,
    Draining,
}

impl Mailbox {
    pub fn new(cancelled: Arc<AtomicBool>) -> Arc<Self> {
        let (state, arrived, fetched, has_ended) = Default::default();
        Arc::new(Self { state, arrived, fetched, cancelled, has_ended })
    }

    /// It never waits.
    pub fn post(&self, letter: Letter) {
        self.add(self.state.lock(), letter, 0);
    }

    /// It waits while the client is behind.
    pub fn post_rows(&self, batch: Batch, context: &QueryContext) -> Result<()> {
        let limit = memory_limit(&context.settings);
        let most = MOST_BYTES.min(limit as usize / 64);
        let bytes: usize = batch.columns.iter().map(|column| estimated_bytes(column)).sum();
        let mut state = self.state.lock();
        loop {
            context.check_cancelled()?;
            if state.bytes <= most {
                self.add(state, Letter::Event(Event::Rows(batch)), bytes.max(LEAST_BATCH_BYTES));
                return Ok(());
            } else if state.sender == Sender::Draining {
                break;
            }
            state.sender = Sender::Stalled;
            self.fetched.wait(&mut state);
        }
        let file =
            state.spill_file.take().map_or_else(|| SpillFile::create(context).map(Arc::new), Ok);
        let file = state.spill_file.insert(file?).clone();
        let range = MutexGuard::unlocked(&mut state, || file.write(&batch))?;
        let most = limit.saturating_mul(MOST_SPILLED.0).max(MOST_SPILLED.1);
        if range.end > most {
            return Err(Error::execution(format!(
                "other statements needed this one's memory, and over {} MB of its rows have \
                 gone to disk unfetched; fetch them sooner",
                most >> 20
            )));
        }
        self.add(state, Letter::Spilled(file, range), 0);
        Ok(())
    }

    /// `None` if the deadline comes first.
    pub fn fetch(&self, deadline: Option<Instant>) -> Option<Letter> {
        let mut state = self.state.lock();
        let is_empty = |state: &mut State| state.letters.is_empty();
        match deadline {
            Some(deadline) => _ = self.arrived.wait_while_until(&mut state, is_empty, deadline),
            None => self.arrived.wait_while(&mut state, is_empty),
        }
        let (letter, bytes) = state.letters.pop_front()?;
        state.bytes -= bytes;
        if state.sender != Sender::Running && state.bytes <= MOST_BYTES / 2 {
            self.resume(state, Sender::Running);
        }
        Some(letter)
    }

    pub fn stalled_bytes(&self) -> Option<usize> {
        let state = self.state.lock();
        (state.sender == Sender::Stalled).then_some(state.bytes)
    }

    pub fn drain(&self) {
        self.resume(self.state.lock(), Sender::Draining);
    }

    /// Cancels the statement, unless it has ended. If it then fails, it is for this reason.
    pub fn stop(&self, reason: Error) {
        let mut state = self.state.lock();
        if !self.has_ended.load(Ordering::Relaxed) && !self.cancelled.swap(true, Ordering::Relaxed)
        {
            state.stopped_for = Some(reason);
        }
        self.resume(state, Sender::Running);
    }

    /// Once the statement has ended. It clears the flag, which may be the whole session's.
    pub fn take_reason(&self) -> Option<Error> {
        let reason = self.state.lock().stopped_for.take();
        reason.inspect(|_| self.cancelled.store(false, Ordering::Relaxed))
    }

    fn add(&self, mut state: MutexGuard<State>, letter: Letter, bytes: usize) {
        self.has_ended.fetch_or(matches!(letter, Letter::End(_)), Ordering::Relaxed);
        state.letters.push_back((letter, bytes));
        state.bytes += bytes;
        drop(state);
        self.arrived.notify_one();
    }

    fn resume(&self, mut state: MutexGuard<State>, sender: Sender) {
        state.sender = sender;
        drop(state);
        self.fetched.notify_all();
    }
}
